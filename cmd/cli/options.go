package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"golang.org/x/net/http/httpguts"

	"mcpwalk/cmd/config"
	"mcpwalk/cmd/logins"
	"mcpwalk/flow"
	"mcpwalk/flow/mcp"
	"mcpwalk/flow/oauth"
	"mcpwalk/inspect/access"
	"mcpwalk/inspect/diagnose/rules"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

// options are the flags of every command that talks to a server.
type options struct {
	flags *pflag.FlagSet
	base  flow.Config // the flags that need no reading

	json, verbose, overwrite    bool
	save, file, serverName      string
	mode, grant, resource       string
	headers, scopes, params     []string
	caFile, certFile, keyFile   string
	clientKeyFile, elicitations string
	as                          string
	proofs, proofKeyFile        string
	insecure                    bool
	taskTimeout                 time.Duration
}

func newOptions() *options {
	o := &options{flags: pflag.NewFlagSet("common", pflag.ContinueOnError)}
	f, c := o.flags, &o.base
	f.SortFlags = false
	f.BoolVar(&o.json, "json", false, "print one JSON object")
	f.BoolVarP(&o.verbose, "verbose", "v", false, "show the wire on stderr")
	f.StringVar(&o.save, "save", "", "record the walk in `FILE`, with secrets masked")
	f.BoolVar(&o.overwrite, "overwrite", false, "let --save or --junit replace an existing file")
	f.StringVar(&o.file, "config", "", "take the URL and headers from a host's MCP configuration `FILE`")
	f.StringVar(&o.serverName, "server", "", "the `NAME` of a server: a kept one, or one in that file or the usual ones")

	f.StringVar(&o.as, "as", "", "send what this `HOST` would, and stop where it would; mcpwalk hosts lists them, or give a trace from record")
	f.StringVar(&o.mode, "authorize", string(flow.Browser), "`MODE`: browser, follow (no person needed) or paste (for SSH)")
	f.StringArrayVar(&o.scopes, "scope", nil, "ask for these `SCOPES` in place of the server's choice")
	f.StringVar(&o.resource, "resource", "", "send this `URI` as the resource, or none")
	f.StringArrayVar(&o.params, "param", nil, "add `NAME=VALUE` to the authorization request")
	f.BoolVar(&c.NoStepUp, "no-step-up", false, "do not log in again for a missing scope")
	f.StringVar(&c.Token, "token", "", "start from this access `TOKEN` (or set MCPWALK_TOKEN)")
	f.StringVar(&o.grant, "grant", codeGrant, "`GRANT`: "+codeGrant+", client-credentials, workload or enterprise")
	f.StringVar(&o.proofs, "dpop", autoProofs, "`WHEN` to bind the token to a key: auto (where the server requires it), always or never")
	f.StringVar(&o.proofKeyFile, "dpop-key", "", "sign the proofs with the PEM or JWK key in `FILE`, and not with a new one")
	f.StringVar(&c.ClientID, "client-id", "", "the `ID` of a pre-registered client")
	f.StringVar(&c.ClientSecret, "client-secret", "", "its `SECRET` (or set MCPWALK_CLIENT_SECRET)")
	f.StringVar(&o.clientKeyFile, "client-key", "", "its private key, a PEM or JWK `FILE`, for private_key_jwt")
	f.StringVar(&c.ClientAuth, "client-auth", "", "its `METHOD`: none, client_secret_basic or client_secret_post")
	f.StringVar(&c.ClientMetadataURL, "client-metadata-url", "", "use the client metadata document at this `URL` as the client id")
	f.StringVar(&c.Issuer, "issuer", "", "the `URL` of the only authorization server to use")
	f.StringVar(&c.RedirectURI, "redirect-uri", "", "fix the callback's `URI` (default: a free port on 127.0.0.1)")
	assertionFlags(f, c)

	f.StringVar(&c.Protocol, "protocol", "", "try only this MCP `VERSION`")
	f.StringVar(&o.elicitations, "input", "", "answer a server's form with a `JSON` object, defaults or decline; its page with accept")
	f.DurationVar(&o.taskTimeout, "task-timeout", flow.DefaultTaskTimeout, "the `DURATION` for which a task is followed; 0 prints its handle and leaves it running")
	f.StringSliceVar(&c.Ignore, "ignore", nil, "go on in spite of a `RULE`")
	f.StringArrayVarP(&o.headers, "header", "H", nil, "send a `HEADER` such as 'X-Api-Key: k' to the MCP server's origin")
	f.DurationVar(&c.Timeout, "timeout", 30*time.Second, "the `DURATION` that each request may take")
	f.StringVar(&o.caFile, "cacert", "", "also trust the certificates in a PEM `FILE`")
	f.BoolVar(&o.insecure, "insecure", false, "accept any certificate")
	f.StringVar(&o.certFile, "cert", "", "present the client certificate in a PEM `FILE`")
	f.StringVar(&o.keyFile, "key", "", "the PEM `FILE` with its key, if that is a separate one")
	f.BoolVar(&c.HTTP2, "http2", false, "offer HTTP/2; headers are then shown normalised")
	markGroups(f)
	return o
}

