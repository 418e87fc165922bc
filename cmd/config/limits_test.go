package config_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"mcpwalk/cmd/config"
)

func TestEachLimitIsNamed(t *testing.T) {
	folder := t.TempDir()
	write(t, filepath.Join(folder, "full"), strings.Repeat("a", 1<<20))
	write(t, filepath.Join(folder, "over"), strings.Repeat("a", 1<<20+1))
	var lines, members strings.Builder
	for i := range 1001 {
		fmt.Fprintf(&lines, "H%d: v\n", i)
		fmt.Fprintf(&members, `"H%d":"v",`, i)
	}
	write(t, filepath.Join(folder, "headers"), lines.String())
	bridge := func(environment, words string) string {
		return `{"mcpServers":{"a":{"command":"mcp-remote","env":{` + environment + `},"args":["https://a.example",` + words + `]}}}`
	}
	deep := `{"a":` + strings.Repeat("[", 1000) + strings.Repeat("]", 1000) + "}"
	for _, c := range []struct{ name, text, want string }{
		{"quote.json", "// \"\n" + deep, "nested more than 1000 deep"},
		{"brackets.json", "/* ]] */" + deep, "nested more than 1000 deep"},
		{"dotted.toml", "mcp_servers" + strings.Repeat(".a", 1001) + " = 1", "nested more than 1000 deep"},
		{"large.toml", strings.Repeat("#", 1<<20+1), "limit of 1 MiB"},
		{"included.json", bridge("", `"--header-file","over"`), "over, which is larger than the limit of 1 MiB"},
		{"files.json", `{"mcp":{"a":{"url":"` + strings.Repeat("{file:full}", 1000) + `"}}}`, "limit of 16 MiB"},
		{"variables.json", bridge(`"K":"`+strings.Repeat("a", 1<<20)+`"`, `"--resource","`+strings.Repeat("${K}", 20)+`"`), "limit of 16 MiB"},
		{"sent.json", `{"mcp":{"a":{"url":"https://a.example","headers":{"A":"{file:full}"}}}}`, "URL and headers are over the limit of 1 MiB"},
		{"seventeen.json", `{"mcp":{"a":{"url":"` + strings.Repeat("{file:full}", 17) + `"}}}`, "limit of 16 MiB"},
		{"lines.json", bridge("", `"--header-file","headers"`), "limit of 1000 headers"},
		{"members.json", `{"mcpServers":{"a":{"url":"https://a.example","headers":{` + members.String() + `}}}}`, "limit of 1000 headers"},
	} {
		t.Run(c.name, func(t *testing.T) {
			_, err := config.Find(write(t, filepath.Join(folder, c.name), c.text), "a")
			wantError(t, err, c.want)
		})
	}
}

func TestAHostWithSeveralColonsIsRefused(t *testing.T) {
	for _, typed := range []string{"::", "localhost:80:80/mcp", "https://::1:3000/mcp"} {
		_, err := config.Endpoint(typed)
		wantError(t, err, "not a URL")
	}
}
