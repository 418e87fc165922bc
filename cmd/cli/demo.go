package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"mcpwalk/cmd/config"
	"mcpwalk/demo"
	"mcpwalk/flow"
	"mcpwalk/inspect/trace"
	"mcpwalk/ui/tui"
)

func (a *app) demoCommand() *cobra.Command {
	var server demo.Options
	var tour bool
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Walk the chain on a built-in server, healthy or with a fault",
		Long:  "demo starts a notes service and its authorization server on loopback. With no terminal, it acts as check --login.",
		Args:  between(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			switch {
			case tour && a.interactive():
				return a.screen(cmd.Context(), demo.Options{}, nil, true)
			case tour:
				return errors.New("the tour needs a terminal")
			case a.interactive():
				return a.screen(cmd.Context(), server, func(l *launcher) (tui.Walk, error) { return l.Demo(tui.DemoSetup{}) }, false)
			}
			return a.withDemo(server, func(c flow.Config) error { return a.diagnose(cmd.Context(), c, checkOptions{login: true}) })
		},
	}
	cmd.Flags().BoolVar(&tour, "tour", false, "take the guided tour, of about five minutes")
	demoFlags(cmd, &server)
	cmd.AddCommand(
		a.serveCommand(),
		a.listCommand("faults", "List the faults that break a login, for --fault", demo.Faults),
		a.listCommand("quirks", "List the quirks that a login survives, for --quirk", demo.Quirks),
		a.demoScenarioCommand(),
	)
	return a.addTo(cmd)
}

func demoFlags(cmd *cobra.Command, server *demo.Options) {
	f := cmd.Flags()
	f.SortFlags = false
	f.StringVar(&server.Fault, "fault", "", "break the server in the way that has this `NAME` in demo faults")
	f.StringVar(&server.Quirk, "quirk", "", "give it the quirk that has this `NAME` in demo quirks")
	completeDemoFlags(cmd)
	f.StringVar((*string)(&server.Check), "check", string(demo.PerCall), "the `DESIGN` of its permission check: per-call or token-only")
	f.StringVar((*string)(&server.Era), "era", "", "the MCP `VERSION` that it is built for (default "+string(demo.Modern)+")")
	f.StringVar(&server.Listen, "listen", "127.0.0.1:0", "its loopback `ADDR`")
	f.BoolVar(&server.AutoApprove, "auto-approve", false, "skip the consent page")
	f.BoolVar(&server.NoProjects, "no-projects", false, "start each connection with no project")
	f.DurationVar(&server.TokenLifetime, "token-lifetime", time.Hour, "the `DURATION` of an access token")
	f.DurationVar(&server.IdleTimeout, "idle-timeout", 30*time.Minute, "end an MCP session that is idle for this `DURATION`")
	f.IntVar(&server.MaxSessions, "max-sessions", 10_000, "answer 503 beyond `N` MCP sessions")
}

// demoConfig describes a walk to the demo, which no token from the environment is meant for.
func (o *options) demoConfig(server *demo.Server) (flow.Config, error) {
	filled, err := o.withDemoIdentity(server)
	if err != nil {
		return flow.Config{}, err
	}
	c, err := filled.configFor(config.Server{URL: server.URL})
	if !o.flags.Changed("token") {
		c.Token = ""
	}
	if err == nil && server.CertPEM != nil {
		err = trust(c.TLS, server.CertPEM)
	}
	return c, err
}

// withDemoIdentity has the demo play the platform or the company too, unless the flags give a JWT.
func (o *options) withDemoIdentity(server *demo.Server) (_ *options, err error) {
	filled := *o
	c := &filled.base
	grant := o.chosenGrant()
	switch {
	case grant == trace.Workload && c.Assertion == flow.GivenJWT{}:
		c.Assertion.Value, err = server.WorkloadToken()
	case grant == trace.Enterprise && c.IdentityProvider.IDToken == flow.GivenJWT{}:
		c.ClientID = cmp.Or(c.ClientID, demo.PublicClientID)
		c.IdentityProvider.IDToken.Value, err = server.IDToken()
	}
	return &filled, err
}

// withDemo runs a demo server that needs no person, for as long as use does.
func (a *app) withDemo(options demo.Options, use func(flow.Config) error) error {
	options.AutoApprove = true
	server, err := demo.Start(options)
	if err != nil {
		return err
	}
	c, err := a.demoConfig(server)
	if err == nil {
		c.Mode = flow.Follow
		err = use(c)
	}
	return cmp.Or(err, server.Close())
}

func (a *app) serveCommand() *cobra.Command {
	var options demo.Options
	var certFile string
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Serve the demo for any client; the first line of stdout is its MCP URL",
		Args:  between(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			server, err := demo.Start(options)
			if err != nil {
				return err
			}
			err = a.handOutCA(server.CA(), certFile)
			if err == nil {
				_, err = fmt.Fprintln(a.out, server.URL)
			}
			if err == nil {
				a.tell("authorization server  "+server.Issuer, "owner's page          "+server.OwnerURL,
					"an ID token           "+server.IDTokenURL(), "a workload's JWT      "+server.WorkloadTokenURL(), "Ctrl-C stops it.")
				<-cmd.Context().Done()
			}
			return cmp.Or(err, server.Close())
		},
	}
	demoFlags(cmd, &options)
	cmd.Flags().StringVar(&certFile, "cert-out", "", "for a fault that uses https, write the CA to `FILE`, for --cacert")
	return cmd
}

// handOutCA writes the demo's CA to the file, and says so if there is only one of the two.
func (a *app) handOutCA(ca []byte, file string) error {
	switch {
	case ca != nil && file != "":
		return os.WriteFile(file, ca, 0o600)
	case ca != nil:
		a.say("This server uses https with its own CA. Start it with --cert-out FILE, and give clients --cacert FILE.")
	case file != "":
		a.say("--cert-out: %s is not written, because this demo uses plain http and has no certificate.", file)
	}
	return nil
}

func (a *app) listCommand(name, short string, list func() []demo.Fault) *cobra.Command {
	return &cobra.Command{Use: name, Short: short, Args: between(0, 0), RunE: func(*cobra.Command, []string) error {
		table := tabwriter.NewWriter(a.out, 0, 0, 2, ' ', 0)
		for _, fault := range list() {
			_, _ = fmt.Fprintf(table, "%s\t%s\n", fault.Name, fault.Summary) // Flush reports it
		}
		return table.Flush()
	}}
}
