package tui

import (
	"cmp"
	"context"
	"image"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"mcpwalk/inspect/chain"
	"mcpwalk/ui/report"
	"mcpwalk/ui/text"
	"mcpwalk/ui/tui/detail"
	"mcpwalk/ui/tui/pane"
)

// workspace is a walk on the screen, with its pages.
type workspace struct {
	*shell
	*session
	caller    *caller
	pages     []page
	active    page
	guide     func() guidance
	following bool // the lists keep their cursors on the newest row
	revealed  bool // secrets are shown

	stopFeed, withdrawAnswer func()

	changesSeen int // of the inbox's
	refreshing  bool
	refreshedAt time.Time

	lastHeadline notice
	headlineOf   headlineSource
}

type headlineSource struct {
	record  *record
	cursor  int
	onLight bool
}

// headline is kept between frames, since it reads every exchange. A snapshot cannot make it: its mark is in the screen's theme.
func (w *workspace) headline() notice {
	source := headlineSource{w.record, w.cursor, w.onLight}
	if source != w.headlineOf {
		w.headlineOf = source
		w.lastHeadline.mark, w.lastHeadline.text = report.Headline(w.record)
	}
	return w.lastHeadline
}

// guidance is what the tour, a practice fault or a replay adds to a workspace. A plain walk has none.
type guidance struct {
	keys     keyTable // they win over the page's
	fallback binding  // the page's keys win over it
	refusal  string   // why the Walker takes no work
	advice   string
	drawer   []string
	term     string // of a field to bring into view

	showsVerdict bool // the cursor goes to the step that the verdict is about
}

func unguided() guidance { return guidance{} }

func newWorkspace(s *shell, walk Walk) *workspace {
	w := &workspace{shell: s, session: newSession(s.ctx, walk), pages: newPages(), guide: unguided, following: true}
	w.caller = &caller{workspace: w, lastArguments: map[string]string{}, allowed: map[permit]bool{}}
	w.stopFeed, w.withdrawAnswer = func() {}, func() {}
	for _, p := range w.pages {
		*p.base() = panes{workspace: w, page: p}
	}
	w.active = w.pages[0]
	if !w.isReplay() { // A new walk's log holds only its plan, which the very first key needs.
		events, held, _ := w.Log.Live(0)
		w.apply(events, held)
		w.follow()
	}
	w.catchUp(w.newFeed(), newSnapshot(false), w.snapshot)
	return w
}

// pageOf finds a page by its type.
func pageOf[P page](w *workspace) P {
	return w.pages[slices.IndexFunc(w.pages, func(p page) bool { _, is := p.(P); return is })].(P)
}

func show[P page](w *workspace) { pageOf[P](w).base().show() }

func (w *workspace) follow() {
	for _, p := range w.pages {
		if newest := p.outline().newest; newest != nil && w.following {
			p.base().list.At = newest()
		}
	}
}

// work starts a job, on a page that shows its progress.
func (w *workspace) work(name string, work func(context.Context) error) {
	if !w.active.outline().showsProgress {
		show[*chainPage](w)
	}
	w.start(name, work)
}

// occupied says why the Walker cannot be given work, if it cannot.
func (w *workspace) occupied() string {
	return either(w.job != nil, "Something is under way. Esc cancels it.", w.guide().refusal)
}

// drawAbove draws the header, the page tabs and the active page, above an overlay's drawer.
func (w *workspace) drawAbove(drawer []string, title string, room image.Rectangle) []string {
	hasFocus := drawer == nil
	if hasFocus {
		drawer = w.guide().drawer
	} else {
		defer func(overlays []target) { w.targets = overlays }(w.targets) // Only the overlay gets the mouse.
	}
	room.Max.Y -= len(drawer)
	return slices.Concat([]string{w.header(title), w.pageTabs()}, w.active.base().drawPanes(room, hasFocus), drawer)
}

func (w *workspace) header(title string) string {
	title += when(w.Demo != nil, faint("demo, "+design(w.TokenOnly))+"  ") + text.Clip(w.URL, w.width/2)
	standing := w.tokenStanding()
	if w.Session != nil {
		withVersion := faint(text.Clip(w.Session.Version, 12)+" · ") + standing
		standing = either(text.Width(title+withVersion)+3 <= w.width, withVersion, standing)
	}
	return pane.Spread(title, standing, w.width-1)
}

// tokenStanding counts down the token's life, and lists its scopes.
func (w *workspace) tokenStanding() string {
	if w.Token == nil {
		return faint("no token")
	}
	left := w.Token.Expires.Sub(either(w.isFile(), w.Now, time.Now()))
	name := either(w.Token.IsBound(), "DPoP token", "token")
	token := either(left < time.Minute, text.Theme.Warn, text.Theme.Good).Render(name + " " + detail.Span(left))
	if w.Token.Expires.IsZero() {
		token = text.Theme.Good.Render(name)
	} else if left <= 0 {
		token = text.Theme.Bad.Render(name + " expired")
	}
	scopes := strings.Join(chain.Without(w.Token.Granted, []string{"offline_access"}), " ")
	return token + when(scopes != "", faint(" · ")+text.Clip(scopes, w.width/2-12-len(name)))
}

// pageTabs closes ranks if the screen is too narrow for all of them.
func (w *workspace) pageTabs() (row string) {
	const roomyTab = 10
	isNarrow := w.width < len(w.pages)*roomyTab+4
	row = when(isNarrow, " ")
	for i, p := range w.pages {
		o, number, left := p.outline(), strconv.Itoa(i+1), text.Width(row)
		name, margin := o.name+o.badge, when(!isNarrow, " ")
		if isNarrow {
			name = cmp.Or(o.shortName, o.name) + o.badge
		}
		if p == w.active {
			row += text.Theme.Accent.Bold(true).Reverse(true).Render(margin+number+" "+ansi.Strip(name)+margin) + when(isNarrow, " ")
		} else {
			row += margin + faint(number) + " " + name + " "
		}
		w.onMouse(image.Rect(left, 1, text.Width(row), 2), func(int) { p.base().show() }, nil)
	}
	return ansi.Truncate(row, w.width, "")
}

// guidingLine says what to do next. The page has its say when nothing is more pressing.
func (w *workspace) guidingLine() string {
	switch guide, idle := w.guide(), len(w.Plan.Steps) == 0; {
	case w.awaitsBrowser() && w.Demo != nil:
		return "Waiting for consent. Give it in the browser, or press Enter to approve here."
	case w.awaitsBrowser():
		return "Waiting for the browser to come back."
	case w.watching() && w.Demo != nil:
		return "Press o and revoke, which marks the moment. Then try the other design, with c."
	case w.watching():
		return "Revoke on the server now, and press x at that moment."
	case w.job != nil && report.Experimenting(w.record, w.last()) != "":
		return "… " + report.Experimenting(w.record, w.last())
	case w.job != nil:
		return "… " + w.job.name
	case guide.advice != "" || guide.drawer != nil:
		return guide.advice
	case w.failure() != nil:
		return w.howToResume()
	case idle && w.faultHidden():
		return "The fault has not shown yet. Press a to go on: a call, a refresh and more."
	case idle && w.verdict != nil:
		return "The " + string(w.verdict.Step) + " step found an error. Press 6 for the findings."
	}
	return w.active.advice()
}
