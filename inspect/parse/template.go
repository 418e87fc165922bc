package parse

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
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
	parsed, err = uritemplate.New(withPrefixesInBytes(template, values))
	if err != nil {
		return "", fmt.Errorf("a value is too long for its prefix in %s", template)
	}
	return parsed.Expand(filled)
}

// withPrefixesInBytes restates each prefix such as {name:3} for the library, which counts bytes where the RFC counts characters.
func withPrefixesInBytes(template string, values Fields) string {
	prefix := regexp.MustCompile(`[\w%][\w.%]*:\d+`)
	restate := func(variable string) string {
		name, digits, _ := strings.Cut(variable, ":")
		characters, _ := strconv.Atoi(digits) // The template has been parsed.
		at := slices.IndexFunc(values, func(value Field) bool { return value.Name == name })
		if at < 0 {
			return variable
		}
		kept := fmt.Sprintf("%.*s", characters, values[at].Value)
		return fmt.Sprintf("%s:%d", name, max(len(bytesAsRunes(kept)), 1))
	}
	return regexp.MustCompile(`\{[^}]*\}`).ReplaceAllStringFunc(template, func(expression string) string {
		return prefix.ReplaceAllStringFunc(expression, restate)
	})
}

func bytesAsRunes(text string) string {
	var runes strings.Builder
	for _, b := range []byte(text) {
		runes.WriteRune(rune(b))
	}
	return runes.String()
}

// MatchesTemplate reports whether a URI has the form of a URI template. It does not hold values to their prefixes.
func MatchesTemplate(template, uri string) bool {
	const longest = 2000 // The library panics on a list of more than 1,000 variables.
	if len(template) > longest {
		return false
	}
	parsed, err := uritemplate.New(template)
	return err == nil && parsed.Regexp().MatchString(uri) // The library's Match takes more than linear time.
}
