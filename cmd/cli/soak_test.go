package cli_test

import (
	"testing"
	"time"

	"mcpwalk/demo"
)

func TestSoakRefusesBadUse(t *testing.T) {
	const url = "http://127.0.0.1:1/mcp"
	mcpwalk(t, "check", url, "--soak", "1m").exits(2).tells("--soak needs --login or --token")
	mcpwalk(t, "check", url, "--login", "--soak-tool", "slow").exits(2).tells("--soak-tool needs --soak")
	mcpwalk(t, "check", url, "--login", "--soak", "0").exits(2).tells("a second or more")
	mcpwalk(t, "check", url, "--login", "--soak", "soon").exits(2).tells("--soak")
}

func TestSoakStaysThroughExpiry(t *testing.T) {
	t.Parallel()
	checkDemo(t, demo.Options{TokenLifetime: 2 * time.Second}, "--login", "--soak", "3s").exits(0).tells("Soak 0s of 3s").prints("refreshes: 1")
}

func TestSoakCallsTheToolThatIsNamed(t *testing.T) {
	t.Parallel()
	checkDemo(t, demo.Options{}, "--login", "--soak", "2s", "--soak-tool", "list_notes").exits(0).prints("long call: ")
	checkDemo(t, demo.Options{}, "--login", "--soak", "2s", "--soak-tool", "no_such_tool").exits(1).prints("long-call-failed")
}
