package compare

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/pretty"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

func (r reader) walk(w *chain.Walk) []fact {
	verdict := "no error"
	if f := w.Verdict(); f != nil {
		verdict = f.Rule
	}
	facts := []fact{r.value("verdict", verdict), r.value("endpoint", w.URL)}
	for _, a := range w.Attempts {
		facts = append(facts, r.attempt(a, a.Login+" "+string(a.Step)))
	}
	return facts
}

func (r reader) value(what, shown string) fact {
	return fact{id: what, what: what, shown: cmp.Or(shown, `""`), compared: r.normalise(shown)}
}

func (r reader) attempt(a *chain.Attempt, id string) fact {
	f := r.value("outcome", cmp.Or(string(a.Outcome), "unfinished"))
	f.id, f.step, f.took, f.parts = id, a.Step, a.Elapsed, []fact{}
	for _, found := range a.Findings { // a cause may quote times and ids, so the rule stands for it
		part := r.value("finding "+found.Rule, string(found.Severity)+": "+found.Cause)
		part.compared = string(found.Severity)
		f.parts = append(f.parts, part)
	}
	var asides []fact
	for _, x := range a.Exchanges {
		switch {
		case x.Purpose == trace.ForCallback: // these are the browser's habits; what it brought is read below
		case x.Purpose.IsTrial(): // what the experiments showed is in the findings
		case x.Purpose.Aside():
			asides = append(asides, r.exchange(x))
		default:
			f.parts = append(f.parts, r.exchange(x))
		}
	}
	slices.SortStableFunc(asides, func(a, b fact) int { return cmp.Or(cmp.Compare(a.id, b.id), cmp.Compare(a.compared, b.compared)) })
	f.parts = append(append(f.parts, asides...), r.learned(a)...)
	return f
}

// learned lists what the attempt added to the chain, where no one exchange shows it.
func (r reader) learned(a *chain.Attempt) []fact {
	c := a.State
	switch {
	case a.Step == trace.StepAuthorize && c.Authorization != nil:
		return []fact{
			group("request", r.fields("authorization parameter ", parse.Query(c.Authorization.URL))),
			group("callback", r.fields("callback parameter ", c.Callback.Params())),
		}
	case (a.Step == trace.StepToken || a.Step == trace.StepRefresh) && c.Token != nil && c.Token.JWT != nil:
		return []fact{r.members("claim ", c.Token.JWT.Claims)}
	case a.Step == trace.StepTools && c.Tools != nil:
		tools := []fact{}
		for _, tool := range c.Tools.List {
			f := r.value("tool "+tool.Name, "listed")
			f.parts = r.paths("tool "+tool.Name+": ", gjson.Parse(tool.JSON), 0)
			tools = append(tools, f)
		}
		return []fact{{id: "tools", what: "tools", shown: "listed", parts: tools}}
	}
	return nil
}

func group(id string, parts []fact) fact {
	return fact{id: id, what: id, shown: "present", parts: parts}
}

func (r reader) exchange(x *chain.Exchange) fact {
	response, status := x.Response, strconv.Itoa(x.Response.Status)
	if response.Failure != nil {
		status = strings.TrimPrefix(status+" "+string(response.Failure.Kind), "0 ")
	}
	f := r.value("status", status)
	f.request = strings.TrimSpace(x.Method + " " + cmp.Or(parse.URL(x.URL).EscapedPath(), "/") + " " + x.RPC.Method)
	place := parse.Address(x.URL)
	f.id = string(x.Purpose) + x.Method + withoutIDs(r.normalise(place)) + x.RPC.Method
	if x.Purpose.Aside() {
		f.request += " (" + string(x.Purpose) + ")"
		f.id += x.Headers.Get("User-Agent") + x.Headers.Get("Access-Control-Request-Method")
	}
	if response.Status == 0 {
		return f
	}
	f.parts = append(r.headers("request header ", x.Headers), r.headers("header ", response.Headers)...)
	if strings.Contains(x.Headers.Get("Content-Type"), "x-www-form-urlencoded") && x.Purpose != trace.ForBrowser {
		f.parts = append(f.parts, r.fields("parameter ", parse.Form(x.Body))...)
	}
	switch {
	case x.Call != nil:
		f.parts = append(f.parts, r.call(x.Call)...)
	case x.Purpose == trace.ForResource, x.Purpose == trace.ForServer, x.Purpose == trace.ForRegister, x.Purpose == trace.ForToken:
		reply, _ := chain.OAuthReply(response)
		f.parts = append(f.parts, r.members("field ", reply.Raw))
	}
	return f
}

