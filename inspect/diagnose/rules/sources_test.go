package rules_test

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"mcpwalk/flow/wire"
	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/har"
	"mcpwalk/inspect/observe"
	"mcpwalk/inspect/trace"
	"mcpwalk/ui/export"
)

// checkSources wants the same verdict from the live walk, from its saved trace and from its HAR.
// A HAR lacks mcpwalk's settings and limits, so outside the demo it need only agree that a healthy walk is healthy.
func (c row) checkSources(r *rig) {
	live := verdictOf(r.walk)
	if saved := verdictOf(throughTrace(r.t, &r.log.Log)); saved != live {
		r.t.Errorf("the trace's verdict is %q, but the walk's was %q", saved, live)
	}
	if r.walk.Recorded { // A HAR does not say that it has all of a client's requests, which the rules on the client rely on.
		return
	}
	archived := verdictOf(throughHAR(r.t, r.walk))
	mustAgree := c.twist != "" || c.archived || live == ""
	if archived != live && mustAgree {
		r.t.Errorf("the HAR's verdict is %q, but the walk's was %q", archived, live)
	}
}

func verdictOf(walk *chain.Walk) string {
	if v := walk.Verdict(); v != nil {
		return string(v.Step) + " " + v.Rule
	}
	return ""
}

func throughTrace(t *testing.T, log *trace.Log) *chain.Walk {
	path := filepath.Join(t.TempDir(), "walk.jsonl")
	file, err := trace.Save(log, path, false)
	if err != nil || file.Close() != nil {
		t.Fatal("the trace was not saved: ", err)
	}
	content, _ := os.ReadFile(path)
	events, damage, err := trace.Load(bytes.NewReader(content))
	if err != nil || damage != "" {
		t.Fatal(damage, err)
	}
	return chain.Reduce(events)
}

func throughHAR(t *testing.T, walk *chain.Walk) *chain.Walk {
	var archive bytes.Buffer
	if err := export.HAR(&archive, walk); err != nil {
		t.Fatal(err)
	}
	traffic, damage, err := har.Decode(&archive)
	if err != nil || damage != "" {
		t.Fatal(damage, err)
	}
	events, _ := observe.Replay(traffic, wire.DecideFor) // With no chain in it, there is no verdict.
	return chain.Reduce(events)
}