// addTo puts the common flags after the command's own.
func (o *options) addTo(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().SortFlags = false
	cmd.Flags().AddFlagSet(o.flags)
	return cmd
}

// jsonFlag gives --json to a command that talks to no server.
func (o *options) jsonFlag(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().AddFlag(o.flags.Lookup("json"))
	return cmd
}

func (o *options) fromFile() bool { return o.file != "" || o.serverName != "" }

// serverWork is what a command does with its server and its other arguments.
type serverWork func(ctx context.Context, c flow.Config, args []string) error

// onServer completes a command whose first argument is a URL, unless a configuration file
// names the server. There must be between least and most other arguments.
func (a *app) onServer(cmd *cobra.Command, least, most int, work serverWork) *cobra.Command {
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		typed := ""
		takesURI := strings.Contains(cmd.Use, " URI") // A resource's URI looks like a server's URL.
		if !a.fromFile() || len(args) > 0 && strings.Contains(args[0], "://") && !takesURI {
			if len(args) == 0 {
				return usage(cmd, errors.New("the server's URL is missing"))
			}
			typed, args = args[0], args[1:]
		}
		if err := between(least, most)(cmd, args); err != nil {
			return err
		}
		c, err := a.config(typed)
		if err != nil {
			return err
		}
		return work(cmd.Context(), c, args)
	}
	return a.addTo(cmd)
}

// config describes a walk to a URL as it was typed, or to the server that --config and --server name.
func (a *app) config(typed string) (flow.Config, error) {
	server, err := a.find(typed)
	if err != nil {
		return flow.Config{}, err
	}
	for _, remark := range server.Remarks {
		a.say("%s", remark)
	}
	return a.configFor(server)
}

func (o *options) find(typed string) (config.Server, error) {
	if !o.fromFile() {
		return config.Server{URL: typed}, nil
	}
	if typed != "" {
		return config.Server{}, errors.New("give either a URL or --config and --server, not both")
	}
	return config.Find(o.file, o.serverName)
}

// configFor lays the flags over a server's own settings.
func (o *options) configFor(server config.Server) (flow.Config, error) {
	if len(server.Flags) == 0 {
		return o.walkTo(server)
	}
	merged, err := o.over(server.Flags)
	if err != nil {
		return flow.Config{}, err
	}
	return merged.walkTo(server)
}

