package parse

import (
	"fmt"
	"slices"
	"strings"

	"github.com/yosida95/uritemplate/v3"
)

// TemplateVariables lists the variables of a URI template (RFC 6570). An invalid one has none.
func TemplateVariables(template string) []string {
	parsed, err := uritemplate.New(template)
	if err != nil {
		return nil
	}
	return parsed.Varnames()
}

// FillTemplate expands a URI template. A name that is given several times is a list, and one that is not given is left out.
func FillTemplate(template string, values Fields) (string, error) {
	parsed, err := uritemplate.New(template)
	if err != nil {
		return "", fmt.Errorf("%s is not a URI template (RFC 6570): %w", template, err)
	}
	filled := uritemplate.Values{}
	for _, field := range values {
		if !slices.Contains(parsed.Varnames(), field.Name) {
			return "", fmt.Errorf("%s has no variable %s", template, field.Name)
		}
		// The library encodes a character beyond ASCII by its code point, where the RFC wants its UTF-8 bytes.
		value := bytesAsRunes(field.Value)
		if earlier, repeated := filled[field.Name]; repeated {
			filled[field.Name] = uritemplate.List(append(earlier.V, value)...)
		} else {
			filled[field.Name] = uritemplate.String(value)
		}
	}
	return parsed.Expand(filled)
}

func bytesAsRunes(text string) string {
	var runes strings.Builder
	for _, b := range []byte(text) {
		runes.WriteRune(rune(b))
	}
	return runes.String()
}

// MatchesTemplate reports whether a URI template can expand to a URI.
func MatchesTemplate(template, uri string) bool {
	parsed, err := uritemplate.New(template)
	return err == nil && parsed.Match(uri) != nil
}
