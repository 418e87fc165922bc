package diagnose_test

import (
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/diagnose"
	"mcpwalk/inspect/diagnose/rules"
	"mcpwalk/inspect/diagnose/vendors"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/redact"
	"mcpwalk/inspect/trace"
)

// attempt is the evidence of one request, which has a token, and its reply.
func attempt(step trace.Step, halted bool, status int, body string) *diagnose.Evidence {
	const url = "https://mcp.test/mcp"
	request := trace.Request{
		Purpose: trace.ForMCP, Method: "POST", URL: url, Headers: parse.Pairs("Authorization", "Bearer opaque"),
		Body: `{"jsonrpc":"2.0","id":1,"method":"initialize"}`,
	}
	if step == trace.StepToken {
		request.Purpose, request.Body = trace.ForToken, "grant_type=authorization_code"
	}
	record := chain.NewRecorder(new(redact.Log))
	record.Append(trace.Event{Start: &trace.Start{URL: url}})
	span := record.Begin(trace.Began{Step: step})
	span.Response(trace.Response{ID: span.Request(request), Status: status, Body: body})
	if halted {
		span.Append(trace.Event{Halt: &trace.Halt{Kind: trace.HaltReply}})
	}
	var e *diagnose.Evidence
	record.Read(func(w *chain.Walk) { e = diagnose.Gather(w, w.Attempt(span.ID)) })
	return e
}

func idsOf(findings []trace.Finding) string {
	var ids []string
	for _, f := range findings {
		ids = append(ids, f.Rule)
	}
	return strings.Join(ids, " ")
}

func TestRelationsDecideWhatIsReported(t *testing.T) {
	type rule = diagnose.Rule
	never := []diagnose.Fact{func(*diagnose.Evidence) bool { return false }}
	for _, c := range []struct {
		name                   string
		rules                  []rule
		halted, rivals, passed string
	}{
		{"unrelated errors are rivals", []rule{{ID: "b"}, {ID: "a"}}, "a", "b", "a b"},
		{"an explained rule is dropped", []rule{{ID: "a"}, {ID: "b", Explains: []string{"a"}}}, "b", "", "b"},
		{"only a match explains", []rule{{ID: "a"}, {ID: "b", Explains: []string{"a"}, Needs: never}}, "a", "", "a"},
		{"a deeper layer explains a halt", []rule{{ID: "a"}, {ID: "b", Layer: diagnose.Transport}}, "b", "", "b a"},
		{"a fallback yields to its own layer", []rule{{ID: "a", Fallback: true}, {ID: "b"}}, "b", "", "b a"},
		{"a fallback explains the layer above", []rule{{ID: "a"}, {ID: "b", Layer: diagnose.Framing, Fallback: true}}, "b", "", "b a"},
		{"warnings stay, after the errors", []rule{{ID: "a", Severity: trace.Warning}, {ID: "b", Layer: diagnose.Transport}}, "b a", "", "b a"},
		{"a warning explains no halt", []rule{{ID: "a", Severity: trace.Warning, Layer: diagnose.Transport}, {ID: "b"}}, "b a", "", "b a"},
		{
			"rank passes through a rule that does not match",
			[]rule{{ID: "a"}, {ID: "b", Outranks: []string{"a"}, Needs: never}, {ID: "c", Outranks: []string{"b"}}}, "c", "a", "c a",
		},
	} {
		engine := diagnose.New(diagnose.Family(rule{}, c.rules))
		halted := engine.Diagnose(attempt(trace.StepConnect, true, 400, ""))
		passed := engine.Diagnose(attempt(trace.StepConnect, false, 200, ""))
		got := []string{idsOf(halted.Findings), idsOf(halted.Rivals), idsOf(passed.Findings), idsOf(passed.Rivals)}
		if want := []string{c.halted, c.rivals, c.passed, ""}; !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", c.name, got, want)
		}
	}
}

