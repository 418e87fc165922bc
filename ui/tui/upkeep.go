package tui

import (
	"context"
	"time"

	tea "charm.land/bubbletea/v2"
)

// leastRefreshPause keeps a server that never stops announcing changes from filling the log with lists.
const leastRefreshPause = time.Second

// quietly gives the Walker work that nobody waits for. It takes its turn with the jobs, and blocks no key.
func (w *workspace) quietly(notBefore time.Time, work func(context.Context), then func()) {
	ctx := w.quiet
	w.command(func() tea.Msg {
		select {
		case <-time.After(time.Until(notBefore)):
		case <-ctx.Done():
		}
		w.working.Lock()
		defer w.working.Unlock()
		if ctx.Err() == nil {
			work(ctx)
		}
		return continuation(then)
	})
}

// keepUp has the Walker see to the stream, the log level and the lists.
func (w *workspace) keepUp(notBefore time.Time, then func()) {
	level := pageOf[*logPage](w).levelName()
	w.quietly(notBefore, func(ctx context.Context) { w.Walker.KeepUp(ctx, w.inbox, level) }, then)
}

// refreshLists fetches the lists that the server has said are changed, unless a fetch is on its way.
func (w *workspace) refreshLists() {
	if w.isReplay() || w.refreshing || w.mail.Changes == w.changesSeen {
		return
	}
	w.refreshing, w.changesSeen = true, w.mail.Changes
	w.keepUp(w.refreshedAt.Add(leastRefreshPause), func() {
		w.refreshing, w.refreshedAt = false, time.Now()
		w.refreshLists()
	})
}