func (o *options) walkTo(server config.Server) (flow.Config, error) {
	c := o.base
	c.Version, c.UserAgent, c.OpenBrowser = version(), "mcpwalk/"+version(), openBrowser
	c.Flags = o.walkFlags(server)
	c.TaskTimeout = &o.taskTimeout
	c.Mode, c.Grant, c.Proofs = flow.Mode(o.mode), o.chosenGrant(), o.chosenProofs()
	if o.flags.Changed("scope") {
		c.Scopes = new(access.Scopes(strings.Join(o.scopes, " ")))
	}
	if o.resource == "none" {
		c.Resource = new("")
	} else if o.flags.Changed("resource") {
		c.Resource = &o.resource
	}
	for _, param := range o.params {
		name, value, ok := strings.Cut(param, "=")
		if !ok || name == "" {
			return c, fmt.Errorf("--param takes NAME=VALUE, not %q", param)
		}
		c.Params = append(c.Params, parse.Field{Name: name, Value: value})
	}
	for i, header := range o.headers {
		name, value, ok := strings.Cut(header, ":")
		name, value = strings.TrimSpace(name), strings.TrimSpace(value)
		if !ok || !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
			return c, fmt.Errorf("-H takes 'Name: value' on one line, and header %d is not in that form", i+1) // it may hold a secret
		}
		c.Headers = append(c.Headers, parse.Field{Name: name, Value: value})
	}
	profile, err := o.profile()
	if err != nil {
		return c, err
	}
	c.As = profile
	c, err = server.Under(c)
	c.IsKeptClient = logins.KeptClient(c.Endpoint)
	err = cmp.Or(err, o.readKeys(&c))
	return c, cmp.Or(err, o.validate(c))
}

func (o *options) validate(c flow.Config) error {
	for _, rule := range c.Ignore {
		if err := rules.CanIgnore(rule); err != nil {
			return fmt.Errorf("--ignore: %w", err)
		}
	}
	hasCredentials := c.ClientSecret != "" || c.ClientKey != nil
	switch {
	case c.Timeout <= 0:
		return errors.New("--timeout must be more than zero, such as 10s")
	case o.taskTimeout < 0:
		return errors.New("--task-timeout cannot be negative")
	case hasCredentials && c.ClientID == "" && (c.ClientKey == nil || c.ClientMetadataURL == ""):
		return errors.New("a client secret or key needs --client-id")
	case c.Grant == trace.ClientCredentials && !hasCredentials:
		return errors.New("--grant client-credentials needs --client-id, with --client-secret or --client-key")
	case strings.HasPrefix(c.ClientAuth, "client_secret") && c.ClientID != "" && c.ClientSecret == "":
		return errors.New("--client-auth " + c.ClientAuth + " needs --client-secret")
	case c.ClientMetadataURL != "" && !isDocumentURL(c.ClientMetadataURL):
		return errors.New("--client-metadata-url" + wantsDocumentURL)
	case c.Issuer != "" && parse.URL(c.Issuer).Host == "":
		return errors.New("--issuer must be a whole URL, such as https://auth.example")
	case c.RedirectURI != "" && (parse.URL(c.RedirectURI).Scheme == "" || c.Mode == flow.Browser && !parse.Loopback(parse.URL(c.RedirectURI).Hostname())):
		return errors.New("--redirect-uri, or a configuration's redirectUri, must be a loopback URL, such as http://127.0.0.1:8976/callback; any other needs --authorize paste")
	}
	return cmp.Or(
		oneOf("--authorize", o.mode, string(flow.Browser), string(flow.Follow), string(flow.Paste)),
		o.validateGrant(c),
		o.validateProofs(c),
		oneOf("--client-auth", c.ClientAuth, oauth.AuthNone, oauth.AuthBasic, oauth.AuthPost, oauth.AuthJWT),
		oneOf("--protocol", c.Protocol, mcp.Versions...),
	)
}

// oneOf accepts a listed value, or none.
func oneOf(flag, value string, allowed ...string) error {
	if value == "" || slices.Contains(allowed, value) {
		return nil
	}
	return fmt.Errorf("%s takes one of %s, not %q", flag, strings.Join(allowed, ", "), value)
}
