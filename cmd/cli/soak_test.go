package cli_test

import (
	"testing"
	"time"

	"mcpwalk/demo"
)

func TestSoakRefusesBadUse(t *testing.T) {
	const url = "http://127.0.0.1:1/mcp"
	mcpwalk(t, "check", url, "--soak", "1m").exits(2).tells("--soak needs --login or --token")
	mcpwalk(t, "check", url, "--login", "--soak", "0").exits(2).tells("a second or more")
	mcpwalk(t, "check", url, "--login", "--soak", "soon").exits(2).tells("--soak")
}

func TestSoakStaysThroughExpiry(t *testing.T) {
	t.Parallel()
	checkDemo(t, demo.Options{TokenLifetime: 2 * time.Second}, "--login", "--soak", "3s").exits(0).tells("Soak 0s of 3s").prints("refreshes: 1")
}
