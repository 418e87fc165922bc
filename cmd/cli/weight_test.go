package cli_test

import (
	"bytes"
	"os"
	"testing"
)

// One use of text/template, or of reflection on methods, adds over 4 MB to the binary and 3 MB to every run.
// To see what brought it in, build with -ldflags=-dumpdep and look for the first <ReflectMethod>.
func TestTheLinkerCanDropUnusedMethods(t *testing.T) {
	program, err := os.ReadFile(binary)
	if err != nil {
		t.Fatal(err)
	}
	const used, unused = "cobra.(*Command).ExecuteC", "cobra.(*Command).DebugFlags"
	if !bytes.Contains(program, []byte(used)) {
		t.Fatalf("the binary does not name its functions, such as %s", used)
	}
	if bytes.Contains(program, []byte(unused)) {
		t.Errorf("the binary has %s, which nothing calls", unused)
	}
}
