package logins

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/zalando/go-keyring"

	"mcpwalk/inspect/trace"
)

// The first release wrote no id, so each process has to arrive at the same one.
func TestVersion1TakesTurnsToRefresh(t *testing.T) {
	keyring.MockInit()
	_ = keyring.Set(service, "sample", "sample key")
	slot := Slot{"sample", filepath.Join(t.TempDir(), "login.jwe")}
	sample, _ := os.ReadFile("testdata/version1.jwe")
	_ = os.WriteFile(slot.path, sample, 0o600)
	first, _ := slot.Load()
	second, _ := slot.Load()

	for _, source := range []trace.Source{trace.FromRefresh, trace.FromLogin} {
		next := first.Facts
		next.Token = &trace.Token{Source: source, Access: "from a " + string(source)}
		_, release := first.Hold(t.Context())
		if err := first.Renew(next); err != nil {
			t.Fatal(err)
		}
		release()

		latest, release := second.Hold(t.Context())
		release()
		if adopted := latest != nil && latest.Access == next.Token.Access; adopted != (source == trace.FromRefresh) {
			t.Errorf("after a %s, the other process got %+v", source, latest)
		}
	}
}
