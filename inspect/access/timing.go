package access

import (
	"slices"
	"time"

	"mcpwalk/inspect/chain"
)

// MaxRepeats bounds --repeat.
const MaxRepeats = 1000

// Timing is one leg of the chain, or one call, sent many times.
type Timing struct {
	Name       string
	Status     int
	Cold, Warm Series        // with a new connection, and with one that was open
	Waited     time.Duration // for Retry-After
	Stopped    string        // why it ended early
}

// Series is the times of like requests.
type Series struct {
	Requests   int // of the latest sample, redirects and misses included
	RoundTrips int // those, and the handshakes of TCP and TLS
	times      []time.Duration
}

// Add takes an attempt as one sample. It is cold if it did open a connection, whatever was intended.
func (t *Timing) Add(a *chain.Attempt) {
	handshakes := 0
	for _, x := range a.Exchanges {
		switch r := x.Response; {
		case r.Timing.Reused:
		case r.Peer.TLS == "":
			handshakes++
		case r.Peer.TLS == "TLS 1.3":
			handshakes += 2
		default:
			handshakes += 3
		}
	}
	s := &t.Warm
	if handshakes > 0 {
		s = &t.Cold
	}
	took := WireTime(a)
	at, _ := slices.BinarySearch(s.times, took)
	s.Requests, s.RoundTrips, s.times = len(a.Exchanges), len(a.Exchanges)+handshakes, slices.Insert(s.times, at, took)
}

// N is the number of samples.
func (s Series) N() int { return len(s.times) }

// Percentile is by nearest rank, so it is a time that was measured. The 0th is the minimum.
func (s Series) Percentile(p int) time.Duration {
	if s.N() == 0 {
		return 0
	}
	return s.times[max(0, (p*s.N()+99)/100-1)]
}
