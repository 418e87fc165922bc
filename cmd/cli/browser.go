package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/pkg/browser"
)

// openBrowser neither waits for the browser nor lends it the terminal. The flow has checked the URL's scheme.
func openBrowser(url string) error {
	var err error
	for _, chosen := range filepath.SplitList(os.Getenv("BROWSER")) {
		err = launch(chosen, url)
		if err == nil {
			return nil
		}
	}
	if err != nil {
		return err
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

func launch(program, url string) error {
	words := []string{program}
	if _, err := exec.LookPath(program); err != nil && strings.TrimSpace(program) != "" { // not a path with spaces, so a program and its flags
		words = strings.Fields(program)
	}
	if at := slices.Index(words, "%s"); at > 0 {
		words = slices.Delete(words, at, at+1)
	}
	cmd := exec.Command(words[0], append(words[1:], url)...)
	if err := cmd.Start(); err != nil {
		return err
	}
	go reportFailure(cmd, url)
	return nil
}

// browserFailure says that the program which was given a login's URL has exited with an error.
type browserFailure struct{ url, words string }

// browserFailures is read by whoever waits for the callback.
var browserFailures = make(chan browserFailure, 16)

// callbackGrace lets a callback that is on its way win over the exit status of the program that sent it.
const callbackGrace = time.Second

func reportFailure(cmd *exec.Cmd, url string) {
	err := cmd.Wait()
	if err == nil {
		return
	}
	time.Sleep(callbackGrace)
	select {
	case browserFailures <- browserFailure{url, fmt.Sprintf("$BROWSER (%s) ended with %v, and no callback has come.", cmd.Args[0], err)}:
	default:
	}
}

// awaitBrowserFailure returns what to tell if the program for this URL fails, or "" if the context ends first.
func awaitBrowserFailure(ctx context.Context, url string) string {
	for {
		select {
		case failure := <-browserFailures:
			if failure.url == url {
				return failure.words
			}
		case <-ctx.Done():
			return ""
		}
	}
}
