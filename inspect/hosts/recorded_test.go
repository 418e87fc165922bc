package hosts_test

import (
	"testing"

	"mcpwalk/inspect/hosts"
)

func TestRecordingGivesTheProfileOfItsClient(t *testing.T) {
	config := startDemo(t, "early-401")
	config.As, _ = hosts.Lookup("chatgpt")
	p, err := hosts.FromRecording(check(t, config))
	if err != nil {
		t.Fatal(err)
	}
	if p.Handshake.Agent != config.As.Handshake.Agent || p.Login.Callback() != config.As.Login.Callback() || p.Login.Params.Encode() != "ui_locales=en-US" {
		t.Errorf("the profile is %+v", p.Facts())
	}
}
