package redact

import (
	"encoding/json"
	"net/url"
	"strings"

	"mcpwalk/inspect/parse"
)

// Reveal puts the secrets back, for a person to read. Masks from another run stay as they are.
func (s *Secrets) Reveal(text string) string { return s.unmask(text, strings.Clone) }

// Restore puts the secrets back into a value that is to be sent: escaped within JSON or a URL's query, and else as they are.
func (s *Secrets) Restore(value string) string {
	if !MaskPattern().MatchString(value) {
		return value
	}
	if json.Valid([]byte(value)) {
		return s.restoreJSON(value)
	}
	address, query, hasQuery := strings.Cut(value, "?")
	if hasQuery && strings.Contains(address, "://") && !strings.Contains(value, " ") {
		return s.Reveal(address) + "?" + s.RestoreForm(query)
	}
	return s.Reveal(value)
}

func (s *Secrets) restoreJSON(document string) string {
	out := splicer{text: document}
	for at := 0; at < len(document); at++ {
		if document[at] != '"' {
			continue
		}
		end := parse.StringEnd(document, at+1)
		out.replace(at+1, end, withinString(document[at+1:end], s.Restore))
		at = end
	}
	return out.result()
}

// RestoreForm is Restore for a form's body.
func (s *Secrets) RestoreForm(form string) string { return s.unmask(form, url.QueryEscape) }

// RestoreFields copies headers or parameters, with their secrets put back.
func (s *Secrets) RestoreFields(masked parse.Fields) (fields parse.Fields) {
	for _, f := range masked {
		fields = append(fields, parse.Field{Name: f.Name, Value: s.Restore(f.Value)})
	}
	return fields
}

func (s *Secrets) unmask(text string, encode func(string) string) string {
	return MaskPattern().ReplaceAllStringFunc(text, func(mask string) string {
		if value, known := s.masks.valueOf(mask); known {
			return encode(value)
		}
		return mask
	})
}
