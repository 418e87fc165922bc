package cli_test

import (
	"strings"
	"testing"
)

func TestAShellIsOfferedTheNamesThatAFlagTakes(t *testing.T) {
	for line, want := range map[string]string{
		"check --as":         "vscode\t",
		"call --ignore":      "issuer-mismatch\n",
		"demo --fault":       "tls-untrusted\t",
		"demo serve --fault": "tls-untrusted\t",
		"export --as":        "mermaid\n",
	} {
		var offered strings.Builder
		inProcess("", &offered, append(strings.Fields("__complete "+line), "")...)
		if !strings.Contains(offered.String(), want) {
			t.Errorf("%s: %q is not among\n%s", line, want, &offered)
		}
	}
}