func TestARealHaltKeepsItsRivals(t *testing.T) {
	e := attempt(trace.StepToken, true, 400, `{"error":"invalid_grant","error_description":"redirect_uri differs, or the code has expired"}`)
	d := diagnose.New(rules.All()).Diagnose(e)
	if idsOf(d.Findings) != "redirect-uri-mismatch" || idsOf(d.Rivals) != "code-rejected" || d.Findings[0].Basis != trace.Suspected {
		t.Errorf("%+v", d)
	}
}

func TestTheOrderOfRulesHasNoBearing(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	phrases := strings.Split("invalid_grant,invalid_client,invalid_scope,redirect_uri,pkce,secret,audience,issuer,expired,no token,session,captcha,invalid host,protocol version", ",")
	var attempts []*diagnose.Evidence
	for _, step := range trace.ChainSteps {
		for _, status := range []int{200, 400, 401, 403, 404, 429, 503} {
			for range 8 {
				said := phrases[random.IntN(len(phrases))] + " " + phrases[random.IntN(len(phrases))]
				attempts = append(attempts, attempt(step, true, status, said), attempt(step, false, status, said))
			}
		}
	}
	ordered, contested := diagnose.New(rules.All()), 0
	for range 10 {
		shuffled := slices.Clone(rules.All())
		random.Shuffle(len(shuffled), reflect.Swapper(shuffled))
		engine := diagnose.New(shuffled)
		for _, e := range attempts {
			want := ordered.Diagnose(e)
			contested += len(want.Rivals)
			if got := engine.Diagnose(e); !reflect.DeepEqual(got, want) {
				t.Fatalf("%s, %s: got %+v, want %+v", e.Step, e.Answer, got, want)
			}
		}
	}
	if contested == 0 {
		t.Error("no attempt had rivals, so no order was tested")
	}
}

func TestRelationsNameRealRulesAndHaveNoCycle(t *testing.T) {
	var follow func(path []string, rule diagnose.Rule)
	follow = func(path []string, rule diagnose.Rule) {
		path = append(slices.Clone(path), rule.ID)
		for _, id := range slices.Concat(rule.Explains, rule.Outranks) {
			other, known := rules.Lookup(id)
			deeper := other.Layer > rule.Layer || other.Layer == rule.Layer && rule.Fallback && !other.Fallback
			switch {
			case !known:
				t.Fatalf("%s names %s, which is no rule", rule.ID, id)
			case slices.Contains(path, id):
				t.Fatalf("a cycle leads through %v back to %s", path, id)
			case deeper:
				t.Fatalf("%s claims to come before %s, which lies deeper", rule.ID, id)
			}
			follow(path, other)
		}
	}
	for _, rule := range rules.All() {
		follow(nil, rule)
	}
}

func TestAFixHasAPlaceForItsHints(t *testing.T) {
	for _, rule := range rules.All() {
		if strings.Contains(rule.Fix, "{hints}") != (len(rule.Hints) > 0) {
			t.Errorf("%s: %q has the hints %v", rule.ID, rule.Fix, rule.Hints)
		}
	}
}

func TestBlanksAreFilledOnlyInTheRulesOwnWords(t *testing.T) {
	e := attempt(trace.StepConnect, false, 418, "<center>nginx</center>")
	rule := diagnose.Rule{Cause: "{url} answers {status}.", Fix: "Mend it {hints}.", Hints: vendors.Hints{"Apache": "so", "nginx": "thus"}}
	if f := rule.Finding(e, diagnose.Match{}); f.Cause != "https://mcp.test/mcp answers 418." || f.Fix != "Mend it (nginx: thus)." {
		t.Errorf("%+v", f)
	}
	if f := rule.Finding(e, diagnose.Match{Cause: "It says {url}", Fix: "Use {hints}"}); f.Cause != "It says {url}" || f.Fix != "Use" {
		t.Errorf("%+v", f)
	}
}
