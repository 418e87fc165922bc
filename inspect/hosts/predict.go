package hosts

import (
	"cmp"
	"net/netip"
	"slices"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

// Prediction is a host's row in a report.
type Prediction struct {
	Host    string         `json:"host"`
	Name    string         `json:"name"`
	Result  trace.Prospect `json:"result"`
	Why     string         `json:"why"`
	Source  string         `json:"source"`
	Profile Basis          `json:"profile"`
	Version string         `json:"version"`
	Tried   trace.Step     `json:"tried"`
	// OncePublic is set for a cloud host that cannot reach the address: it is the result if that were public.
	OncePublic trace.Prospect `json:"once_public,omitempty"`
	// FailsLater names the rule of an error that a host which connects will meet when its token expires.
	FailsLater string `json:"fails_later,omitempty"`

	Visit trace.Visit `json:"-"`
}

// Outlook is the result, with a private address left aside.
func (p Prediction) Outlook() trace.Prospect { return cmp.Or(p.OncePublic, p.Result) }

// Holds reports whether the host connects and stays connected, with a private address left aside.
func (p Prediction) Holds() bool { return p.Outlook() == trace.Works && p.FailsLater == "" }

// Predict gives a row for each host. Where the walk has not sent a host's requests, its profile reads the walk's own replies.
func Predict(w *chain.Walk) (predictions []Prediction) {
	var visits []trace.Visit
	if a := w.Latest(trace.StepHosts); a != nil {
		visits = a.Visits
	}
	seen, reach := Observe(w), reachOf(w)
	for _, p := range All() {
		var visit trace.Visit
		if i := slices.IndexFunc(visits, func(v trace.Visit) bool { return v.Host == p.ID }); i >= 0 {
			visit = visits[i]
		} else {
			visit = (&Visitor{Profile: p, Seen: seen}).Run()
		}
		if p.ID == w.As {
			visit = walkedAs(visit, seen)
		}
		row := reach.limit(p, Prediction{
			Host: p.ID, Name: p.Name, Result: visit.Result, Why: visit.Why, Source: p.Sources[0],
			Profile: p.Basis, Version: p.Version, Tried: visit.Tried(), Visit: visit,
		})
		predictions = append(predictions, withLaterFault(row, seen))
	}
	return predictions
}

func withLaterFault(row Prediction, seen *Seen) Prediction {
	i := slices.IndexFunc(seen.Errors, func(f trace.Finding) bool { return showsLater(f) && !f.Ignored })
	if i >= 0 && row.Outlook() == trace.Works {
		row.FailsLater = seen.Errors[i].Rule
		row.Why = "connects, but meets the same fault when its token expires: " + row.FailsLater
	}
	return row
}

// stopRule ends a walk that is made as one host.
const stopRule = "host-stops"

// walkedAs completes the visit of the host that the whole walk was made as.
func walkedAs(visit trace.Visit, seen *Seen) trace.Visit {
	for i := range visit.Stages {
		visit.Stages[i].Sent = true
	}
	if i := slices.IndexFunc(seen.Errors, func(f trace.Finding) bool { return f.Rule == stopRule }); i >= 0 && visit.Result != trace.Fails {
		f := seen.Errors[i]
		visit.Result, visit.Why = trace.Fails, Clause(f.Cause)
		visit.Stop = &trace.Obstacle{Step: f.Step, Cause: f.Cause, Fix: f.Fix, Exchange: f.Exchange}
	}
	return visit
}

// reach is what the endpoint's addresses mean for a host that dials from a cloud.
type reach struct{ private, lacksPublicIPv4 bool }

func reachOf(w *chain.Walk) reach {
	host := parse.URL(w.URL).Hostname()
	names := []string{host}
	for _, x := range w.Exchanges {
		if x.Purpose == trace.ForMCP && !x.Response.Peer.Proxied {
			names = chain.Union(names, x.Response.Peer.Resolved)
		}
	}
	var known, public, publicIPv4 int
	for _, name := range names {
		address, err := netip.ParseAddr(name)
		if err != nil {
			continue
		}
		known++
		if parse.Public(address) {
			public++
		}
		if parse.Public(address) && address.Unmap().Is4() {
			publicIPv4++
		}
	}
	return reach{private: parse.Loopback(host) || known > 0 && public == 0, lacksPublicIPv4: known > 0 && (public < known || publicIPv4 == 0)}
}

func (r reach) limit(p *Profile, row Prediction) Prediction {
	switch {
	case !p.Cloud:
	case r.private:
		row.OncePublic, row.Result = row.Result, trace.Fails
		if row.OncePublic == trace.Works {
			row.Why = "would work once public: it dials from its cloud, which cannot reach this address"
		}
	case r.lacksPublicIPv4 && row.Result != trace.Fails:
		row.Result, row.Why = trace.Unknown, Clause(NoPublicIPv4.Cause)
		if slices.Contains(p.Refuses, NoPublicIPv4) {
			row.Result = trace.Fails
		}
	}
	return row
}
