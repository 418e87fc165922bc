package observe_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"mcpwalk/flow/wire"
	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/har"
	"mcpwalk/inspect/hosts"
	"mcpwalk/inspect/observe"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/redact"
)

// FuzzRecording plays the exchanges of a login in any order, from two networks, each with one part replaced by a text.
// A move is three bytes: the exchange, the part, and how it passes. Every client that comes of it must give a profile.
func FuzzRecording(f *testing.F) {
	entries := append(healthy(),
		entry("POST "+issuer+"/register", `{"client_name":"Codex","redirect_uris":["`+callback+`"]}`, 201, `{"client_id":"app"}`),
		entry("POST "+issuer+"/token", "grant_type=refresh_token&client_id=app&refresh_token=SECRETrefresh", 400, `{"error":"invalid_grant"}`),
		entry("GET "+endpoint, "", 200, "", "Accept: text/event-stream", "<Content-Type: text/event-stream"),
		entry("POST "+endpoint, `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"capabilities":{}}}`, 200, `{"jsonrpc":"2.0","id":1,"result":{}}`, "<Mcp-Session-Id: s"),
		entry("DELETE "+endpoint, "", 404, "", "Mcp-Session-Id: s"),
	)
	traffic, _, err := har.Decode(strings.NewReader(archive(entries)))
	if err != nil {
		f.Fatal(err)
	}
	for manner := range byte(8) {
		var moves []byte
		for i := range byte(len(traffic)) {
			moves = append(moves, i, 0, manner)
		}
		f.Add(moves, `{"jsonrpc":"2.0","id":2,"error":{"code":-32001,"message":"expired"}}`, manner%2 == 0)
	}
	f.Fuzz(func(t *testing.T, moves []byte, text string, listening bool) {
		var log redact.Log
		recording := observe.NewRecording(endpoint, &log, wire.DecideFor, listening)
		references := observe.NewReferences(endpoint)
		now := time.Now()
		for i, move := range slices.Collect(slices.Chunk(moves[:min(len(moves)/3, 40)*3], 3)) {
			x := withPart(*traffic[int(move[0])%len(traffic)], move[1], text)
			x.At = now
			references.Follow(x)
			pass(recording, observe.Passage{Exchange: x, Flight: int64(i)}, move[2], text)
			now = now.Add(time.Duration(move[2]/8) * time.Second)
			recording.Tick(now)
		}
		recording.Close(observe.Ending{})
		for _, walk := range chain.ReduceEach(log.Events()) {
			if len(walk.Exchanges) == 0 {
				continue
			}
			profile, err := hosts.FromRecording(walk)
			if err != nil {
				t.Fatal(err)
			}
			(&hosts.Visitor{Profile: profile, Seen: hosts.Observe(walk)}).Run()
			if len(profile.Facts()) == 0 {
				t.Error("the profile says nothing")
			}
		}
	})
}

func withPart(x chain.Exchange, part byte, text string) *chain.Exchange {
	x.Headers = slices.Clone(x.Headers)
	x.Response.Headers = slices.Clone(x.Response.Headers)
	switch part % 12 {
	case 1:
		x.Body = text
	case 2:
		x.Response.Body = text
	case 3:
		x.URL += text
	case 4:
		x.Headers = x.Headers.With(parse.Field{Name: "Authorization", Value: text})
	case 5:
		x.Headers = x.Headers.With(parse.Field{Name: "User-Agent", Value: text})
	case 6:
		x.Response.Headers = x.Response.Headers.With(parse.Pairs("WWW-Authenticate", text, "Location", text)...)
	case 7:
		statuses := []int{200, 202, 302, 307, 400, 401, 403, 404, 405, 429, 500, 502}
		x.Response.Status = statuses[int(part/12)%len(statuses)]
	}
	return &x
}

// pass hands an exchange over as a proxy may: at once, after a wait, as a stream that stands, or never.
func pass(recording *observe.Recording, p observe.Passage, manner byte, message string) {
	p.Network = []string{"192.0.2.0", "198.51.100.0"}[manner/4%2]
	switch manner % 4 {
	case 0:
		recording.See(p)
	case 1, 2:
		waiting := p
		waiting.Exchange = &chain.Exchange{Request: p.Request, At: p.At}
		recording.Await(waiting)
		recording.Hear(p.Flight, p.At, message)
		if manner%4 == 1 {
			recording.See(p)
		}
	case 3:
		p.Standing = p.Response.IsStream()
		recording.See(p)
		recording.Hear(p.Flight, p.At, message)
		recording.Forget(p.Flight)
	}
}
