//go:build interop

package interop

import (
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"

	"mcpwalk/demo"
)

func startDemo(t *testing.T) string {
	t.Helper()
	server, err := demo.Start(demo.Options{})
	must(t, err)
	t.Cleanup(func() { server.Close() })
	return server.URL
}

func TestDemoConsentPage(t *testing.T) {
	t.Parallel()
	endpoint := startDemo(t)
	t.Run("approve", func(t *testing.T) {
		wantText(t, mcpwalk(t, person{submit("#approve")}, "call", endpoint, "list_notes").want(t, 0, 1).stdout, "note-a1")
	})
	t.Run("deny", func(t *testing.T) {
		r := mcpwalk(t, person{submit("#deny")}, "check", endpoint, "--login", "--json").want(t, 1, 1).report(t)
		wantText(t, r.Verdict.Seen, "access_denied")
	})
}

// With -artifacts, the page and a screenshot of it are kept.
func TestHTMLExportNeedsNoNetwork(t *testing.T) {
	t.Parallel()
	saved, page := filepath.Join(t.TempDir(), "walk.jsonl"), filepath.Join(t.ArtifactDir(), "walk.html")
	mcpwalk(t, oidcProvider().user, "check", node.SDK1, "--login", "--save", saved).want(t, 0, 1)
	write(t, page, []byte(mcpwalk(t, nobody, "export", saved, "--as", "html").want(t, 0, 0).stdout))

	var mu sync.Mutex
	var requests []string
	tab := newTab(t)
	must(t, chromedp.Listen(tab, func(event any) {
		if sent, ok := event.(*network.EventRequestWillBeSent); ok {
			mu.Lock()
			defer mu.Unlock()
			requests = append(requests, sent.Request.URL)
		}
	}))
	must(t, chromedp.Do(tab, chromedp.EmulateViewport(1280, 800), chromedp.Navigate("file://"+page), chromedp.WaitVisible(chromedp.CSS("svg"))))
	shown, err := chromedp.Run(tab, chromedp.Text(chromedp.CSS("body")))
	must(t, err)
	for _, want := range []string{"The chain holds", "issuer " + node.Issuer, "list_notes: ok"} {
		wantText(t, shown, want)
	}
	picture, err := chromedp.Run(tab, chromedp.FullScreenshot(100))
	must(t, err)
	write(t, page+".png", picture)

	mu.Lock()
	defer mu.Unlock()
	if !slices.Equal(requests, []string{"file://" + page}) {
		t.Errorf("the page requested %q, want only itself", requests)
	}
}

func write(t *testing.T, path string, content []byte) {
	t.Helper()
	must(t, os.WriteFile(path, content, 0o600))
}
