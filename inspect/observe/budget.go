package observe

import (
	"slices"

	"mcpwalk/inspect/chain"
)

// MaxBody is the largest body that a recording keeps. A larger one is still forwarded.
const MaxBody = 1 << 20

// A recording's memory stays flat because it keeps only so much. Most of the room is saved for logins and failures.
const (
	maxKept          = 5 << 20
	maxRoutine       = 256 << 10
	maxRepeats       = 20      // after which a retry counts as routine
	exchangeOverhead = 4 << 10 // what the events of one exchange count as, with a URL and headers of a usual size
	messageOverhead  = 256
)

// sizeOf is what an exchange counts as.
func sizeOf(x *chain.Exchange) int {
	head := len(x.URL)
	for _, header := range slices.Concat(x.Headers, x.Response.Headers) {
		head += len(header.Name) + len(header.Value)
	}
	return max(head, exchangeOverhead) + len(x.Body) + len(x.Response.Body)
}

// budget counts the bytes that a recording has kept, and the exchanges and messages that it has not.
type budget struct {
	kept, routine           int
	leftOut, routineLeftOut int
}

func (b *budget) hasRoomForRoutine() bool { return b.routine < maxRoutine && b.kept < maxKept }

// take reports whether there is room for something, and counts it either way.
func (b *budget) take(size int, isRoutine bool) bool {
	switch {
	case isRoutine && !b.hasRoomForRoutine():
		b.routineLeftOut++
		return false
	case b.kept >= maxKept:
		b.leftOut++
		return false
	}
	b.spend(size, isRoutine)
	return true
}

func (b *budget) spend(size int, isRoutine bool) {
	size += messageOverhead
	b.kept += size
	if isRoutine {
		b.routine += size
	}
}
