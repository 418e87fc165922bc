package logins

import (
	"os"
	"path/filepath"
	"testing"
)

// FuzzPlainFile wants a kept login to be refused, or else to have all that a command relies on.
func FuzzPlainFile(f *testing.F) {
	const whole = `{"mcpwalk_login":1,"era":{"version":"2026-07-28","seen":"2026-01-02T03:04:05Z"},
		"login":{"issuer":{"url":"https://auth.example"},"client":{},"token":{}}}`
	f.Add(whole)
	f.Fuzz(func(t *testing.T, content string) {
		slot := Slot{"sample", filepath.Join(t.TempDir(), "login.jwe")}.Plain()
		err := os.WriteFile(slot.path, []byte(content), 0o600)
		if err != nil {
			t.Fatal(err)
		}
		login, err := slot.Load()
		if err != nil && content == whole {
			t.Fatal(err)
		}
		if err != nil {
			return
		}
		_ = login.era.current()
		if login.Token == nil || login.Client == nil || login.Issuer == nil || login.id == "" {
			t.Errorf("%q gave %+v", content, login)
		}
	})
}
