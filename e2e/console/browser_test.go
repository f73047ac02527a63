// Package console_test drives the web console of the built binary in headless Chromium.
package console_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	cdplog "github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/aura-gateway/aura/internal/testkit"
)

var (
	stopBrowser   = func() {}
	sharedBrowser = sync.OnceValues(startBrowser)
)

func TestMain(m *testing.M) {
	defer func() { stopBrowser() }()
	m.Run()
}

func findBrowser() (string, error) {
	if path := os.Getenv("CHROME"); path != "" {
		return path, nil
	}
	for _, name := range []string{"chromium", "chromium-browser", "google-chrome"} {
		if path, err := exec.LookPath(name); err == nil {
			return path, nil
		}
	}
	return "", errors.New("install Chromium, or set CHROME to a browser's path")
}

func startBrowser() (context.Context, error) {
	path, err := findBrowser()
	if err != nil {
		return nil, err
	}
	// The defaults already turn off background networking and sync.
	allocator, stop := chromedp.NewExecAllocator(context.Background(), append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(path), chromedp.WSURLReadTimeout(testkit.Patience), chromedp.DisableGPU, chromedp.Flag("no-sandbox", os.Geteuid() == 0),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("lang", "en-US"),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))...)
	browser, _ := chromedp.NewContext(allocator)
	stopBrowser = func() {
		_ = chromedp.Cancel(browser) // stop kills whatever did not close
		stop()
	}
	return browser, chromedp.Do(browser)
}

// tab is one browser tab. An uncaught exception or a breach of the page's policy fails its test.
type tab struct {
	t   *testing.T
	ctx context.Context

	mu       sync.Mutex
	urls     []string
	mistakes []string
}

func openTab(t *testing.T, url string) *tab {
	t.Helper()
	browser, err := sharedBrowser()
	if err != nil {
		t.Fatal(err)
	}
	b := &tab{t: t}
	var closeTab func()
	b.ctx, closeTab = chromedp.NewContext(browser, chromedp.WithNewWindow(true), chromedp.WithListener(b.hear))
	t.Cleanup(func() {
		closeTab()
		b.mu.Lock()
		defer b.mu.Unlock()
		for _, mistake := range b.mistakes {
			t.Errorf("the page reported: %s", mistake)
		}
	})
	// The tab lives as long as the context of its first run, so that one has no deadline.
	if err := chromedp.Do(b.ctx); err != nil {
		t.Fatal(err)
	}
	command(b, emulation.SetFocusEmulationEnabled, emulation.SetFocusEmulationEnabledParams{Enabled: true})
	run(b, chromedp.Steps(chromedp.EmulateViewport(1280, 800), chromedp.Navigate(url)))
	return b
}

func (b *tab) hear(event any) {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch event := event.(type) {
	case *network.EventRequestWillBeSent:
		b.urls = append(b.urls, event.Request.URL+event.Request.URLFragment)
	case *runtime.EventExceptionThrown:
		b.mistakes = append(b.mistakes, (&chromedp.ExceptionError{ExceptionDetails: event.ExceptionDetails}).Error())
	case *cdplog.EventEntryAdded:
		if event.Entry.Source == "security" {
			b.mistakes = append(b.mistakes, event.Entry.Text)
		}
	}
}

// requested is every URL that the tab has asked for.
func (b *tab) requested() []string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.urls
}

func attempt[T any](b *tab, action chromedp.Action[T]) (T, error) {
	ctx, cancel := context.WithTimeout(b.ctx, testkit.Patience)
	defer cancel()
	return chromedp.Run(ctx, action)
}

func run[T any](b *tab, action chromedp.Action[T]) T {
	b.t.Helper()
	result, err := attempt(b, action)
	if err != nil {
		b.t.Fatal(err)
	}
	return result
}

func command[P, R any](b *tab, cmd cdp.Command[P, R], params P) {
	b.t.Helper()
	run(b, func(ctx context.Context, _ *chromedp.Target) (R, error) { return chromedp.Call(ctx, cmd, params) })
}

// script fills a JavaScript expression's %s verbs with values as JSON.
func script(format string, values ...any) string {
	literals := make([]any, len(values))
	for i, value := range values {
		literals[i], _ = json.Marshal(value) // only strings and numbers
	}
	return fmt.Sprintf(format, literals...)
}

func evaluate[T any](b *tab, format string, values ...any) T {
	b.t.Helper()
	return run(b, chromedp.Evaluate[T](script(format, values...), chromedp.EvalAwaitPromise))
}

