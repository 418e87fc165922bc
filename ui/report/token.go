package report

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"time"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/trace"
	"mcpwalk/ui/text"
)

// Token hands out an access token, unmasked.
func Token(out io.Writer, token *trace.Token, terminal bool) error {
	access := token.Access
	if terminal {
		access = text.Line(access)
	}
	_, err := fmt.Fprintln(out, access)
	return err
}

// TokenJSON is Token with its scopes and lifetime, or with the verdict that kept it from coming. The token may be nil.
func TokenJSON(out io.Writer, w *chain.Walk, token *trace.Token) error {
	token = cmp.Or(token, &trace.Token{})
	return WriteJSON(out, struct {
		OK      bool           `json:"ok"`
		Verdict *trace.Finding `json:"verdict"`
		Access  string         `json:"access_token,omitempty"`
		Scope   string         `json:"scope,omitempty"`
		Expires time.Time      `json:"expires_at,omitzero"`
	}{w.Verdict() == nil, w.Verdict(), token.Access, strings.Join(token.Granted, " "), token.Expires})
}
