package logins

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/zalando/go-keyring"
)

// Every later release must open this file.
func TestVersion1Opens(t *testing.T) {
	keyring.MockInit()
	_ = keyring.Set(service, "sample", "sample key")
	login, err := Slot{"sample", "testdata/version1.jwe"}.Load()
	if err != nil {
		t.Fatal(err)
	}
	got := []string{login.Issuer.URL, login.Server.Text("token_endpoint"), login.Client.ID, login.Token.Access, login.Token.Refresh, login.Token.Granted[0]}
	if strings.Join(got, " ") != "https://auth.example https://auth.example/token sample sample-access sample-refresh notes:read" {
		t.Errorf("read %q", got)
	}
}

func TestSlotKeepsItsName(t *testing.T) {
	if slot, _ := For("https://notes.example/mcp"); filepath.Base(slot.path) != "e176c5461767fc679cfbb26791f86a3b.jwe" {
		t.Errorf("kept logins would no longer be found: %s", slot.path)
	}
}

func TestDamagedLoginIsNamedAndCanBeForgotten(t *testing.T) {
	keyring.MockInit()
	_ = keyring.Set(service, "sample", "another key")
	slot := Slot{"sample", filepath.Join(t.TempDir(), "login.jwe")}
	sample, _ := os.ReadFile("testdata/version1.jwe")
	for _, content := range [][]byte{sample, sample[:40], nil} {
		_ = os.WriteFile(slot.path, content, 0o600)
		if _, err := slot.Load(); err == nil || !strings.Contains(err.Error(), "damaged") {
			t.Errorf("got %v", err)
		}
	}
	if had, err := slot.Forget(); !had || err != nil {
		t.Errorf("forgot %v: %v", had, err)
	}
}
