package diagnose

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"golang.org/x/net/html"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/trace"
)

// Words is what a reply says in explanation, briefly.
func Words(x *chain.Exchange) string {
	const longest = 256 << 10 // beyond it, a reply is data and not an explanation
	body := x.Response.Body[:min(len(x.Response.Body), longest)]
	var inHeader string
	if call := x.Call; call != nil {
		if description := call.Challenge.Param("error_description"); description != "" {
			inHeader = join(call.Challenge.Param("error"), description)
		}
		switch {
		case call.Reply.Error != nil:
			inBody := fmt.Sprintf("%d %s", call.Reply.Error.Code, call.Reply.Error.Message)
			return fuller(inHeader, join(inBody, explanations(gjson.Get(body, "error.data"), 1)...))
		case call.Reply.Result == "":
		case inHeader != "":
			return inHeader
		case len(call.Reply.Result) > longest, call.Ending == trace.CallOK && call.Method == "tools/call":
			return "" // That is the user's data, and no explanation.
		default:
			return Clip(gjson.Get(call.Reply.Result, "content.0.text").Str, longestWords)
		}
	}
	if IsPage(x) {
		return fuller(inHeader, pageText(body))
	}
	reply, _ := chain.OAuthReply(trace.Response{Body: body})
	if parts := explanations(reply, 0); reply.IsObject() && len(parts) > 0 {
		body = join(parts[0], parts[1:]...)
	}
	return fuller(inHeader, body)
}

const longestWords = 400

// fuller prefers the challenge's description, unless only the body has words of its own.
func fuller(inHeader, inBody string) string {
	inBody = Clip(strings.Join(strings.Fields(inBody), " "), longestWords)
	says := func(words string) bool { return ReadReason(words, trace.MCPServer).Specific }
	if inHeader == "" || !strings.Contains(inBody, inHeader) && !says(inHeader) && says(inBody) {
		return inBody
	}
	return inHeader
}

// explanations gathers the texts of a JSON error, from the members where servers put them, however those are nested.
func explanations(value gjson.Result, depth int) (texts []string) {
	const deepest, mostItems = 4, 3
	var members []gjson.Result
	switch {
	case value.Type == gjson.String && value.Str != "":
		return []string{value.Str}
	case depth == deepest:
	case value.IsArray():
		members = value.Array()
		members = members[:min(mostItems, len(members))]
	case value.IsObject():
		for name := range strings.FieldsSeq("error title error_description error_hint loc message Message msg description detail details reason hint errorSummary errorMessage errorCauses errors cause") {
			members = append(members, value.Get(name))
		}
	}
	for _, member := range members {
		texts = append(texts, explanations(member, depth+1)...)
	}
	return slices.Compact(texts)
}

// IsPage reports whether the reply is markup.
func IsPage(x *chain.Exchange) bool {
	return strings.HasPrefix(strings.TrimSpace(x.Response.Body), "<")
}

func pageText(page string) string {
	var parts []string
	tokens := html.NewTokenizer(strings.NewReader(page))
	inCode := false
	for tokens.Next() != html.ErrorToken {
		token := tokens.Token()
		switch {
		case token.Type != html.TextToken:
			inCode = token.Type == html.StartTagToken && (token.Data == "script" || token.Data == "style" || token.Data == "noscript")
		case !inCode && strings.TrimSpace(token.Data) != "":
			parts = append(parts, strings.TrimSpace(token.Data))
		}
	}
	return strings.Join(slices.Compact(parts), " ")
}

func join(first string, rest ...string) string {
	parts := append([]string{first}, rest...)
	return strings.Join(slices.DeleteFunc(parts, func(p string) bool { return p == "" }), ": ")
}

// Clip cuts between words, so that no part of a secret is left that masking would not know.
func Clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return text[:max(0, strings.LastIndexAny(text[:limit], " \t\n\",&"))] + "…"
}

// Answer is a reply in one line: its status and the server's words.
func Answer(x *chain.Exchange) string { return answer(x, Words(x)) }

func answer(x *chain.Exchange, words string) string {
	if x.Response.Status == 0 && x.Response.Failure != nil {
		return x.Response.Failure.Detail
	}
	return join(fmt.Sprint(x.Response.Status), words)
}
