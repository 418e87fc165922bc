package cli

import (
	"io"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/pkg/browser"
)

// openBrowser neither waits for the browser nor lends it the terminal. The flow has checked the URL's scheme.
func openBrowser(url string) error {
	if chosen := strings.TrimSpace(os.Getenv("BROWSER")); chosen != "" {
		words := []string{chosen}
		if _, err := exec.LookPath(chosen); err != nil { // not a path with spaces, so a program and its flags
			words = strings.Fields(chosen)
		}
		cmd := exec.Command(words[0], append(words[1:], url)...) //nolint:gosec,noctx // the user's own program, which may outlive the walk
		if err := cmd.Start(); err != nil {
			return err
		}
		go func() { _ = cmd.Wait() }() // the callback tells how it went
		return nil
	}
	browser.Stdout, browser.Stderr = io.Discard, io.Discard
	opened := make(chan error, 1)
	go func() { opened <- browser.OpenURL(url) }()
	select {
	case err := <-opened:
		return err
	case <-time.After(300 * time.Millisecond): // some openers last as long as the browser
		return nil
	}
}
