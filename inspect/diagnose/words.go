package diagnose

import (
	"cmp"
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
	if call := x.Call; call != nil {
		switch {
		case call.Challenge.Param("error_description") != "":
			return join(call.Challenge.Param("error"), call.Challenge.Param("error_description"))
		case call.Reply.Error != nil:
			return fmt.Sprintf("%d %s", call.Reply.Error.Code, Clip(call.Reply.Error.Message, 300))
		case len(call.Reply.Result) > longest, call.Ending == trace.CallOK && call.Method == "tools/call":
			return "" // That is the user's data, and no explanation.
		case call.Reply.Result != "":
			return Clip(gjson.Get(call.Reply.Result, "content.0.text").Str, 300)
		}
	}
	reply, _ := chain.OAuthReply(trace.Response{Body: body})
	var parts []string
	for _, name := range []string{"error", "error.message", "error_description", "message", "detail", "errorSummary"} {
		parts = append(parts, reply.Get(name).Str)
	}
	if IsPage(x) {
		body = pageText(body)
	}
	return Clip(strings.Join(strings.Fields(cmp.Or(join(parts...), body)), " "), 300)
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

func join(parts ...string) string {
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
