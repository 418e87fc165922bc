package trace

import "time"

// SurveyKind says which of the runs of many calls a survey is.
type SurveyKind string

// Kinds of survey.
const (
	ScenarioSurvey SurveyKind = "scenario"
	GridSurvey     SurveyKind = "grid"
	WatchSurvey    SurveyKind = "watch"
)

// Survey opens a run of many calls. The rows, cells, samples and marks that follow belong to it.
type Survey struct {
	Kind SurveyKind `json:"kind"`
	Name string     `json:"name"` // of the scenario, or of the tool

	// A grid has a row for each id and a column for each login.
	Key      string   `json:"key,omitempty"` // the argument that takes the id
	IDs      []string `json:"ids,omitempty"`
	Logins   []string `json:"logins,omitempty"`
	GivenIDs []string `json:"-" mask:"apart"` // masked as Verbatim is, and like it never saved
}

// Result is how one call of a survey ended.
type Result struct {
	At       time.Time     `json:"at"` // when it was sent
	Took     time.Duration `json:"took"`
	Outcome  Ending        `json:"outcome"`
	Status   int           `json:"status,omitempty"`
	Detail   string        `json:"detail,omitempty"`
	Attempt  int           `json:"attempt,omitempty"` // 0 if the call itself was not recorded
	Exchange int           `json:"exchange,omitempty"`
	Expires  time.Time     `json:"token_expires,omitzero"`
}

// Row is one call of a scenario.
type Row struct {
	Name  string `json:"name"`
	Login string `json:"login,omitempty"`
	Line  int    `json:"line"`
	Result
	Expected string `json:"expected"`
	Missed   bool   `json:"missed,omitempty"`
	Why      string `json:"why,omitempty"`   // of a miss that the outcome and the detail do not show
	Stale    bool   `json:"stale,omitempty"` // it should no longer work, but does with a token from before the change
}

// Sample is one call of a watch. It carries the totals so far, so the calls before it need no events.
type Sample struct {
	Result
	Changed   bool          `json:"changed,omitempty"`   // it is the first, or it ended otherwise than the one before
	Refreshed bool          `json:"refreshed,omitempty"` // it carried a new token
	Wait      time.Duration `json:"wait,omitempty"`      // until the next call, if that is longer than the interval
	Totals
}

// Totals count a watch's calls, and those of them that are Changed or Refreshed.
type Totals struct {
	Calls     int `json:"calls"`
	Changes   int `json:"changes"`
	Refreshes int `json:"refreshes,omitempty"`
}

// Mark says that the person has just revoked the access that is being watched.
type Mark struct{}

// Conclusion closes a survey. It is empty if the survey ran to its end.
type Conclusion struct {
	Stopped     string   `json:"stopped,omitempty"` // why it ended early
	Interrupted bool     `json:"interrupted,omitempty"`
	Verdict     *Finding `json:"verdict,omitempty"` // the root cause, if a step of the walk failed
	Skipped     []string `json:"skipped,omitempty"` // the calls of a scenario that were not made
}