// call leaves out a successful result, which is the user's data and not the server's set-up.
func (r reader) call(c *chain.Call) []fact {
	ending := r.value("ending", string(c.Ending))
	if c.Name != "" {
		ending.what += " of " + c.Name
	}
	if c.Ending != trace.CallOK && c.Ending != trace.CallFailed {
		detail := r.value("detail", c.Detail())
		detail.compared = withoutIDs(detail.compared)
		ending.parts = []fact{detail}
	}
	facts := []fact{ending}
	if c.Name != "" && c.Method != "" {
		name := r.value("name", c.Name)
		name.compared = withoutIDs(name.compared)
		facts = append(facts, name)
	}
	if c.Method == "initialize" || c.Method == "server/discover" {
		facts = append(facts, r.members("result ", c.Reply.Result))
	}
	return facts
}

func (r reader) headers(prefix string, headers parse.Fields) (facts []fact) {
	for _, h := range headers {
		name := strings.ToLower(h.Name)
		if incidental(name) {
			continue
		}
		f := r.value(prefix+h.Name, h.Value)
		f.id = prefix + name
		switch {
		case fleetingHeader(name):
			f.compared = ""
		case slices.Contains([]string{"location", "referer", "set-cookie", "cookie", "content-security-policy", "mcp-name"}, name):
			f.compared = withoutIDs(f.compared)
		}
		facts = append(facts, f)
	}
	return facts
}

func (r reader) fields(prefix string, fields parse.Fields) (facts []fact) {
	for _, field := range fields {
		f := r.value(prefix+field.Name, field.Value)
		if fleetingField(field.Name) {
			f.compared = ""
		}
		facts = append(facts, f)
	}
	return facts
}

// paths has a fact for each member, with those of an object as its parts, so that a change is named by its path in a schema.
func (r reader) paths(prefix string, node gjson.Result, depth int) []fact {
	const deepest = 32
	facts := []fact{}
	for key, value := range node.ForEach {
		path := prefix + key.String() // An array's keys are its indexes.
		hasObjects := value.IsObject() || value.IsArray() && value.Get("0").IsObject()
		if hasObjects && depth < deepest {
			facts = append(facts, fact{id: path, what: path, shown: pretty.Ugly(value.Raw), compared: value.Raw[:1], parts: r.paths(path+".", value, depth+1)})
		} else {
			facts = append(facts, r.value(path, canonical(value)))
		}
	}
	return facts
}

// canonical spells a value the same whatever its layout and the order of its members.
func canonical(value gjson.Result) string {
	if value.Type == gjson.JSON && len(value.Raw) < 1<<16 {
		value.Raw = pretty.Ugly(pretty.PrettyOptions(value.Raw, &pretty.Options{SortKeys: true}))
	}
	return strings.ReplaceAll(value.Raw, `\/`, "/")
}

// members reads a JSON object, whatever its layout and the order of its members.
func (r reader) members(prefix, object string) fact {
	var fields parse.Fields
	for name, value := range gjson.Parse(object).ForEach {
		shown := canonical(value)
		if name.Str == "expires_in" { // some servers count down from the moment of issue
			shown = "about " + strconv.FormatInt((value.Int()+30)/60, 10) + " min"
		}
		fields = append(fields, parse.Field{Name: name.Str, Value: shown})
	}
	return group(prefix+"list", r.fields(prefix, fields))
}
