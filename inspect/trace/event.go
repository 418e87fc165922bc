// Package trace is the record of a walk: its events, the append-only log that holds them, and their file format.
package trace

import (
	"time"

	"mcpwalk/inspect/parse"
)

// Event is one entry of the log. Exactly one of its pointers is set.
type Event struct {
	At      time.Time `json:"at"`
	Attempt int       `json:"attempt,omitempty"`
	Login   string    `json:"login,omitempty"` // whose event it is, if it belongs to no attempt and a run has several logins

	Start    *Start    `json:"start,omitempty"`
	Plan     *Plan     `json:"plan,omitempty"`
	Began    *Began    `json:"began,omitempty"`
	Request  *Request  `json:"request,omitempty"`
	Response *Response `json:"response,omitempty"`
	Message  *Message  `json:"message,omitempty"`
	Facts    *Facts    `json:"facts,omitempty"`
	Note     *Note     `json:"note,omitempty"`
	Question *Question `json:"question,omitempty"`
	Answered *Answered `json:"answered,omitempty"`
	Halt     *Halt     `json:"halt,omitempty"`
	Finding  *Finding  `json:"finding,omitempty"`
	Ended    *Ended    `json:"ended,omitempty"`
	Ignored  *Ignored  `json:"ignored,omitempty"`

	Experiment *Experiment `json:"experiment,omitempty"`
	Visit      *Visit      `json:"visit,omitempty"`
	WentOn     *WentOn     `json:"went_on,omitempty"`

	Survey     *Survey     `json:"survey,omitempty"`
	Row        *Row        `json:"row,omitempty"`
	Cell       *Result     `json:"cell,omitempty"` // the next one, row by row
	Sample     *Sample     `json:"sample,omitempty"`
	Mark       *Mark       `json:"mark,omitempty"`
	Conclusion *Conclusion `json:"conclusion,omitempty"`
}

// Start opens a walk.
type Start struct {
	URL      string   `json:"url"`
	Version  string   `json:"version,omitempty"`            // of mcpwalk
	Protocol string   `json:"protocol,omitempty"`           // the only MCP version to try
	Login    bool     `json:"login,omitempty"`              // the walk may register and authorize
	Machine  bool     `json:"machine,omitempty"`            // the grant needs no browser
	Grant    Grant    `json:"grant,omitempty"`              // which one that is
	Flags    []string `json:"flags,omitempty" mask:"known"` // that bear on the walk, each as --name or --name=value; a $MCPWALK_… at the end stands for a secret
	As       string   `json:"as,omitempty"`                 // the host that the walk is made as
	Foreign  bool     `json:"foreign,omitempty"`            // another client's traffic, read from a HAR or recorded

	Recorded bool   `json:"recorded,omitempty"` // it went through mcpwalk record
	Upstream string `json:"upstream,omitempty"` // the server behind URL, if that was a listener that ends with the recording
	Host     string `json:"host,omitempty"`     // the id of the recorded host, if it was recognised
	Agent    string `json:"agent,omitempty"`    // what the recorded client calls itself
}

// Plan is what the flow will do next.
type Plan struct {
	Steps   []Step `json:"steps,omitempty"`
	Why     string `json:"why,omitempty"`     // the reason for the first step, if it is a repeat
	Preview []Note `json:"preview,omitempty"` // what the first step will send
}

// Began opens an attempt at a step.
type Began struct {
	Step   Step   `json:"step"`
	Why    string `json:"why,omitempty"`   // such as "step-up" or "retry"
	Login  string `json:"login,omitempty"` // the login's name, where a run has several
	Edited bool   `json:"edited,omitempty"`
	Own    bool   `json:"own,omitempty"` // a call that mcpwalk makes of its own accord
}

// Reasons for an attempt that the person asked for, after which earlier findings may be out of date.
const (
	WhyRetry    = "retry"
	WhyNewLogin = "new login"
)

// WhySameTask is the reason for a call's attempt that sends no call, but goes on following the task of the one before.
const WhySameTask = "same task"

// WhyAudit is the reason for an authorization whose code an audit spends. It starts no new login.
const WhyAudit = "audit"

// Ended closes an attempt.
type Ended struct {
	Outcome Outcome `json:"outcome"`
	Summary string  `json:"summary,omitempty"`

	Verbatim *Verbatim `json:"-"`
}

// Verbatim is the data of an attempt as the user and the server gave it. Only long credentials of the login are masked.
// It exists where the record's masks have changed that data, and it is never saved or exported.
type Verbatim struct {
	Request  parse.Message
	Reply    parse.Message
	Ending   Ending   // empty if the reply is no result and no JSON-RPC error
	Tools    []string // the entries of the tool list
	Entries  []string // those of a list of resources, templates or prompts
	Withheld bool     // the server's data held a credential
}

// Note is a value that the flow chose, and where it came from.
type Note struct {
	Name  string `json:"name"`
	Value string `json:"value"`
	From  string `json:"from,omitempty"`
}

// Message is a JSON-RPC message that arrived on a stream: a notification, a
// request from the server, or a response that came on another exchange than its request.
type Message struct {
	Exchange int    `json:"exchange"` // the request that it belongs to
	JSON     string `json:"json" mask:"apart"`
}

// QuestionKind says what the flow is waiting for.
type QuestionKind string

// Kinds of question, each with the answer that it takes.
const (
	AskBrowser  QuestionKind = "browser"   // a callback URL, or AnswerApprove; the callback itself ends the wait
	AskIssuer   QuestionKind = "issuer"    // one of Choices
	AskConfirm  QuestionKind = "confirm"   // AnswerYes, or anything else
	AskClientID QuestionKind = "client-id" // an id, then optionally a space and a secret
	AskInput    QuestionKind = "input"     // a JSON object that fits Schema, AnswerDecline or AnswerCancel
	AskVisit    QuestionKind = "visit"     // AnswerYes to have the URL opened, AnswerAccept to go there unaided, AnswerDecline or AnswerCancel
	AskVisited  QuestionKind = "visited"   // AnswerYes to go on, or anything else
)

// Answers with a fixed meaning.
const (
	AnswerApprove = "approve" // walk the consent page without a browser, submitting its form as it stands
	AnswerYes     = "yes"
	AnswerAccept  = "accept"
	AnswerDecline = "decline"
	AnswerCancel  = "cancel"
)

// Question is put to the person. The flow waits, and the wait is not counted as the network's.
type Question struct {
	Kind    QuestionKind `json:"kind"`
	Prompt  string       `json:"prompt"`
	URL     string       `json:"url,omitempty"` // to open, or to register
	Choices []string     `json:"choices,omitempty"`
	Schema  string       `json:"schema,omitempty"`
}

// Answered ends the wait for a Question.
type Answered struct{}

// Ignored says that the user chose to go on in spite of a rule.
type Ignored struct {
	Rule string `json:"rule" mask:"never"`
}

// Edit is the user's change to the main request of an attempt. An empty value removes its name.
type Edit struct {
	Headers parse.Fields
	Params  parse.Fields // of the form, the JSON body (values that are JSON count as such) or else the query
	NoToken bool
}
