package diagnose

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/diagnose/vendors"
	"mcpwalk/inspect/trace"
)

// Reason is what a server's words amount to.
type Reason struct {
	Words string
	// Topics has what the words name: one topic for each alternative that they offer, in their order.
	Topics []Topic
	// Specific is set when the words give one reason, and it is about this very request.
	Specific bool
}

// Names reports whether some alternative is about one of the topics.
func (r Reason) Names(topics ...Topic) bool { return r.position(topics) < len(r.Topics) }

// States reports whether the server's one specific reason is about one of the topics.
func (r Reason) States(topics ...Topic) bool { return r.Specific && r.Names(topics...) }

// position is that of the first alternative about one of the topics, or else just past the last.
func (r Reason) position(topics []Topic) int {
	for i, topic := range r.Topics {
		if slices.Contains(topics, topic) {
			return i
		}
	}
	return len(r.Topics)
}

// Reason reads the server's words on the attempt.
func (e *Evidence) Reason() Reason {
	if e.reason == nil {
		e.reason = new(e.readReason())
	}
	return *e.reason
}

func (e *Evidence) readReason() Reason {
	reason := ReadReason(e.words, e.ServerAsked())
	isPage := IsPage(e.Exchange) && e.Callback == nil
	switch {
	case isPage && vendors.Signer(&e.Response) != "":
		return Reason{Words: e.words} // A proxy has one page for each status.
	case isPage && len(reason.Topics) == 0:
		reason.Specific = false
	case e.Attempt == nil || !e.Headers.Has("Authorization"):
	case e.AnsweredAlike(trace.ProbeMethod):
		reason.Specific = reason.States(NoToken)
	case e.AnsweredAlike(trace.ProbeJunkToken) && e.Status == 401:
		// Only these can be just as true of a made-up token.
		reason.Specific = reason.States(NoToken, UnknownToken, TokenFormat, Keys, Account, Outage)
	}
	return reason
}

// AnsweredAlike reports whether a probe got the very answer that the deciding request got.
func (e *Evidence) AnsweredAlike(probe trace.Purpose) bool {
	return nil != e.First(probe, func(x *chain.Exchange) bool {
		return Answer(x) == e.Answer && x.Response.Headers.Get("WWW-Authenticate") == e.Response.Headers.Get("WWW-Authenticate")
	})
}

type grammar struct {
	noise, concession, clearance, or, listed, word *regexp.Regexp
}

var english = sync.OnceValue(func() grammar {
	return grammar{
		noise:      regexp.MustCompile(`\w+://[^\s"']+|\S+@\S+|(trace|correlation|request) id:? \S+|timestamp:.*`),
		concession: regexp.MustCompile(`\b(but|however|although|though)\b|[.;] `),
		clearance:  regexp.MustCompile(`\b(is|was|are|were|looks) (valid|ok|fine|correct|verified|accepted)\W*$|\bnot (expired|revoked|missing|the (problem|cause))\b`),
		or:         regexp.MustCompile(`\bor\b`),
		listed:     regexp.MustCompile(`\bor\b|,`),
		word:       regexp.MustCompile(`\pL[\pL_]+`),
	}
})

// ReadReason reads the words of one of the servers, with no regard to its other replies.
func ReadReason(words string, speaker trace.Owner) Reason {
	reason := Reason{Words: words}
	if words == "" { // A healthy login comes here too, and must not pay for compiling the patterns.
		return reason
	}
	text := complaintIn(words)
	alternatives := []string{text}
	if english().or.MatchString(text) {
		alternatives = english().listed.Split(text, -1)
	}
	for _, alternative := range alternatives {
		if topic := topicOf(alternative, speaker); topic != "" && !slices.Contains(reason.Topics, topic) {
			reason.Topics = append(reason.Topics, topic)
		}
	}
	// In "missing or invalid token", the alternative that names nothing is about any other fault of the token.
	leavesOpen := len(alternatives) > 1 && reason.Names(NoToken, UnknownToken, Expiry, TokenFormat)
	switch len(reason.Topics) {
	case 0:
		reason.Specific = len(alternatives) == 1 && ownWords(text) >= 2
	case 1:
		reason.Specific = !leavesOpen
	}
	return reason
}

// complaintIn is the words in lower case, without addresses, stock sentences and what they say is in order.
func complaintIn(words string) string {
	text := vendors.Boilerplate.Remove(strings.ToLower(words))
	text = english().noise.ReplaceAllString(text, " ")
	statements := english().concession.Split(text, -1)
	return strings.Join(slices.DeleteFunc(statements, english().clearance.MatchString), ". ")
}

// stockWords are those of statuses, of the standard error codes, and of the phrases that only repeat them.
const stockWords = ` a an the is was are be has have been to of for in on with this that your you it not no or and could cannot can please try again later
	error errors message detail status statuscode code true false null ok success jsonrpc id type title about blank something went wrong oops sorry unknown unexpected occurred exception
	bad request requests invalid valid failed failure fail rejected refused denied access forbidden unauthorized unauthorised unauthenticated authenticated authorized
	authentication authorization auth required needed provided token tokens bearer jwt credentials client grant verification validation verify validate
	internal server service unavailable temporarily gateway found method allowed unsupported media acceptable unprocessable entity content params
	invalid_request invalid_token invalid_grant invalid_client invalid_client_metadata server_error temporarily_unavailable access_denied `

// ownWords counts the words that are not stock words.
func ownWords(text string) (count int) {
	stock := strings.Fields(stockWords)
	for _, word := range english().word.FindAllString(text, -1) {
		if !slices.Contains(stock, word) {
			count += 1 + strings.Count(word, "_")
		}
	}
	return count
}
