package tui

import (
	"math"
	"strings"

	tea "charm.land/bubbletea/v2"

	"mcpwalk/ui/tui/pane"
)

func (m *model) showPage(page int) { m.page, m.inDetail, m.query = page, false, "" }

func (m *model) selectRow(row int) {
	m.following = false
	m.lists[m.page].Select(row, pageAt(m.page).count(m))
}

// move moves the cursor of whatever has the focus.
func (m *model) move(rows int) {
	switch {
	case m.help != nil:
		m.help.Scroll(rows)
	case m.inDetail:
		m.doc.Move(rows)
	default:
		m.selectRow(m.lists[m.page].At + rows)
	}
}

func (m *model) jump(toEnd bool) {
	switch {
	case m.help != nil:
		m.help.Jump(toEnd)
	case m.inDetail:
		m.doc.Jump(toEnd)
	case toEnd:
		m.selectRow(math.MaxInt)
	default:
		m.selectRow(0)
	}
}

// turn moves by half a screen.
func (m *model) turn(direction int) {
	if m.help == nil && m.inDetail {
		m.doc.Scroll(direction * m.height / 2)
	} else {
		m.move(direction * m.height / 2)
	}
}

func (m *model) nextTab(direction int) {
	tabs := m.tabs()
	if m.layout().detail.Empty() {
		m.inDetail, direction = true, 0
	}
	m.tab[m.page] = tabs[(m.activeTab(tabs)+direction+len(tabs))%len(tabs)].name
}

// back undoes the innermost thing that Esc can undo.
func (m *model) back() tea.Cmd {
	switch {
	case m.query != "":
		m.query = ""
	case m.inDetail:
		m.inDetail, m.zoomed = false, false
	case m.page == toolsPage && m.filter.query != "":
		m.filter.query = ""
	case m.page != chainPage:
		m.showPage(chainPage)
	case m.tour != nil:
		m.tour, m.notice = nil, good("You have left the tour. The demo is yours.")
	case m.practice != nil:
		return m.showFaults()
	}
	return nil
}

func (m *model) filtering() bool { return m.page == toolsPage && !m.inDetail }

func (m *model) startSearch() {
	if m.search = new(pane.NewInput("")); m.filtering() {
		m.search.Insert(m.filter.query)
	}
}

// searchTyped filters the tools as the query grows. Other panes are searched on Enter.
func (m *model) searchTyped() {
	if m.filtering() {
		m.filter.query, m.lists[toolsPage].At = m.search.Value(), 0
	}
}

func (m *model) endSearch(keep bool) {
	typed := m.search.Value()
	switch m.search = nil; {
	case m.filtering() && !keep:
		m.filter.query = ""
	case !m.filtering() && keep && typed != "":
		m.query = typed
		m.find(0)
	}
}

// find goes to the next match in a direction; 0 starts at the cursor.
// A query that no row of the list matches is looked for in the document.
func (m *model) find(direction int) {
	if p, at := pageAt(m.page), m.lists[m.page].At; !m.inDetail {
		for n, count := 0, p.count(m); n < count; n++ {
			if i := (at + direction + n*(direction|1) + 2*count) % count; pane.Contains(p.subject(m, i).words(), m.query) {
				m.selectRow(i)
				return
			}
		}
	}
	if m.doc.Query = m.query; !m.layout().detail.Empty() && m.doc.Find(direction) {
		m.inDetail = true
		return
	}
	m.notice, m.query = cannot("Nothing here matches "+m.query), ""
}

// paste types a pasted text. While the browser is awaited, it is taken for the callback's address.
func (m *model) paste(pasted string) {
	if m.dialog == nil && m.session != nil && m.awaitsBrowser() {
		m.askCallback()
	}
	pasted = strings.TrimRight(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(pasted), "\n")
	switch {
	case m.search != nil:
		m.search.Insert(pasted)
		m.searchTyped()
	case m.dialog != nil:
		if field := m.dialog.typing(); field != nil && field.Choices == nil {
			field.Insert(pasted)
		}
	}
}
