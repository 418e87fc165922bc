package export

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"
	"golang.org/x/net/http/httpguts"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/redact"
	"mcpwalk/inspect/trace"
	"mcpwalk/ui/report"
	"mcpwalk/ui/text"
)

// longestArgument is well below the 128 KiB that Linux allows. A longer body goes through a pipe.
const longestArgument = 64 << 10

// Script writes a POSIX shell script that repeats the walk's requests.
func Script(out io.Writer, w *chain.Walk) error {
	var commands, script page
	var variables []string
	for _, x := range report.WithoutTrials(w, w.Exchanges) {
		if x.Purpose == trace.ForCallback {
			continue
		}
		commands.line("\n# ", text.Clip(stepOf(x)+": "+report.Gist(x), 200))
		commands.line(Curl(x))
		request := []string{x.URL, x.Body}
		for _, h := range x.Headers {
			request = append(request, h.Value)
		}
		for _, mask := range redact.MaskPattern().FindAllString(strings.Join(request, " "), -1) {
			variables = append(variables, variable(mask))
		}
	}
	script.line("#!/bin/sh\n# The requests of a walk of ", text.Clip(w.URL, 200))
	script.line("# Read it before you run it: it repeats every request, registrations and writes included.")
	if verdict := w.Verdict(); verdict != nil && verdict.Basis != "" {
		script.line("# The verdict is ", text.Clip(verdictNote(*verdict), 400))
	}
	slices.Sort(variables)
	if len(variables) > 0 {
		script.line("# Export the secrets of the commands that you need, without any encoding:")
	}
	for _, name := range slices.Compact(variables) {
		script.line("#   ", name)
	}
	script.WriteString(commands.String())
	return script.writeTo(out)
}

// Curl is a command that repeats a request. A mask such as [token:3fa9c1] becomes "$TOKEN_3FA9C1".
func Curl(x *chain.Exchange) string {
	if scheme := parse.URL(x.URL).Scheme; scheme != "http" && scheme != "https" || wasWithheld(x) {
		return "# mcpwalk did not send this request: " + text.Clip(x.Method+" "+x.URL, 200)
	}
	address, query := splitSecretQuery(x)
	first := "curl --silent --show-error --include --globoff"
	switch {
	case x.Method == http.MethodHead:
		first += " --head"
	case x.Method == http.MethodGet && x.Body == "", x.Method == http.MethodPost && x.Body != "":
	default:
		first += " --request " + word(x.Method)
	}
	arguments := slices.Concat([]string{first, word(address)}, query, headerArguments(x))
	isForm := strings.Contains(x.Headers.Get("Content-Type"), "x-www-form-urlencoded")
	switch {
	case len(x.Body) > longestArgument:
		arguments[0] = "printf %s " + word(x.Body) + " | " + first
		arguments = append(arguments, "--data-binary @-")
	case isForm && redact.MaskPattern().MatchString(x.Body):
		arguments = append(arguments, encodedByCurl("--data-urlencode", parse.Form(x.Body))...)
	case x.Body != "":
		arguments = append(arguments, "--data-raw "+word(x.Body))
	}
	return strings.Join(arguments, " \\\n  ")
}

func wasWithheld(x *chain.Exchange) bool {
	failure := x.Response.Failure
	return failure != nil && slices.Contains([]trace.FailureKind{trace.FailInsecure, trace.FailPrivate, trace.FailInvalidInput}, failure.Kind)
}

// splitSecretQuery leaves a query that holds a secret for curl to encode.
func splitSecretQuery(x *chain.Exchange) (address string, arguments []string) {
	address, query, _ := strings.Cut(x.URL, "?")
	switch {
	case !redact.MaskPattern().MatchString(query):
		return x.URL, nil
	case x.Method == http.MethodGet && x.Body == "":
		return address, append([]string{"--get"}, encodedByCurl("--data-urlencode", parse.Query(x.URL))...)
	}
	return address, encodedByCurl("--url-query", parse.Query(x.URL))
}

// encodedByCurl escapes each name itself: curl would read a file for one with an "@".
func encodedByCurl(flag string, fields parse.Fields) (arguments []string) {
	for _, f := range fields {
		arguments = append(arguments, flag+" "+word(url.QueryEscape(f.Name)+"="+f.Value))
	}
	return arguments
}

func headerArguments(x *chain.Exchange) (arguments []string) {
	for _, h := range x.Headers {
		switch name := strings.ToLower(h.Name); {
		case !httpguts.ValidHeaderFieldName(name), name == "content-length", name == "connection", name == "transfer-encoding":
		case name == "host" && h.Value == parse.URL(x.URL).Host:
		case name == "accept-encoding" && h.Value != "identity":
			arguments = append(arguments, "--compressed")
		case h.Value == "":
			arguments = append(arguments, "--header "+word(h.Name+";"))
		default:
			arguments = append(arguments, "--header "+word(h.Name+": "+h.Value))
		}
	}
	return arguments
}

func variable(mask string) string {
	return strings.ToUpper(strings.ReplaceAll(strings.Trim(mask, "[]"), ":", "_"))
}

// word quotes a text as one shell word in which only the masks expand.
func word(s string) string {
	var out strings.Builder
	masks := redact.MaskPattern().FindAllString(s, -1)
	for i, between := range redact.MaskPattern().Split(s, -1) {
		out.WriteString(literal(between))
		if i < len(masks) {
			out.WriteString(`"$` + variable(masks[i]) + `"`)
		}
	}
	return cmp.Or(out.String(), "''")
}

// literal leaves what a terminal would act on to printf, so that the command is safe to show and to paste.
func literal(s string) string {
	var out strings.Builder
	copied := 0
	quote := func(plain string) {
		if plain != "" {
			out.WriteString(shellescape.Quote(plain))
		}
	}
	for i, r := range s {
		if r == '\n' || !text.Unsafe(r) {
			continue
		}
		quote(s[copied:i])
		out.WriteString(`"$(printf '`)
		for _, b := range []byte(string(r)) {
			fmt.Fprintf(&out, `\%03o`, b)
		}
		out.WriteString(`')"`)
		copied = i + len(string(r))
	}
	quote(s[copied:])
	return out.String()
}
