package har

import (
	"time"

	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

// File is an HTTP Archive, version 1.2. Sizes and times that are not known are -1.
type File struct {
	Log Log `json:"log"`
}

type Log struct {
	Version string  `json:"version"`
	Creator Creator `json:"creator"`
	Entries []Entry `json:"entries"`
	Comment string  `json:"comment,omitempty"`
}

type Creator struct {
	Name    string `json:"name"`
	Version string `json:"version"`
}

type Entry struct {
	Started  time.Time `json:"startedDateTime"`
	Time     float64   `json:"time"`
	Request  Request   `json:"request"`
	Response Response  `json:"response"`
	Cache    struct{}  `json:"cache"`
	Timings  Timings   `json:"timings"`
	ServerIP string    `json:"serverIPAddress,omitempty"`
	Comment  string    `json:"comment,omitempty"`

	// These are mcpwalk's additions.
	Step        trace.Step         `json:"_step,omitempty"`
	Experiments []trace.Experiment `json:"_experiments,omitempty"` // of which this is the trial
	Workaround  bool               `json:"_workaround,omitempty"`  // sent after check had gone past a fault
	Proof       *trace.Proof       `json:"_dpop,omitempty"`        // what the request's masked proof said
	JWT         *parse.JWT         `json:"_jwt,omitempty"`         // what the granted token said, which its mask no longer shows
}

// Head is what requests and responses have in common.
type Head struct {
	HTTPVersion string       `json:"httpVersion"`
	Headers     parse.Fields `json:"headers"`
	Cookies     parse.Fields `json:"cookies"`
	HeadersSize int          `json:"headersSize"`
	BodySize    int          `json:"bodySize"`
}

type Request struct {
	Method string `json:"method"`
	URL    string `json:"url"`
	Head
	Query    parse.Fields `json:"queryString"`
	PostData PostData     `json:"postData,omitzero"`
}

type PostData struct {
	MimeType string `json:"mimeType"`
	Text     string `json:"text"`
}

// Response is what came back. Its status is 0 if nothing did.
type Response struct {
	Status     int    `json:"status"`
	StatusText string `json:"statusText"`
	Head
	Content     Content `json:"content"`
	RedirectURL string  `json:"redirectURL"`
	Error       string  `json:"_error,omitempty"` // as Chromium writes it
}

type Content struct {
	Size     int    `json:"size"`
	MimeType string `json:"mimeType"`
	Text     string `json:"text"`
	Encoding string `json:"encoding,omitempty"`
}

// Timings are in milliseconds. Connect includes SSL.
type Timings struct {
	Blocked float64 `json:"blocked"`
	DNS     float64 `json:"dns"`
	Connect float64 `json:"connect"`
	SSL     float64 `json:"ssl"`
	Send    float64 `json:"send"`
	Wait    float64 `json:"wait"`
	Receive float64 `json:"receive"`
}
