//go:build unix

package cli_test

import (
	"path/filepath"
	"testing"
)

const unproven = "the token has not passed a request that needs one"

func TestNoReportSaysThatTheChainHoldsBeforeTheTokenHasPassed(t *testing.T) {
	t.Parallel()
	file := filepath.Join(t.TempDir(), "walk.jsonl")
	newMock(t).do(t, "token", "--save", file).exits(0)
	mcpwalk(t, "open", file).exits(0).prints(unproven)
	mcpwalk(t, "export", file, "--as", "html").exits(0).prints(unproven)
	newMock(t).do(t, "check", "--token", mockToken).exits(0).prints("The chain holds with the given token")
}

func TestScreenRemarksOnALoginSettingThatItDoesNotUse(t *testing.T) {
	t.Parallel()
	cmd := command(t, "--config", "mcp.json")
	cmd.Dir = filepath.Dir(configured(t, "mcp.json", newMock(t), `"oauth": {"tokenUrl": "https://auth.example/token"}`))
	inTerminal(t, cmd, 80, 24).sees("oauth.tokenUrl is not used by mcpwalk", "enter next")
}