// until polls from outside the page, so that it outlasts a reload.
func (b *tab) until(format string, values ...any) {
	b.t.Helper()
	condition := script(format, values...)
	for deadline := time.Now().Add(testkit.Patience); ; time.Sleep(20 * time.Millisecond) {
		holds, err := attempt(b, chromedp.Evaluate[bool]("Boolean("+condition+")"))
		if holds {
			return
		}
		if time.Now().After(deadline) {
			b.t.Fatalf("never true (%v): %.600s\nThe page says:\n%.3000s", err, condition, evaluate[string](b, "document.body.innerText"))
		}
	}
}

const visible = `[...document.querySelectorAll(%s)].filter(e => e.checkVisibility({visibilityProperty: true}))`

// see waits until a visible element that matches holds the text.
func (b *tab) see(selector, text string) {
	b.t.Helper()
	b.until(visible+`.some(e => e.textContent.includes(%s))`, selector, text)
}

// seeExactly waits until the visible elements that match have these texts, in order.
func (b *tab) seeExactly(selector string, texts ...string) {
	b.t.Helper()
	b.until(`JSON.stringify(`+visible+`.map(e => e.textContent.trim())) === JSON.stringify(%s ?? [])`, selector, texts)
}

func (b *tab) seeCount(selector string, count int) {
	b.t.Helper()
	b.until(visible+`.length === %s`, selector, count)
}

// aim returns the middle of an element. Until a click lands on that element, window.aimedAt holds it
// and any other click is swallowed.
const aim = `(found => {
	if (!found) return null;
	window.aimedAt = found;
	addEventListener("click", window.swallowMiss ??= event => {
		if (aimedAt?.contains(event.target)) aimedAt = null;
		if (aimedAt) { event.preventDefault(); event.stopPropagation(); }
	}, true);
	found.scrollIntoView({block: "nearest"});
	const box = found.getBoundingClientRect();
	return [box.x + box.width / 2, box.y + box.height / 2];
})`

// click presses the mouse on the last visible element that matches and holds the text. It tries again
// if a redraw moved or replaced the element first.
func (b *tab) click(selector, text string) {
	b.t.Helper()
	const target = visible + `.findLast(e => !e.disabled && e.textContent.includes(%s))`
	testkit.Eventually(b.t, "a click lands on "+selector, func() bool {
		b.until(target, selector, text)
		point := evaluate[[]float64](b, aim+"("+target+") ?? []", selector, text)
		if len(point) == 0 {
			return false
		}
		run(b, chromedp.MouseClickXY(point[0], point[1]))
		missed, _ := attempt(b, chromedp.Evaluate[bool]("Boolean(window.aimedAt)")) // it fails if the click left the page
		return !missed
	})
}

// press sends a key's text with its keydown, as a keyboard does. chromedp.KeyEvent sends the text
// apart, so a page cannot prevent it.
func (b *tab) press(name string, modifiers ...chromedp.Modifier) {
	b.t.Helper()
	key := kb.Keys[[]rune(name)[0]]
	event := input.DispatchKeyEventParams{Type: kb.KeyDown, Key: key.Key, Code: key.Code, Text: key.Text, WindowsVirtualKeyCode: key.Windows}
	chromedp.KeyModifiers(modifiers...)(&event)
	command(b, input.DispatchKeyEvent, event)
	event.Type, event.Text = kb.KeyUp, ""
	command(b, input.DispatchKeyEvent, event)
}

// seeEnd waits until the conversation is scrolled to its end.
func (b *tab) seeEnd() {
	b.t.Helper()
	b.until(`(e => e.scrollHeight - e.scrollTop - e.clientHeight < 2)(document.getElementById("transcript"))`)
}

// fill replaces the text of a field.
func (b *tab) fill(selector, text string) {
	b.t.Helper()
	b.click(selector, "")
	b.until(`document.activeElement.matches(%s) && !document.activeElement.select()`, selector)
	b.write(text)
}

func (b *tab) write(text string) {
	b.t.Helper()
	command(b, input.InsertText, input.InsertTextParams{Text: text})
}

// choose picks the option with this label, which headless Chromium has no popup for.
func (b *tab) choose(selector, label string) {
	b.t.Helper()
	b.until(`(select => {
		const option = [...select.options].find(o => o.text === %s);
		return option && (option.selected = true) && select.dispatchEvent(new Event("change"));
	})(document.querySelector(%s))`, label, selector)
}

func (b *tab) say(text string) {
	b.t.Helper()
	b.seeCount("#send:enabled", 1)
	b.fill("#prompt", text)
	b.press(kb.Enter)
}

// seeStates waits until the conversation's turns are in these states.
func (b *tab) seeStates(labels ...string) {
	b.t.Helper()
	b.seeExactly(".turn footer .badge", labels...)
}

func (b *tab) reload() {
	b.t.Helper()
	run(b, chromedp.Reload())
}

func wantContains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in %.600q", part, text)
		}
	}
}
