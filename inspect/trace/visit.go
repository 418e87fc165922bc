package trace

// Prospect says whether a host can connect.
type Prospect string

// Prospects. Unknown means that the sources conflict or are silent, or that too little was seen.
const (
	Works   Prospect = "works"
	Fails   Prospect = "fails"
	Unknown Prospect = "unknown"
)

// Visit is how one host's profile fared on the server.
type Visit struct {
	Host   string    `json:"host" mask:"never"`
	Result Prospect  `json:"result"`
	Why    string    `json:"why"`
	Stages []Stage   `json:"stages,omitempty"`
	Stop   *Obstacle `json:"stop,omitempty"`
}

// Stage is a step that a host has got to, with its evidence.
type Stage struct {
	Step     Step `json:"step"`
	Exchange int  `json:"exchange,omitempty"`
	Sent     bool `json:"sent,omitempty"` // as the host; otherwise the walk's own exchange stands in
}

// Obstacle is what stops a host, or may.
type Obstacle struct {
	Step     Step   `json:"step"`
	Cause    string `json:"cause"` // a sentence that names no host, so that hosts can share it
	Fix      string `json:"fix,omitempty"`
	Sees     string `json:"sees,omitempty"` // what the host's user is told, or the reply that it is made from
	Exchange int    `json:"exchange,omitempty"`
	Rule     string `json:"rule,omitempty" mask:"never"` // the rule that reports the same thing in the walk itself

	Refused   bool        `json:"refused,omitempty"`   // the server turned the host's request down, not the host the server's reply
	Inherited bool        `json:"inherited,omitempty"` // it is an error of the walk itself
	Unsure    bool        `json:"unsure,omitempty"`
	Cure      *Experiment `json:"cure,omitempty"`
}

// Tried is the last step that was really sent as the host. It is empty if none was.
func (v Visit) Tried() (last Step) {
	for _, stage := range v.Stages {
		if stage.Sent {
			last = stage.Step
		}
	}
	return last
}
