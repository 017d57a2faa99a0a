package monitor

import (
	"flag"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/millrace-cdc/millrace/deploy/browser"
	"github.com/millrace-cdc/millrace/pkg/status"
)

var pictures = flag.String("pictures", "", "a folder for pictures of the page")

func TestPage(t *testing.T) {
	const markup = `<img src=x><b>"bold"</b>`
	j := newJob(10_000)
	j.reports[0].Tables[0].Name = markup
	j.reports[0].Events = []status.Event{{Time: time.Now(), Kind: status.SchemaEvent, Table: markup, Text: "added column " + markup}}
	url, stop := j.start(t, 1, anyPort+"\nalerts: {rules: [{when: differences > 0}]}")
	tab := browser.Open(t, url)
	save := func(name string) {
		if *pictures != "" {
			tab.Save(filepath.Join(*pictures, name+".png"))
		}
	}
	expect := func(expression, want string) {
		t.Helper()
		if got := tab.Eval(expression); got != want {
			t.Errorf("%s is %s, want %s", expression, got, want)
		}
	}

	// The two members' counts add up, and a snapshot under way comes first.
	tab.Await("#path", "mysql://source:3306", "10,001 tables", "120 records waiting", "2 processes", "250 ms behind")
	tab.Await("#tables tr", "shop.t09999 shop.shop.t09999 public.st_t09999 snapshotting 25% · 1 min 30 s left 9,999 19,998 198")
	tab.Await("#snapshot", "Snapshot 25%", "about 1 min 30 s left")
	tab.Await("#checks", "Last verify 2 differences", "shop.t00001", "Dead letters 6")
	tab.Await("#processes", "apply serves this page host1")
	tab.Await("#banners", "Alert: differences > 0")
	tab.Await("#charts", "Input records/s 100 200", "Lag 250 ms 250 ms")
	expect("document.querySelectorAll('#tables tr').length", "25")

	tab.Await("#tables", markup)
	tab.Await("#schema", "added column "+markup)
	expect("document.querySelectorAll('main img, code b').length", "0")
	expect("performance.getEntriesByType('resource').every((r) => r.name.startsWith(location.origin))", "true")
	tab.Scheme("light")
	save("light")
	light := tab.Eval("getComputedStyle(document.body).backgroundColor")
	tab.Scheme("dark")
	expect("getComputedStyle(document.body).backgroundColor === '"+light+"'", "false")

	tab.Do(chromedp.Click("#next"))
	tab.Await("#shown", "26–50 of 10,001")
	tab.Do(chromedp.Click("#sorts [value=lag]"))
	tab.Await("#tables tr", "shop.t00099")
	tab.Do(chromedp.SendKeys("#find", "ST_T0471"))
	tab.Await("#shown", "10 of 10,001")

	// A reload keeps the choices, and the charts' points.
	before := tab.Eval("document.querySelector('.line').getAttribute('d').split('L').length")
	tab.Do(chromedp.Reload())
	tab.Await("#tables tr", "shop.t04719")
	expect("document.querySelector('.line').getAttribute('d').split('L').length >= "+before, "true")

	j.change(func(r []status.Report) {
		r[0].State, r[0].Cause, r[0].Stopped = status.Failed, "purged "+markup, time.Now()
		r[0].Events = []status.Event{{Time: time.Now(), Kind: status.ErrorEvent, Text: r[0].Cause}}
	})
	tab.Await("#banners", "capture: failed", "purged "+markup)
	tab.Await("#errors", "purged "+markup)
	tab.Await("#snapshot", "paused")
	tab.Await("#tables tr", "paused")
	expect("document.title", "shop: failed · Millrace")
	save("dark")

	tab.Do(chromedp.EmulateViewport(390, 800))
	expect("document.documentElement.scrollWidth", "390")
	save("narrow")

	stop()
	tab.Await("#offline", "The service does not answer")
}

func TestViewStaysSmall(t *testing.T) {
	url, _ := newJob(10_000).start(t, 0, anyPort)
	if _, body := get(t, url+"/view.json"); len(body) > 10_000 || !strings.Contains(body, `"total":10000`) {
		t.Errorf("%d bytes: %.2000s", len(body), body)
	}
}
