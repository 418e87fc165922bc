package scenario

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"go.yaml.in/yaml/v3"

	"mcpwalk/flow/survey"
	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/redact"
)

// Write gives a scenario file that makes the calls again, and expects each to end as it did.
// A scenario never steps up, so it has a login for each set of scopes that the calls were made with.
func Write(url string, calls []chain.MadeCall) (string, error) {
	steps := &yaml.Node{Kind: yaml.SequenceNode}
	var logins [][]string // the scopes of each
	for _, made := range calls {
		as := slices.IndexFunc(logins, func(scopes []string) bool { return slices.Equal(scopes, made.Scopes) })
		if made.LoggedIn && as < 0 {
			as, logins = len(logins), append(logins, made.Scopes)
			steps.Content = append(steps.Content, loginStep(loginName(as), made.Scopes))
		}
		step := callStep(made)
		switch {
		case !made.LoggedIn && len(logins) > 0:
			addMember(step, "as", textNode(survey.Anonymous))
		case made.LoggedIn && as != len(logins)-1:
			addMember(step, "as", textNode(loginName(as)))
		}
		addMember(step, "expect", textNode(string(made.Ending)))
		steps.Content = append(steps.Content, step)
	}
	root := &yaml.Node{Kind: yaml.MappingNode}
	addMember(root, "url", textNode(url))
	addMember(root, "steps", steps)

	var file strings.Builder
	encoder := yaml.NewEncoder(&file)
	encoder.SetIndent(2)
	if err := encoder.Encode(root); err != nil {
		return "", err
	}
	if mask := redact.MaskPattern().FindString(file.String()); mask != "" {
		return "# Secrets are masked, as in " + mask + ". Replace each mask before you run this.\n" + file.String(), nil
	}
	return file.String(), nil
}

func loginName(i int) string { return fmt.Sprint("login-", i+1) }

func loginStep(name string, scopes []string) *yaml.Node {
	step, list := &yaml.Node{Kind: yaml.MappingNode}, &yaml.Node{Kind: yaml.SequenceNode, Style: yaml.FlowStyle}
	for _, scope := range scopes {
		list.Content = append(list.Content, textNode(scope))
	}
	addMember(step, "login", textNode(name))
	addMember(step, "scopes", list)
	return step
}

func callStep(made chain.MadeCall) *yaml.Node {
	step, values := &yaml.Node{Kind: yaml.MappingNode}, gjson.ParseBytes(made.Params)
	kind, subject, key := "request", made.Method, "params"
	if tool := values.Get("name").Str; made.Method == "tools/call" && tool != "" && !values.Get("_meta").Exists() {
		kind, subject, key, values = "call", tool, "args", values.Get("arguments")
	}
	addMember(step, kind, textNode(subject))
	if len(values.Map()) > 0 {
		addMember(step, key, jsonNode(values))
	}
	return step
}

func addMember(mapping *yaml.Node, key string, value *yaml.Node) {
	mapping.Content = append(mapping.Content, textNode(key), value)
}

func textNode(text string) *yaml.Node {
	node := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: text}
	if text == "" || text == "<<" || strings.Contains(text, "\n") { // These would read back as something else.
		node.Style = yaml.DoubleQuotedStyle
	}
	return node
}

func jsonNode(value gjson.Result) *yaml.Node {
	switch {
	case value.Type == gjson.String:
		return textNode(reference().ReplaceAllString(value.Str, "$$$0"))
	case value.Type != gjson.JSON:
		return &yaml.Node{Kind: yaml.ScalarNode, Value: value.Raw}
	}
	node := &yaml.Node{Kind: yaml.SequenceNode}
	for key, item := range value.ForEach {
		if value.IsObject() {
			node.Content = append(node.Content, textNode(key.Str))
		}
		node.Content = append(node.Content, jsonNode(item))
	}
	if value.IsObject() {
		node.Kind = yaml.MappingNode
	}
	return node
}
