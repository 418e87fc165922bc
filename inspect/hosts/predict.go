// Package hosts predicts how Claude, Claude Code, ChatGPT, VS Code and Cursor
// would fare on the server that a walk saw. What a host does is data, each fact
// with its source; none of it was checked against a live host.
package hosts

import (
	"cmp"
	"slices"
	"strings"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/trace"
)

type Result string

// Results. Unknown means that the sources conflict or are silent, or that the walk saw too little.
const (
	Works   Result = "works"
	Fails   Result = "fails"
	Unknown Result = "unknown"
)

type Prediction struct {
	Host   string `json:"host"`
	Name   string `json:"name"`
	Result Result `json:"result"`
	Why    string `json:"why"`
	Source string `json:"source"` // a URL; for an error that stops every client, that finding's source
}

// situation is something about a server that hosts take differently.
type situation struct {
	title  string
	rules  []string             // the findings that it accounts for; it applies if one of them was found
	when   func(*evidence) bool // if set, must be true as well
	holds  func(*evidence) bool // if set, decides alone, whatever was found
	hosts  map[string]stance
	others stance // of the hosts not named; the zero stance means that they are not affected
}

// stance is what a host does in a situation.
type stance struct {
	result Result
	why    string
	source source // if zero, the host's guide, which is silent on the point
}

func works(why string, s source) stance   { return stance{Works, why, s} }
func fails(why string, s source) stance   { return stance{Fails, why, s} }
func unknown(why string, s source) stance { return stance{Unknown, why, s} }
func silent(on string) stance             { return stance{result: Unknown, why: "no source on " + on} }

func (s situation) applies(e *evidence) bool {
	if s.holds != nil {
		return s.holds(e)
	}
	return e.found(s.rules...) && (s.when == nil || s.when(e))
}

func (s situation) stanceOf(h host) stance {
	if own, named := s.hosts[h.id]; named {
		return own
	}
	return s.others
}

// Predict gives a prediction for each host, always in the same order.
func Predict(w *chain.Walk) (predictions []Prediction) {
	e := gather(w)
	for _, h := range allHosts() {
		e.host = h
		s := e.predict()
		predictions = append(predictions, Prediction{h.id, h.name, s.result, s.why, cmp.Or(s.source.url, h.guide.url)})
	}
	return predictions
}

func (e *evidence) predict() stance {
	var stances []stance
	var explained []string
	for _, s := range situations() {
		if s.applies(e) {
			stances, explained = append(stances, s.stanceOf(e.host)), append(explained, s.rules...)
		}
	}
	stances = append(stances, e.unexplained(explained)...)
	// Reach comes last, because a developer on localhost knows of it and needs to hear the rest.
	for _, s := range reach() {
		if s.applies(e) {
			stances = append(stances, s.stanceOf(e.host))
		}
	}
	first := func(result Result) stance {
		if i := slices.IndexFunc(stances, func(s stance) bool { return s.result == result }); i >= 0 {
			return stances[i]
		}
		return stance{}
	}
	return cmp.Or(first(Fails), first(Unknown), e.asFarAsSeen(first(Works)))
}

// unexplained turns each error that no situation accounts for into a stance, the verdict first.
func (e *evidence) unexplained(explained []string) (stances []stance) {
	findings := e.findings
	if verdict := e.Verdict(); verdict != nil {
		findings = append([]trace.Finding{*verdict}, findings...)
	}
	for _, f := range findings {
		from := source{url: f.Source}
		switch {
		case f.Severity != trace.Error || slices.Contains(explained, f.Rule):
		case strings.HasPrefix(f.Rule, "audit-"), f.Rule == "accepts-any-token", f.Step == trace.StepScenario: // a server that refuses too little stops no host
		case f.Rule == "bad-token-status":
			stances = append(stances, fails("logs in, but does not recover when its token expires", from))
		case f.Owner == trace.Settings:
			stances = append(stances, unknown("mcpwalk's own settings stopped the walk: "+f.Rule, from))
		case f.Ignored:
			stances = append(stances, unknown("may not go on past "+f.Rule, from))
		default:
			stances = append(stances, fails("meets the same fault: "+f.Rule, from))
		}
	}
	return stances
}

// asFarAsSeen words a good result by how much of the chain the walk saw. The remark may be zero.
func (e *evidence) asFarAsSeen(remark stance) stance {
	why := func(plain, limit string) string { return cmp.Or(remark.why, plain) + limit }
	switch {
	case e.tokenAccepted:
		return works(why("the login held, and nothing known stands in its way", ""), remark.source)
	case e.hasMetadata() && e.Login:
		return works(why("the metadata suits it", "; login not completed"), remark.source)
	case e.hasMetadata():
		return works(why("the metadata suits it", "; login not tried"), remark.source)
	case e.givenCredentials:
		return unknown("the walk used given credentials and saw no login", source{})
	case e.Tools != nil && e.Challenge == nil && e.Resource == nil:
		return works(why("the server asked for no login", ""), remark.source)
	}
	return unknown(why("the walk ended early", "; login not seen"), remark.source)
}
