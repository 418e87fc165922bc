package hosts

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "rewrite docs/hosts.md")

const docPath = "../../docs/hosts.md"

// In these texts ' stands for a backquote, and ’ for an apostrophe.
const docHead = `# Host predictions

mcpwalk predicts whether Claude, Claude Code, ChatGPT, VS Code and Cursor could log in to the server that it walked.
It is a prediction: each fact comes from a vendor’s page or a standard (**doc**) or from a public issue (**report**),
and none was checked against a live host. Hosts change, and a report may describe an older release.

This page is generated from the data in 'inspect/hosts': 'go test ./inspect/hosts -update'.

## How a result is chosen

The first line that applies decides.

| result | when |
|---|---|
| fails | A situation below stops the host. Or the walk found an error that no situation covers, other than in an audit or in mcpwalk’s own settings. |
| fails | The host dials from its cloud and cannot reach the address. This comes after other failures, so that they show on localhost too. |
| unknown | Sources conflict or are silent on a situation that applies, mcpwalk’s own settings stopped the walk, or it ended before the server metadata. |
| works | Nothing known stands in the way. Without a login this rests on the metadata alone, and the reason says "login not tried" or "login not completed". |

## What a walk cannot see

A "works" does not rule these out, because they depend on the host’s own address, identity or saved state.

| fault | what to check |
|---|---|
| A firewall or TLS front refuses the host’s addresses | The CDN’s event log. Claude dials from '160.79.104.0/21'. |
| The server refuses the host’s redirect URI, grant types or client metadata document | The authorization server’s log of the registration or login. |
| The host adds scopes that the server refuses | Claude and Claude Code add 'offline_access', and ChatGPT the OpenID scopes, if the server metadata lists them. |
| The host keeps a client id that the server has forgotten | Remove the connection and add it again. |
| The host has cached old metadata | Claude keeps discovery results for about 5 minutes. |
| Two windows race for one PKCE verifier or one rotating refresh token | 'invalid_grant' now and then in the token endpoint’s log. |

## The hosts

The side probes send each known User-Agent.

| host | redirect URI | User-Agent |
|---|---|---|
`

func (s source) link() string { return fmt.Sprintf("[%s](%s)", s.kind, s.url) }

func render() string {
	var out strings.Builder
	write := func(format string, args ...any) { fmt.Fprintf(&out, format, args...) }
	write("%s", strings.NewReplacer("'", "`", "’", "'").Replace(docHead))
	for _, h := range allHosts() {
		agent := "no source found"
		if h.agent != "" {
			agent = fmt.Sprintf("`%s` (%s)", h.agent, h.agentSource.link())
		}
		write("| %s | `%s` (%s) | %s |\n", h.name, h.redirectURI, h.guide.link(), agent)
	}
	write("\n## Situations\n\nA host that a table leaves out is not known to be affected.\n")
	for _, s := range slices.Concat(situations(), reach()) {
		write("\n### %s\n\n", s.title)
		if len(s.rules) > 0 {
			write("Rules: `%s`.\n\n", strings.Join(s.rules, "`, `"))
		}
		var stances []stance
		sharing := map[stance][]string{}
		for _, h := range allHosts() {
			if st := s.stanceOf(h); st.result != "" {
				if sharing[st] = append(sharing[st], h.name); len(sharing[st]) == 1 {
					stances = append(stances, st)
				}
			}
		}
		if len(stances) == 0 {
			write("This changes no prediction.\n")
			continue
		}
		write("| host | result | why | source |\n|---|---|---|---|\n")
		for _, st := range stances {
			from := "none"
			if st.source.url != "" {
				from = st.source.link()
			}
			write("| %s | %s | %s | %s |\n", strings.Join(sharing[st], ", "), st.result, st.why, from)
		}
	}
	return out.String()
}

func TestTheDocIsCurrent(t *testing.T) {
	if *update {
		if err := os.WriteFile(docPath, []byte(render()), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if got, err := os.ReadFile(docPath); err != nil || string(got) != render() {
		t.Errorf("docs/hosts.md is stale (%v); run go test ./inspect/hosts -update", err)
	}
}

func TestEveryClaimHasASource(t *testing.T) {
	for _, s := range slices.Concat(situations(), reach()) {
		for _, h := range allHosts() {
			if st := s.stanceOf(h); (st.result == Works || st.result == Fails) && st.source.url == "" {
				t.Errorf("%s: %s %s without a source", s.title, h.name, st.result)
			}
		}
	}
}
