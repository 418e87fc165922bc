package export

import (
	"cmp"
	"encoding/base64"
	"io"
	"math"
	"net"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/har"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
	"mcpwalk/ui/report"
)

// HAR writes an HTTP Archive 1.2 with every exchange and whole bodies.
func HAR(out io.Writer, w *chain.Walk) error {
	_, headline := report.Headline(w)
	log := har.Log{Version: "1.2", Creator: har.Creator{Name: "mcpwalk", Version: w.Version}, Entries: []har.Entry{}, Comment: headline}
	experiments := map[int][]trace.Experiment{}
	pastFault := math.MaxInt
	for _, a := range w.Attempts {
		for _, experiment := range a.Experiments {
			experiments[experiment.Trial] = append(experiments[experiment.Trial], experiment)
		}
		if a.WentOn && a.Halt != nil {
			pastFault = min(pastFault, a.ID)
		}
	}
	for _, x := range w.Exchanges {
		e := entry(x)
		e.Experiments, e.Workaround = experiments[x.ID], x.Attempt > pastFault
		if token := w.Attempt(x.Attempt).State.Token; token != nil && token.Exchange == x.ID {
			e.JWT = token.JWT
		}
		log.Entries = append(log.Entries, e)
	}
	return report.WriteJSON(out, har.File{Log: log})
}

func entry(x *chain.Exchange) har.Entry {
	r := x.Response
	head := func(headers parse.Fields, body string) har.Head {
		return har.Head{HTTPVersion: r.Proto, Headers: append(parse.Fields{}, headers...), Cookies: parse.Fields{}, HeadersSize: -1, BodySize: len(body)}
	}
	e := har.Entry{
		Started: x.At, Time: report.MS(r.Timing.Total), Timings: timings(r.Timing), Comment: string(x.Purpose), Step: x.Step, Proof: x.Proof,
		Request: har.Request{Method: x.Method, URL: x.URL, Head: head(x.Headers, x.Body), Query: append(parse.Fields{}, parse.Query(x.URL)...)},
		Response: har.Response{
			Status: r.Status, StatusText: r.Reason, Head: head(r.Headers, r.Body), RedirectURL: r.Headers.Get("Location"),
			Content: har.Content{Size: len(r.Body), MimeType: cmp.Or(r.Headers.Get("Content-Type"), "x-unknown"), Text: r.Body},
		},
	}
	if r.Binary != nil {
		content := &e.Response.Content
		content.Text, content.Encoding = base64.StdEncoding.EncodeToString(r.Binary), "base64"
		content.Size, e.Response.BodySize = len(r.Binary), len(r.Binary)
	}
	e.ServerIP, _, _ = net.SplitHostPort(r.Peer.Address) // without a connection there is none
	if x.Body != "" {
		e.Request.PostData = har.PostData{MimeType: x.Headers.Get("Content-Type"), Text: x.Body}
	}
	if r.Failure != nil {
		e.Response.Error = string(r.Failure.Kind) + ": " + r.Failure.Detail
	}
	return e
}

// timings add up to the total, as the format demands: what no phase accounts for counts as blocked.
func timings(t trace.Timing) har.Timings {
	rest := t.Total
	for _, phase := range t.Phases() {
		rest -= phase.Took
	}
	ms := har.Timings{Blocked: report.MS(max(rest, 0)), DNS: -1, Connect: -1, SSL: -1, Wait: report.MS(t.Wait), Receive: report.MS(t.Receive)}
	if !t.Reused {
		ms.DNS, ms.Connect = report.MS(t.DNS), report.MS(t.Connect+t.TLS)
	}
	if t.TLS > 0 {
		ms.SSL = report.MS(t.TLS)
	}
	return ms
}
