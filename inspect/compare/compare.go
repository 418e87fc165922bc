// Package compare finds what changed between two walks, or two attempts at a step, leaving out what always changes.
package compare

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/trace"
)

// Change is one difference. Its text is not escaped.
type Change struct {
	Step    trace.Step `json:"step,omitempty"`
	Request string     `json:"request,omitempty"` // such as "POST /token"
	What    string     `json:"what"`              // such as "status" or "header Location"
	Before  string     `json:"before"`            // empty if it was absent
	After   string     `json:"after"`             // empty if it is gone
}

// A step's time is notable if it changed by both of these.
const (
	notableFactor = 2
	notableGap    = 500 * time.Millisecond
)

// Walks lists the changes from a to b, the verdict's first. The nth attempts at a step are compared with each other.
func Walks(a, b *chain.Walk) []Change {
	changes := differences(Change{}, newReader(a.URL, a.Attempts...).walk(a), newReader(b.URL, b.Attempts...).walk(b))
	late := map[trace.Step]int{trace.StepProbe: 1} // probes mostly echo what changed in the chain
	slices.SortStableFunc(changes, func(a, b Change) int { return late[a.Step] - late[b.Step] })
	return changes
}

// Attempts lists the changes from one attempt to another.
func Attempts(a, b *chain.Attempt) []Change {
	return differences(Change{}, []fact{newReader("", a).attempt(a, "")}, []fact{newReader("", b).attempt(b, "")})
}

// fact is something that a walk shows. Its parts are compared only if both walks have it.
type fact struct {
	id       string // pairs it with its counterpart
	what     string
	shown    string
	compared string // shown, without what always changes
	step     trace.Step
	request  string
	took     time.Duration
	parts    []fact
}

func differences(at Change, before, after []fact) (changes []Change) {
	olds, news := index(before), index(after)
	for _, old := range before {
		now, kept := news[old.id]
		here := old.within(at)
		if !kept || old.compared != now.compared {
			changes = append(changes, here.of(old.what, old.shown, now.shown))
		}
		if !kept {
			continue
		}
		if fast, slow := min(old.took, now.took), max(old.took, now.took); slow-fast >= notableGap && slow >= notableFactor*fast {
			changes = append(changes, here.of("time", old.took.Round(time.Millisecond).String(), now.took.Round(time.Millisecond).String()))
		}
		if old.parts != nil && now.parts != nil {
			changes = append(changes, differences(here, old.parts, now.parts)...)
		}
	}
	for _, now := range after {
		if _, known := olds[now.id]; !known {
			changes = append(changes, now.within(at).of(now.what, "", now.shown))
		}
	}
	return changes
}

// index numbers the facts that share an id, and maps each id to its fact.
func index(facts []fact) map[string]fact {
	byID, repeats := make(map[string]fact, len(facts)), map[string]int{}
	for i := range facts {
		f := &facts[i]
		repeats[f.id]++
		f.id = fmt.Sprint(repeats[f.id], " ", f.id)
		byID[f.id] = *f
	}
	return byID
}

func (f fact) within(at Change) Change {
	at.Step, at.Request = cmp.Or(f.step, at.Step), cmp.Or(f.request, at.Request)
	return at
}

func (c Change) of(what, before, after string) Change {
	c.What, c.Before, c.After = what, before, after
	return c
}
