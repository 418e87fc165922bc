package chain

import (
	"slices"

	"mcpwalk/inspect/trace"
)

// Sieve picks one client's events out of a recording of several, so that they fold into a walk of their own.
type Sieve struct {
	Login  string   // the one to keep; if empty, the first to make an attempt
	Logins []string // all that have made one so far

	attempts map[int]bool // of the login that is kept
}

// Keeps takes each event in turn.
func (s *Sieve) Keeps(e trace.Event) bool {
	if e.Began != nil {
		s.begin(e.Attempt, e.Began.Login)
	}
	if e.Attempt != 0 {
		return s.attempts[e.Attempt]
	}
	return e.Login == "" || s.Login == "" || e.Login == s.Login
}

func (s *Sieve) begin(attempt int, login string) {
	if !slices.Contains(s.Logins, login) {
		s.Logins = append(s.Logins, login)
	}
	if s.attempts == nil {
		s.attempts = map[int]bool{}
	}
	if s.Login == "" {
		s.Login = login
	}
	s.attempts[attempt] = login == s.Login
}

// ReduceEach folds a recording into a walk for each client. There is always at least one.
func ReduceEach(events []trace.Event) (walks []*Walk) {
	first := &Sieve{}
	walks = append(walks, first.reduce(events))
	for _, login := range first.Logins[min(1, len(first.Logins)):] {
		walks = append(walks, (&Sieve{Login: login}).reduce(events))
	}
	return walks
}

func (s *Sieve) reduce(events []trace.Event) *Walk {
	w := &Walk{}
	for _, e := range events {
		if s.Keeps(e) {
			w.Apply(e)
		}
	}
	return w.AsRecord()
}
