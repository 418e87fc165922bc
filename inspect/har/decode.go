// Package har decodes the HTTP Archives of browsers and proxies, and defines the format for mcpwalk's own export.
package har

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

const MaxSize = 512 << 20

var ErrNotHAR = errors.New("not a HAR file")

// exchange is an entry in the log's terms.
type exchange struct {
	chain.Exchange
	mediaType string     // as the archive gives it, for a 304 that has no Content-Type
	jwt       *parse.JWT // of a masked token
}

// Decode reads the entries in the order of their start. Writers disagree on the types
// of many fields, so it reads them one by one and not into a File.
// Of a damaged archive it returns the entries before the damage, and a sentence about it.
func Decode(r io.Reader) (traffic []*chain.Exchange, damage string, err error) {
	content, err := parse.ReadText(r, MaxSize)
	if err != nil {
		return nil, "", fmt.Errorf("cannot read it as a HAR file: %w", err)
	}
	entries := gjson.Get(content, "log.entries")
	if !entries.IsArray() || parse.TooDeep(content) {
		return nil, "", fmt.Errorf("%w: it has no list at log.entries", ErrNotHAR)
	}
	var exchanges []*exchange
	for i, entry := range entries.Array() {
		if !gjson.Valid(entry.Raw) {
			damage = fmt.Sprintf("entry %d is truncated or damaged", i+1)
			break
		}
		if !entry.Get("_workaround").Bool() { // It would pass for the client's own recovery.
			exchanges = append(exchanges, readEntry(entry))
		}
	}
	if damage == "" && !gjson.Valid(content) {
		damage = fmt.Sprintf("the JSON is truncated or damaged, after %d entries", len(exchanges))
	}
	if !slices.ContainsFunc(exchanges, func(x *exchange) bool { return x.At.IsZero() }) {
		slices.SortStableFunc(exchanges, func(a, b *exchange) int { return a.At.Compare(b.At) })
	}
	resolveCached(exchanges)
	restoreClaims(exchanges)
	for _, x := range withoutMatchingKeys(exchanges) {
		traffic = append(traffic, &x.Exchange)
	}
	return traffic, damage, nil
}

// withoutMatchingKeys leaves out mcpwalk's look at the published keys if they include the token's.
// A masked token has lost its signature, so the keys can only show that its own is missing.
func withoutMatchingKeys(exchanges []*exchange) (kept []*exchange) {
	keyID := ""
	for _, x := range exchanges {
		if x.jwt != nil {
			keyID = gjson.Get(x.jwt.Header, "kid").Raw
		}
		if x.Purpose != trace.ProbeKeys || !x.OK() || !strings.Contains(x.Response.Body, keyID) {
			kept = append(kept, x)
		}
	}
	return kept
}

// restoreClaims puts an unsigned JWT in the place of a token that mcpwalk's own export has masked, so that the rules can read it.
func restoreClaims(exchanges []*exchange) {
	standIns := map[string]string{}
	for _, x := range exchanges {
		for i, h := range x.Headers {
			if standIn, ok := standIns[h.Value]; ok {
				x.Headers[i].Value = standIn
			}
		}
		if x.jwt == nil {
			continue
		}
		if mask := gjson.Get(x.Response.Body, "access_token").Str; mask != "" {
			encode := func(part string) string { return base64.RawURLEncoding.EncodeToString([]byte(part)) }
			standIn := encode(x.jwt.Header) + "." + encode(x.jwt.Claims) + "." + encode(mask)
			for _, scheme := range []string{"Bearer ", "DPoP "} {
				standIns[scheme+mask] = scheme + standIn
			}
			x.Response.Body = strings.Replace(x.Response.Body, mask, standIn, 1)
		}
	}
}

