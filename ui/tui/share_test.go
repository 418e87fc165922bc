package tui

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/tidwall/gjson"

	"mcpwalk/internal/mock"
)

func TestSaveAsksBeforeItReplacesAFile(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "walk.har")
	s := walked(t, mock.New(t)).press("s", path+"/absent", enter).sees("✗ open", "file*").press(ctrlU, path, enter).sees("Saved")
	first, _ := os.ReadFile(path)
	s.pick("read").press(enter, enter, "s", path, enter).sees("The file exists").press(enter)
	kept, _ := os.ReadFile(path)
	s.press("s", path, enter, "y").sees("Saved")
	replaced, _ := os.ReadFile(path)
	if !gjson.GetBytes(first, "log.entries.0").Exists() || !slices.Equal(kept, first) || len(replaced) <= len(first) {
		t.Errorf("the HAR had %d bytes at first, %d after a no and %d after a yes", len(first), len(kept), len(replaced))
	}
}
