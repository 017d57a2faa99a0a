package browser

import (
	"context"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
)

// patience bounds every wait. It only turns a hang into a failure.
const patience = 45 * time.Second

// Tab is one open page. Its methods fail the test.
type Tab struct {
	t   *testing.T
	ctx context.Context
}

// Open starts a browser that lasts until the test ends. An exception in the page, or a breach of its policy, fails the test.
func Open(t *testing.T, url string) *Tab {
	t.Helper()
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(find(t)), chromedp.WindowSize(1360, 900),
		chromedp.DisableGPU, chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-quic", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox)
	}
	ctx, quit := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, closeTab := chromedp.NewContext(ctx)
	messages, done := chromedp.Console(ctx), make(chan struct{})
	go func() {
		defer close(done)
		for message, err := range messages {
			if err != nil {
				return
			}
			if message.IsException() || message.Type == "error" && message.Source != "network" {
				t.Errorf("the browser's console has: %s", message)
			}
		}
	}()
	t.Cleanup(func() {
		closeTab()
		quit()
		<-done
	})
	tab := &Tab{t, ctx}
	tab.Do(chromedp.Navigate(url))
	return tab
}

func find(t *testing.T) string {
	t.Helper()
	for _, name := range []string{os.Getenv("MILLRACE_CHROMIUM"), "chromium", "chromium-browser", "google-chrome"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	t.Fatal("found no Chromium: install it (on Debian: apt-get install chromium), or set MILLRACE_CHROMIUM to its path")
	return ""
}

func run[T any](tab *Tab, action chromedp.Action[T]) T {
	tab.t.Helper()
	ctx, cancel := context.WithTimeout(tab.ctx, patience)
	defer cancel()
	result, err := chromedp.Run(ctx, action)
	if err != nil {
		tab.t.Fatal(err)
	}
	return result
}

// Do runs the steps in order.
func (tab *Tab) Do(steps ...chromedp.Action[chromedp.Void]) {
	tab.t.Helper()
	run(tab, chromedp.Steps(steps...))
}

// Eval returns a JavaScript expression's value as text.
func (tab *Tab) Eval(expression string) string {
	tab.t.Helper()
	return run(tab, chromedp.Evaluate[string]("String("+expression+")"))
}

// Text returns what an element shows, with one space for each run of white space.
func (tab *Tab) Text(selector string) string {
	tab.t.Helper()
	return strings.Join(strings.Fields(tab.Eval("document.querySelector(`"+selector+"`)?.innerText ?? ''")), " ")
}

// Await waits until an element has shown each of the texts.
func (tab *Tab) Await(selector string, texts ...string) {
	tab.t.Helper()
	for _, text := range texts {
		for start := time.Now(); !strings.Contains(tab.Text(selector), text); time.Sleep(50 * time.Millisecond) {
			if time.Since(start) > patience {
				tab.t.Fatalf("%s never showed %q; it shows %q", selector, text, tab.Text(selector))
			}
		}
	}
}

// Scheme sets the reader's preference: light or dark.
func (tab *Tab) Scheme(scheme string) {
	tab.t.Helper()
	features := []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}
	if _, err := chromedp.Call(tab.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: features}); err != nil {
		tab.t.Fatal(err)
	}
}

// Save writes a picture of the whole page, as PNG.
func (tab *Tab) Save(path string) {
	tab.t.Helper()
	if err := os.WriteFile(path, run(tab, chromedp.FullScreenshot(100)), 0o644); err != nil {
		tab.t.Fatal(err)
	}
}
