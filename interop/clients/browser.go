//go:build interop && linux

package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/cookiejar"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

const (
	browserAgent = "stand-in-browser"
	// browserDelay is for the clients that open the browser before they listen for its return.
	browserDelay = 200 * time.Millisecond
)

// startBrowser visits each URL that drivers/xdg-open is given.
// It gives up for a client that would otherwise wait minutes for a callback that cannot come.
func (s *session) startBrowser(giveUp context.CancelCauseFunc) error {
	path := filepath.Join(s.home, "browser.pipe")
	if err := syscall.Mkfifo(path, 0o600); err != nil {
		return err
	}
	pipe, err := os.OpenFile(path, os.O_RDWR, 0) // As a writer too, it never sees the end of the pipe.
	if err != nil {
		return err
	}
	go func() {
		for addresses := bufio.NewScanner(pipe); addresses.Scan(); {
			s.openedBrowser.Store(true)
			time.Sleep(browserDelay)
			if err := visit(addresses.Text()); err != nil {
				giveUp(err)
			}
		}
	}()
	return nil
}

// visit follows redirects, and fails if they end short of the client's callback.
func visit(address string) error {
	request, err := http.NewRequest(http.MethodGet, address, nil)
	if err != nil {
		return fmt.Errorf("(driver) the browser got no URL: %w", err)
	}
	request.Header.Set("User-Agent", browserAgent)
	callback := request.URL.Query().Get("redirect_uri")
	returned := false
	jar, _ := cookiejar.New(nil) // It cannot fail.
	browser := http.Client{Jar: jar, CheckRedirect: func(next *http.Request, via []*http.Request) error {
		returned = returned || strings.HasPrefix(next.URL.String(), callback)
		if len(via) > 20 {
			return http.ErrUseLastResponse
		}
		return nil
	}}
	response, err := browser.Do(request)
	if err == nil {
		response.Body.Close()
	}
	switch {
	case returned:
		return nil // The client has the word, even if it hung up on the browser.
	case err != nil:
		return fmt.Errorf("(driver) the browser failed: %w", errors.Unwrap(err))
	}
	return fmt.Errorf("(driver) the browser stopped at a page with status %d", response.StatusCode)
}
