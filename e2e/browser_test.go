package e2e

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

// A browser is one tab of a headless Chromium. Its test fails if the console has an error.
type browser struct {
	t   *testing.T
	ctx context.Context

	mu      sync.Mutex
	excused string
	errors  []chromedp.ConsoleMessage
}

func newBrowser(t *testing.T) *browser {
	t.Helper()
	path, err := exec.LookPath("chromium")
	if err != nil {
		if path, err = exec.LookPath("google-chrome"); err != nil {
			t.Skip("neither chromium nor google-chrome is on PATH; run `make tools`")
		}
	}
	// The defaults turn off background networking, and the sandbox for root alone, as whom it would not start.
	ctx, stop := chromedp.NewExecAllocator(context.Background(), append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(path), chromedp.StartTimeout(patience), chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))...)
	b := &browser{t: t}
	b.ctx, _ = chromedp.NewContext(ctx) // stop ends it too
	messages := chromedp.Console(b.ctx)
	var listening sync.WaitGroup
	listening.Go(func() {
		for m, err := range messages {
			if err == nil && (m.Type == chromedp.ConsoleError || m.IsException()) {
				b.mu.Lock()
				if b.excused == "" || !strings.Contains(m.Text, b.excused) {
					b.errors = append(b.errors, m)
				}
				b.mu.Unlock()
			}
		}
	})
	t.Cleanup(func() {
		stop()
		listening.Wait()
		for _, m := range b.errors {
			t.Errorf("the console has %v (%s:%d)", m, m.URL, m.Line+1)
		}
	})
	b.resize(1400, 900)
	return b
}

// excuse lets requests fail with one status from now on, which the console reports whatever the page does.
func (b *browser) excuse(status int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.excused = fmt.Sprint("responded with a status of ", status)
}

func act[T any](b *browser, action chromedp.Action[T]) T {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	result, err := chromedp.Run(ctx, action)
	must(b.t, err)
	return result
}

func call[Params, Result any](b *browser, command cdp.Command[Params, Result], params Params) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	_, err := chromedp.Call(ctx, command, params)
	must(b.t, err)
}

// eval gives the value of a JavaScript expression, in which $ and $$ find one element and an array of them.
func eval[T any](b *browser, format string, args ...any) T {
	b.t.Helper()
	const finders = "const $ = (s) => document.querySelector(s), $$ = (s) => [...document.querySelectorAll(s)];"
	return act(b, chromedp.Evaluate[T]("{"+finders+fmt.Sprintf(format, args...)+"}"))
}

// open loads an address afresh, as one who is sent a link does.
func (b *browser) open(address string) {
	b.t.Helper()
	act(b, chromedp.Navigate("about:blank"))
	act(b, chromedp.Navigate(address))
}

func (b *browser) resize(width, height int64) { act(b, chromedp.EmulateViewport(width, height)) }

// press types as a keyboard does. With chromedp.KeyEvent, a page could not keep a shortcut's character from being typed.
func (b *browser) press(keys string) {
	b.t.Helper()
	for _, key := range keys {
		events := kb.Encode(key) // down, the character if there is one, and up
		down, up := events[0], events[len(events)-1]
		down.Text = events[1].Text
		call(b, input.DispatchKeyEvent, *down)
		call(b, input.DispatchKeyEvent, *up)
	}
}

// await waits until a JavaScript expression is true.
func (b *browser) await(what, format string, args ...any) {
	b.t.Helper()
	eventually(b.t, what, func() error {
		if eval[bool](b, "Boolean("+format+")", args...) {
			return nil
		}
		return fmt.Errorf("the page says: %.3000s", eval[string](b, "document.body.innerText"))
	})
}

// shown is JavaScript for the first visible element that matches a selector and has a text in it.
func shown(selector, text string) string {
	return fmt.Sprintf("$$(%q).find((e) => e.checkVisibility() && e.innerText.includes(%q))", selector, text)
}

// see waits for an element with a text in it.
func (b *browser) see(selector, text string) {
	b.t.Helper()
	b.await(fmt.Sprintf("%s to show %q", selector, text), "%s", shown(selector, text))
}

// use focuses an element with a text in it, and presses Enter. What the keyboard cannot reach fails the test.
func (b *browser) use(selector, text string) {
	b.t.Helper()
	b.await(fmt.Sprintf("%s with %q to take the focus", selector, text),
		"[%s].some((e) => e && (e.focus(), e === document.activeElement && e.tabIndex >= 0))", shown(selector, text))
	b.press("\r")
}

// look waits for the page to load, and checks that it fits the window and that no text has become an image.
// If $EGRET_SCREENSHOTS names a folder, it saves the page there in both themes.
func (b *browser) look(name string) {
	b.t.Helper()
	b.await(name+" to load", "$('h1') && !$('[aria-busy]')")
	b.await(name+" to fit the window", "document.documentElement.scrollWidth <= innerWidth")
	if eval[bool](b, "$$('main img').length > 0 || 'injected' in window") {
		b.t.Errorf("on %s, a topology's text was taken for HTML", name)
	}
	dir := os.Getenv("EGRET_SCREENSHOTS")
	if dir == "" {
		return
	}
	for _, theme := range []string{"dark", "light"} {
		call(b, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
			Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: theme}},
		})
		file := strings.ReplaceAll(name, " ", "-") + "-" + theme + ".png"
		must(b.t, os.WriteFile(filepath.Join(dir, file), act(b, chromedp.FullScreenshot(100)), 0o644))
	}
}
