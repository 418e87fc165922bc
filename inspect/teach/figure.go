package teach

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"mcpwalk/inspect/parse"
)

const (
	figureWidth = 46
	maxValue    = 200 // characters of one value from a server
	maxRows     = 8
)

// rows lays out names and values, leaving out empty values. A value too long for its line gets the next one.
func rows(namesAndValues ...string) (lines []string) {
	fields := parse.Pairs(namesAndValues...)
	fits := func(width int, f parse.Field) bool { return width+2+utf8.RuneCountInString(f.Value) <= figureWidth }
	width := 0
	for _, f := range fields {
		if own := utf8.RuneCountInString(f.Name); fits(own, f) {
			width = max(width, own)
		}
	}
	for _, f := range fields {
		if name := clip(f.Name, figureWidth); fits(max(width, utf8.RuneCountInString(name)), f) {
			lines = append(lines, fmt.Sprintf("%-*s  %s", width, name, f.Value))
		} else {
			lines = append(lines, name, "  "+clip(f.Value, maxValue))
		}
	}
	return lines
}

// firstRows lays out the first few items and counts the rest.
func firstRows[T any](items []T, row func(T) (name, value string)) []string {
	var pairs []string
	for _, item := range items[:min(len(items), maxRows)] {
		name, value := row(item)
		pairs = append(pairs, name, value)
	}
	if len(items) > maxRows {
		return append(rows(pairs...), fmt.Sprintf("and %d more", len(items)-maxRows))
	}
	return rows(pairs...)
}

func fieldRows(fields parse.Fields) []string {
	return firstRows(fields, func(f parse.Field) (string, string) { return f.Name, f.Value })
}

// words joins a list. It never gives an empty text, so that the row still shows.
func words(list []string) string {
	if len(list) == 0 {
		return "(none)"
	}
	return clip(strings.Join(list, " "), maxValue)
}

// buildURLs shows each well-known URL as the sum of its parts, with the answer that it got.
func (s scene) buildURLs(locations []parse.Location) (lines []string) {
	for i, location := range locations {
		origin := parse.Origin(location.URL)
		before, rest, _ := strings.Cut(strings.TrimPrefix(location.URL, origin), "/.well-known/")
		document, after, hasPath := strings.Cut(rest, "/")
		lines = append(lines, fmt.Sprintf("%d. %s%s", i+1, location.Form, s.answerAt(location.URL)), "     "+clip(origin, maxValue))
		if before != "" {
			lines = append(lines, "   + "+clip(before, maxValue))
		}
		lines = append(lines, "   + /.well-known/"+clip(document, maxValue))
		if hasPath {
			lines = append(lines, "   + /"+clip(after, maxValue))
		}
	}
	return lines
}

func (s scene) answerAt(url string) string {
	for _, x := range slices.Backward(s.attempt.Exchanges) {
		if x.URL == url && x.Done {
			return " → " + statusText(x.Response.Status)
		}
	}
	return ""
}

func statusText(status int) string {
	if status == 0 {
		return "no reply"
	}
	return strconv.Itoa(status)
}

// proofKey shows the verifier becoming the challenge.
func (s scene) proofKey() []string {
	return []string{
		"verifier: random, kept by the client",
		"  " + clip(s.Authorization.Verifier, maxValue),
		"      ↓ SHA-256, then base64url",
		"challenge: sent through the browser",
		"  " + clip(s.Authorization.Param("code_challenge"), maxValue),
	}
}
