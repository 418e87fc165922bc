package visit

import "sync"

// traffic counts the requests that are out, and can hold back new ones.
type traffic struct {
	mu     sync.Mutex
	ended  sync.Cond
	out    int
	hushed bool
}

// begin reports whether a request may go. One that tidies up always may.
func (t *traffic) begin(tidies bool) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.hushed && !tidies {
		return false
	}
	t.out++
	return true
}

func (t *traffic) end() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.out--
	t.ended.Broadcast()
}

func (t *traffic) setHushed(hushed bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.hushed = hushed
}

// wait returns when no request is out.
func (t *traffic) wait() {
	t.mu.Lock()
	defer t.mu.Unlock()
	for t.out > 0 {
		t.ended.Wait()
	}
}
