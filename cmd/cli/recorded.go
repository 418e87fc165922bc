package cli

import (
	"cmp"
	"fmt"
	"io"
	"slices"

	"mcpwalk/cmd/config"
	"mcpwalk/flow"
	"mcpwalk/flow/attended"
	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/hosts"
	"mcpwalk/inspect/redact"
	"mcpwalk/ui/tui"
)

// recordedProfile reads the profile of a recording's first client with an error, or else of its first.
func recordedProfile(path string) (*hosts.Profile, error) {
	r, err := (&app{}).readRecord(path)
	if err != nil {
		return nil, fmt.Errorf("--as: %w", err)
	}
	walks := chain.ReduceEach(r.Events)
	failed := slices.IndexFunc(walks, func(w *chain.Walk) bool { return w.Verdict() != nil })
	profile, err := hosts.FromRecording(walks[max(failed, 0)])
	if err != nil {
		return nil, fmt.Errorf("--as %s: %w", path, err)
	}
	return profile, nil
}

// repeatingRecorded has a check walk as mcpwalk, and then repeat a recorded client's requests, so that the two can be compared.
func repeatingRecorded(c flow.Config) flow.Config {
	if c.As != nil && c.As.Basis == hosts.Recorded {
		c.Recorded, c.As = c.As, nil
	}
	return c
}

// checkAs prepares the screen's check of a recorded client.
func (a *app) checkAs(recorded *chain.Walk) (tui.Walk, error) {
	c, err := a.configFor(config.Server{URL: cmp.Or(recorded.Upstream, recorded.URL)})
	if err != nil {
		return tui.Walk{}, err
	}
	c.Recorded, err = hosts.FromRecording(recorded)
	if err != nil {
		return tui.Walk{}, err
	}
	c.Hosts, c.Disposable = true, true
	log := &redact.Log{}
	return tui.Walk{Log: log, Walker: attended.New(c, log), Closer: io.NopCloser(nil)}, nil
}
