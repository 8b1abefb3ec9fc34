package shares

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/sentiglot/sentiglot/internal/testenv/browser"
)

const markup = `<img src=x onerror=alert(1)></title><script>alert(2)</script>`

func TestPage(t *testing.T) {
	rng := rand.New(rand.NewPCG(6, 6))
	var posts []post
	for week := range 12 {
		for lean, group := range []string{"Slovenščina", markup} {
			if week == 9 {
				continue
			}
			for i, p := range invent(rng, 200, group, 0.2+0.5*math.Exp(-math.Pow(float64(week-5), 2)), lean) {
				p.date, p.text = monday.AddDate(0, 0, max(7*week+i%7, 3)), "@secret "+markup+p.text
				posts = append(posts, p)
			}
		}
	}
	rng.Shuffle(len(posts), func(i, j int) { posts[i], posts[j] = posts[j], posts[i] })
	c := load(t, posts, byGroupAndWeek)
	write := func(r *Result) (url, html string) {
		var page bytes.Buffer
		path := filepath.Join(t.TempDir(), "page.html")
		if err := r.WritePage(&page); err != nil || os.WriteFile(path, page.Bytes(), 0o600) != nil {
			t.Fatal(err)
		}
		return "file://" + filepath.ToSlash(path), page.String()
	}
	plain, html := write(must(Run(c, Options{})))
	if strings.Contains(html, "a post about") {
		t.Error("the page holds a post, though no examples were asked for")
	}
	r := must(Run(c, Options{Sample: sample(t, posts[:300]), Examples: true, Model: &Model{"mine.model", "abc123", "its file"}}))
	corrected, html := write(r)
	if strings.Contains(html, "secret") {
		t.Error("the page holds a handle")
	}

	page := browser.Open(t, corrected)
	page.Screenshot("shares")
	check := func(expression string, want any) {
		t.Helper()
		if got := browser.Eval[string](page, "{const all = s => [...document.querySelectorAll(s)]; String("+expression+")}"); got != fmt.Sprint(want) {
			t.Errorf("%s is %s, not %v", expression, got, want)
		}
	}
	check(`all("img, script").length + performance.getEntriesByType("resource").length`, 0)
	check(`all("h2 bdi")[1].textContent`, markup)
	check(`all("blockquote").filter(q => q.textContent.startsWith("@user <img src=x")).length`, 3*3*examplesEach)
	check(`all("h3")[0].textContent`, "Scored negative, at its peak (2026-02-09)")
	check(`/mine.model.*abc123/.test(all("#methods")[0].innerText)`, true)
	check(`all("circle").length`, 3*3*11)
	check(`all(".band")[0].getAttribute("d").split("M").length - 1`, 2) // round the week with no rows
	check(`all("circle")[0].matches(".marked") && all("circle")[0].textContent.endsWith("partial period")`, true)

	// The peak is drawn where the axis says that its estimate is.
	drawn := browser.Eval[float64](page, `{
		const middle = e => { const box = e.getBoundingClientRect(); return box.top + box.height / 2 };
		const [zero, fifth] = [...document.querySelectorAll(".grid")].map(middle);
		0.2 * (middle(document.querySelectorAll("circle")[5]) - zero) / (fifth - zero) }`)
	if want := r.PeriodTotals[5].Shares["negative"].Estimate; math.Abs(drawn-want) > 0.003 {
		t.Errorf("%f is drawn at %f", want, drawn)
	}
	page.Do(chromedp.EmulateViewport(390, 800))
	check(`(all("summary")[0].click(), all("table")[0].checkVisibility())`, true)
	check(`all("tr").length`, 1+len(r.All()))
	check(`document.documentElement.scrollWidth <= 390`, true)

	page.Do(chromedp.Navigate(plain))
	page.Screenshot("shares-phone")
	check(`all(".alert")[0].innerText.includes("leave out the model's error")`, true)
	check(`all("#methods")[0].innerText.includes("checksum are unknown")`, true)
}