func readEntry(entry gjson.Result) *exchange {
	x, request, response := &exchange{}, entry.Get("request"), entry.Get("response")
	x.At, _ = time.Parse(time.RFC3339, entry.Get("startedDateTime").Str) // without one, the file's order stands
	x.Request = trace.Request{
		Method: strings.ToUpper(request.Get("method").Str), URL: request.Get("url").Str, Headers: readFields(request.Get("headers")),
		Body: cmp.Or(request.Get("postData.text").Str, readFields(request.Get("postData.params")).Encode()),
	}
	if purpose := trace.Purpose(entry.Get("comment").Str); purpose.Aside() { // from mcpwalk's own export
		x.Purpose, x.Step = purpose, trace.Step(entry.Get("_step").Str)
		_ = json.Unmarshal([]byte(entry.Get("_experiments").Raw), &x.Experiments) // Most have none.
	}
	_ = json.Unmarshal([]byte(entry.Get("_dpop").Raw), &x.Proof) // Only mcpwalk's own export has it.
	if jwt := entry.Get("_jwt"); jwt.IsObject() {
		x.jwt = &parse.JWT{Header: jwt.Get("header").Str, Claims: jwt.Get("claims").Str}
	}
	x.RPC, _ = parse.RPC(x.Body) // most requests are not JSON-RPC
	x.Response = trace.Response{
		Proto: response.Get("httpVersion").Str, Status: max(0, int(response.Get("status").Int())), Reason: response.Get("statusText").Str,
		Headers: readFields(response.Get("headers")), Normalised: true, Body: readContent(response.Get("content")),
		Timing: readTiming(entry), Peer: trace.Peer{Address: entry.Get("serverIPAddress").Str},
	}
	x.mediaType = response.Get("content.mimeType").Str
	failure := cmp.Or(response.Get("_error").Str, response.Get("_failureText").Str)
	if x.Response.Status == 0 || failure != "" && failure != "net::ERR_ABORTED" { // a client aborts a stream once it has its reply
		x.Response.Failure = readFailure(cmp.Or(failure, "the archive holds no reply"))
	}
	x.BodyMissing = x.Response.Body == "" && (x.Response.Status == 304 || x.OK() && x.Response.Status != 202 &&
		(response.Get("content.size").Int() > 0 || !response.Get("content.text").Exists() && x.Response.Headers.Get("Content-Length") != "0"))
	return x
}

// readFields leaves out HTTP/2's pseudo-headers.
func readFields(list gjson.Result) (fields parse.Fields) {
	for _, field := range list.Array() {
		if name := field.Get("name").Str; name != "" && name[0] != ':' {
			fields = append(fields, parse.Field{Name: name, Value: field.Get("value").String()})
		}
	}
	return fields
}

func readContent(content gjson.Result) string {
	body := content.Get("text").Str
	if content.Get("encoding").Str == "base64" {
		if decoded, err := base64.StdEncoding.DecodeString(body); err == nil {
			return string(decoded)
		}
	}
	return body
}

func readTiming(entry gjson.Result) trace.Timing {
	const day = 24 * 60 * 60 * 1000
	took := func(path string) time.Duration {
		return time.Duration(min(max(entry.Get(path).Num, 0), day) * float64(time.Millisecond))
	}
	return trace.Timing{
		DNS: took("timings.dns"), Connect: max(0, took("timings.connect")-took("timings.ssl")), TLS: took("timings.ssl"),
		Wait: took("timings.send") + took("timings.wait"), Receive: took("timings.receive"), Total: took("time"),
		Reused: entry.Get("timings.connect").Num < 0,
	}
}

// readFailure knows Chromium's error names, and the kinds in mcpwalk's own export.
func readFailure(detail string) *trace.Failure {
	if kind, rest, ok := strings.Cut(detail, ": "); ok && strings.Trim(kind, "abcdefghijklmnopqrstuvwxyz-") == "" {
		return &trace.Failure{Kind: trace.FailureKind(kind), Detail: rest}
	}
	for _, known := range []struct {
		words string
		kind  trace.FailureKind
	}{
		{"NAME_NOT_RESOLVED", trace.FailDNS}, {"CONNECTION_REFUSED", trace.FailRefused}, {"CONNECTION_TIMED_OUT", trace.FailUnreachable},
		{"UNREACHABLE", trace.FailUnreachable}, {"TIMED_OUT", trace.FailTimeout}, {"PROXY", trace.FailProxy}, {"CLIENT_AUTH", trace.FailClientCert},
		{"CERT_DATE", trace.FailExpired}, {"CERT_COMMON_NAME", trace.FailWrongName}, {"CERT_", trace.FailUntrusted}, {"SSL_", trace.FailTLS},
	} {
		if strings.Contains(detail, known.words) {
			return &trace.Failure{Kind: known.kind, Detail: detail}
		}
	}
	return &trace.Failure{Kind: trace.FailCut, Detail: detail}
}
