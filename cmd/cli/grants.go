package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/pflag"

	"mcpwalk/flow"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

// The defaults of --grant and --dpop, which a flow.Config has as its zero values.
const (
	codeGrant  = "authorization-code"
	autoProofs = "auto"
)

func assertionFlags(f *pflag.FlagSet, c *flow.Config) {
	provider := &c.IdentityProvider
	f.StringVar(&c.Assertion.Value, "assertion", "", "a workload's `JWT`, for --grant workload (or set MCPWALK_ASSERTION)")
	f.StringVar(&c.Assertion.File, "assertion-file", "", "the `FILE` that holds it, read again for each grant")
	f.StringVar(&provider.IDToken.Value, "id-token", "", "a user's ID `TOKEN`, for --grant enterprise (or set MCPWALK_ID_TOKEN)")
	f.StringVar(&provider.IDToken.File, "id-token-file", "", "the `FILE` that holds it, read again for each grant")
	f.StringVar(&provider.Issuer, "idp", "", "the issuer `URL` of the identity provider (default: the ID token's iss)")
	f.StringVar(&provider.ClientID, "idp-client-id", "", "the client's `ID` there (default: the ID token's azp or aud)")
	f.StringVar(&provider.ClientSecret, "idp-client-secret", "", "its `SECRET` there (or set MCPWALK_IDP_CLIENT_SECRET)")
}

func (o *options) chosenGrant() trace.Grant {
	name := strings.ReplaceAll(o.grant, "_", "-")
	if name == codeGrant {
		return ""
	}
	return trace.Grant(name)
}

func (o *options) chosenProofs() flow.Proofs {
	if o.proofs == autoProofs {
		return ""
	}
	return flow.Proofs(o.proofs)
}

func (o *options) validateGrant(c flow.Config) error {
	provider := c.IdentityProvider
	hasAssertion, hasIDToken := c.Assertion != flow.GivenJWT{}, provider.IDToken != flow.GivenJWT{}
	switch {
	case c.Assertion.Value != "" && c.Assertion.File != "":
		return errors.New("give either --assertion or --assertion-file, not both")
	case provider.IDToken.Value != "" && provider.IDToken.File != "":
		return errors.New("give either --id-token or --id-token-file, not both")
	case c.Grant == trace.Workload && !hasAssertion:
		return errors.New("--grant workload needs --assertion-file, --assertion or MCPWALK_ASSERTION")
	case c.Grant != trace.Workload && hasAssertion:
		return errors.New("an assertion needs --grant workload")
	case c.Grant == trace.Enterprise && !hasIDToken:
		return errors.New("--grant enterprise needs --id-token-file, --id-token or MCPWALK_ID_TOKEN")
	case c.Grant != trace.Enterprise && provider != flow.IdentityProvider{}:
		return errors.New("an ID token and the --idp flags need --grant enterprise")
	case c.Grant == trace.Enterprise && c.ClientID == "" && c.ClientMetadataURL == "":
		return errors.New("--grant enterprise needs --client-id: the id at the MCP server's authorization server, which the identity provider has on file")
	case provider.Issuer != "" && !parse.Secure(provider.Issuer):
		return errors.New("--idp must be an https URL, such as https://idp.example")
	}
	return cmp.Or(
		oneOf("--grant", string(c.Grant), codeGrant, string(trace.ClientCredentials), string(trace.Workload), string(trace.Enterprise)),
		validateJWT("--assertion", c.Assertion),
		validateJWT("--id-token", provider.IDToken),
	)
}

// validateJWT finds a bad token before anything is sent. It leaves a pipe unread, since the grant needs what is in it.
func validateJWT(flag string, given flow.GivenJWT) error {
	if given == (flow.GivenJWT{}) || isPipe(given.File) {
		return nil
	}
	if parse.DecodeJWT(given.File) != nil {
		return fmt.Errorf("%s-file takes the name of a file; give the token itself with %[1]s", flag)
	}
	_, err := os.Stat(strings.TrimPrefix(given.Value, "@"))
	if err == nil {
		return fmt.Errorf("%s takes the token itself; give a file with %[1]s-file", flag)
	}
	if given.File != "" {
		flag += "-file " + given.File
	}
	_, err = given.Token()
	if err != nil {
		return fmt.Errorf("%s: %w", flag, err)
	}
	return nil
}

func isPipe(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.Mode().IsRegular() && !info.IsDir()
}

func (o *options) validateProofs(c flow.Config) error {
	switch {
	case c.Proofs == flow.NeverProve && c.ProofKey != nil:
		return errors.New("give either --dpop never or --dpop-key, not both")
	case c.Proofs == flow.AlwaysProve && c.ProofKey == nil && o.flags.Changed("token"):
		return errors.New("a bound --token needs its key: give that with --dpop-key")
	}
	return oneOf("--dpop", o.proofs, autoProofs, string(flow.AlwaysProve), string(flow.NeverProve))
}

// withStandIns fills in the JWT of a server that is being kept, since that is given at each use.
func withStandIns(c flow.Config, grant trace.Grant) flow.Config {
	standIn := flow.GivenJWT{Value: "given-at-each-use"}
	switch grant {
	case trace.Workload:
		c.Assertion = cmp.Or(c.Assertion, standIn)
	case trace.Enterprise:
		c.IdentityProvider.IDToken = cmp.Or(c.IdentityProvider.IDToken, standIn)
	}
	return c
}
