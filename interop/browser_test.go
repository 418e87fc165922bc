//go:build interop

package interop

import (
	"bufio"
	"context"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"github.com/chromedp/chromedp"
)

var chromium context.Context

func startChromium() (stop func(), err error) {
	options := slices.Concat(chromedp.DefaultExecAllocatorOptions[:], []chromedp.ExecAllocatorOption{
		chromedp.DisableGPU,
		chromedp.StartTimeout(patience),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0),
		chromedp.Flag("disable-quic", true),
		chromedp.Flag("disable-component-update", true),
		chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"), // oidc-provider's pages ask for web fonts
	})
	if path := os.Getenv("CHROMIUM"); path != "" {
		options = append(options, chromedp.ExecPath(path))
	}
	allocator, stop := chromedp.NewExecAllocator(context.Background(), options...)
	chromium, _ = chromedp.NewContext(allocator)
	return stop, chromedp.Do(chromium)
}

// newTab opens a tab with no cookies.
func newTab(t *testing.T) context.Context {
	t.Helper()
	tab, closeTab := chromedp.NewContext(chromium, chromedp.WithNewBrowserContext())
	t.Cleanup(closeTab)
	tab, cancel := context.WithTimeout(tab, patience)
	t.Cleanup(cancel)
	return tab
}

// person is what someone does on the pages of one authorization.
type person []chromedp.Action[chromedp.Void]

var nobody person

func click(selector chromedp.CSS) chromedp.Action[chromedp.Void] { return chromedp.Click(selector) }

// submit clicks, and waits until the next page has loaded.
func submit(selector chromedp.CSS) chromedp.Action[chromedp.Void] {
	return chromedp.Func(func(ctx context.Context, _ *chromedp.Target) error {
		_, err := chromedp.RunResponse(ctx, click(selector))
		return err
	})
}

func fill(selector chromedp.CSS, text string) chromedp.Action[chromedp.Void] {
	return chromedp.SendKeys(selector, text)
}

// attend seats the person at the browser. It returns the environment that leads mcpwalk there,
// and a function that sends the person away and lists the URLs visited. A page that defeats the person calls giveUp.
func attend(t *testing.T, who person, giveUp func()) (env []string, leave func() []string) {
	t.Helper()
	const goodbye = "goodbye"
	path := filepath.Join(t.TempDir(), "inbox")
	must(t, syscall.Mkfifo(path, 0o600))
	inbox, err := os.OpenFile(path, os.O_RDWR, 0)
	must(t, err)
	visited := make(chan []string)
	go func() {
		var urls []string
		for lines := bufio.NewScanner(inbox); lines.Scan() && lines.Text() != goodbye; {
			urls = append(urls, lines.Text())
			if who == nil {
				giveUp()
			} else if err := chromedp.Do(newTab(t), chromedp.Navigate(lines.Text()), chromedp.Steps(who...)); err != nil {
				t.Errorf("at %s: %v", lines.Text(), err)
				giveUp()
			}
		}
		visited <- urls
	}()
	return []string{"BROWSER=" + here(t, "testdata/browser"), "BROWSER_INBOX=" + path}, func() []string {
		defer inbox.Close()
		if _, err := inbox.WriteString(goodbye + "\n"); err != nil {
			t.Fatal(err)
		}
		return <-visited
	}
}
