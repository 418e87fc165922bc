package hosts_test

import (
	"testing"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/hosts"
	"mcpwalk/inspect/trace"
)

func TestRecordingGivesTheProfileOfItsClient(t *testing.T) {
	config := startDemo(t, "early-401")
	config.As, _ = hosts.Lookup("chatgpt")
	walk := check(t, config)
	walk.Foreign = true // A walk as a host stands in for a recording of it.
	p, err := hosts.FromRecording(walk)
	if err != nil {
		t.Fatal(err)
	}
	if p.Handshake.Agent != config.As.Handshake.Agent || p.Login.Callback() != config.As.Login.Callback() || p.Login.Params.Get("ui_locales") != "en-US" || p.Login.Params.Has("client_id") {
		t.Errorf("the profile is %+v", p.Facts())
	}
}

func TestProfileDoesNotAskForTheRecordedClientID(t *testing.T) {
	walk := &chain.Walk{}
	walk.Foreign = true
	walk.Exchanges = []*chain.Exchange{{Purpose: trace.ForRegister, Body: `{"client_id":"theirs","scope":"read"}`}}
	p, err := hosts.FromRecording(walk)
	if err != nil {
		t.Fatal(err)
	}
	if got := p.Login.Members.Encode(); got != "scope=read" {
		t.Errorf("it registers with %s", got)
	}
}
