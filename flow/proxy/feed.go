package proxy

import (
	"sync/atomic"
	"time"

	"mcpwalk/inspect/observe"
)

const (
	maxWaiting      = 1024
	maxWaitingBytes = 4 << 20
	batchInterval   = 2 * time.Millisecond
	tickInterval    = 200 * time.Millisecond
)

// feed carries what the proxy sees to the recording, which has a goroutine of its own.
// If that falls behind or panics, something goes unrecorded, and the traffic goes on.
type feed struct {
	recording    *observe.Recording
	waiting      chan delivery
	waitingBytes atomic.Int64
	lost         atomic.Int64
	ending       chan observe.Ending
	ended        chan struct{}
}

type delivery struct {
	size    int64
	deliver func(*observe.Recording)
}

func newFeed(recording *observe.Recording) *feed {
	f := &feed{recording: recording, waiting: make(chan delivery, maxWaiting), ending: make(chan observe.Ending, 1), ended: make(chan struct{})}
	go f.run()
	return f
}

// send never waits.
func (f *feed) send(size int, deliver func(*observe.Recording)) {
	if f.waitingBytes.Add(int64(size)) <= maxWaitingBytes {
		select {
		case f.waiting <- delivery{int64(size), deliver}:
			return
		default:
		}
	}
	f.waitingBytes.Add(-int64(size))
	f.lost.Add(1)
}

func (f *feed) run() {
	defer close(f.ended)
	clock := time.NewTicker(tickInterval)
	defer clock.Stop()
	for {
		select {
		case next := <-f.waiting:
			f.take(next)
			time.Sleep(batchInterval) // Waking this goroutine for each request would cost the request more than its recording does.
			f.drain()
		case now := <-clock.C:
			f.drain()
			f.safely(func() { f.recording.Tick(now) })
		case ending := <-f.ending:
			f.drain()
			ending.Lost = int(f.lost.Load())
			f.safely(func() { f.recording.Close(ending) })
			return
		}
	}
}

func (f *feed) drain() {
	for range len(f.waiting) {
		f.take(<-f.waiting)
	}
}

func (f *feed) take(next delivery) {
	f.safely(func() { next.deliver(f.recording) })
	f.waitingBytes.Add(-next.size)
}

// safely counts a fault in recording as a loss, which the report then names.
func (f *feed) safely(record func()) {
	defer func() {
		if recover() != nil {
			f.lost.Add(1)
		}
	}()
	record()
}

func (f *feed) close(ending observe.Ending) {
	f.ending <- ending
	<-f.ended
}
