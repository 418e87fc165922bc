package redact

import (
	"encoding/json"
	"strings"

	"github.com/tidwall/gjson"

	"mcpwalk/inspect/parse"
)

// jsonStart finds the next object, or list of strings, in a text. It returns the text's length if there is none.
func jsonStart(text string, from int) int {
	for {
		next := strings.IndexByte(text[from:], '"')
		if next < 0 {
			return len(text)
		}
		before := strings.TrimRight(text[from:from+next], " \t\r\n")
		start := from + len(before) - 1
		from += next + 1
		if strings.HasSuffix(before, "{") && isName(text, parse.StringEnd(text, from)) {
			return start
		}
		if strings.HasSuffix(before, "[") && strings.ContainsRune(",]", after(text, parse.StringEnd(text, from))) {
			return start
		}
	}
}

// isName reports whether the string that closes at a quote is a member's name.
func isName(text string, closingQuote int) bool { return after(text, closingQuote) == ':' }

// after returns the character that follows a place, white space aside, or 0.
func after(text string, at int) rune {
	for at++; at < len(text); at++ {
		if text[at] > ' ' {
			return rune(text[at])
		}
	}
	return 0
}

// jsonReader masks the strings and numbers of one JSON value, and leaves its punctuation alone.
// It does not validate, so malformed and truncated JSON is covered too.
type jsonReader struct {
	*pass
	out *splicer

	depth       int
	name        string // of the member that is being read
	hiding      hiding // of every value within the container at hidingDepth
	hidingDepth int
	schema      schemaReader

	label, value string // of a pair such as {"name": "DB_PASSWORD", "value": "…"}
	pairDepth    int
}

// read returns the place after the value that begins at start.
func (r *jsonReader) read(start int) int {
	text := r.out.text
	for at := start; at < len(text); {
		switch c := text[at]; {
		case c == '"':
			at = r.readString(at)
		case c == '{' || c == '[':
			r.open()
			at++
		case c == '}' || c == ']':
			r.close()
			at++
		case c == ',':
			r.name = ""
			at++
		case c == ':' || c <= ' ':
			at++
		default:
			at = r.readBare(at)
		}
		if r.depth == 0 {
			return at
		}
	}
	return len(text)
}

func (r *jsonReader) open() {
	hiding := r.hidingHere()
	r.depth++
	isProperty := r.safe == nil && r.schema.open(r.name, hiding)
	if r.hidingDepth == 0 && !isProperty && hiding.kind != "" && !hiding.vague {
		r.hiding, r.hidingDepth = hiding, r.depth
		r.hiding.sure = min(hiding.sure, possible) // the container may hold plain values too
	}
	r.name = ""
}

func (r *jsonReader) close() {
	if r.depth == r.hidingDepth {
		r.hidingDepth = 0
	}
	r.schema.close()
	if r.depth == r.pairDepth {
		r.label, r.value = "", ""
	}
	r.depth--
	r.name = ""
}

// hidingHere says whether the value that comes next is to be masked whole.
func (r *jsonReader) hidingHere() hiding {
	name := r.name
	if r.depth == r.pairDepth && r.label != "" && (name == "value" || name == "Value") {
		name = r.label
	}
	named := r.hidingOf(name)
	if named.kind == "" {
		named = r.schema.hidingOf(name)
	}
	if named.kind == "" && r.hidingDepth > 0 {
		return r.hiding
	}
	named.vague = named.vague && r.hidingDepth == 0
	return named
}

func (r *jsonReader) readString(quote int) int {
	text := r.out.text
	end := parse.StringEnd(text, quote+1)
	written := text[quote+1 : end]
	if isName(text, end) {
		r.name = written
		if r.known.mayBeIn(written) {
			r.out.replace(quote+1, end, withinString(written, r.maskKnown))
		}
	} else {
		r.out.replace(quote+1, end, r.maskString(written, r.isLabel(end)))
		r.notePair(written)
	}
	return min(end+1, len(text))
}

// notePair learns a value that comes before its label, so that the second pass masks it.
func (r *jsonReader) notePair(written string) {
	switch r.name {
	case "value", "Value":
		r.value, r.pairDepth = written, r.depth
	case "name", "Name", "key", "Key":
		if r.value != "" && r.depth == r.pairDepth && r.named > onlyHere {
			withinString(r.value, func(value string) string { return r.hide(hiding{r.names.lookUp(written), secret}, value) })
		}
		r.label, r.value, r.pairDepth = written, "", r.depth
	}
}

// isLabel reports whether the string that closes at a quote has a member named value just after it, or has had one before it.
func (r *jsonReader) isLabel(closingQuote int) bool {
	if r.name != "key" && r.name != "Key" {
		return false
	}
	rest := strings.TrimLeft(r.out.text[closingQuote:], "\", \t\r\n")
	return r.value != "" && r.depth == r.pairDepth || strings.HasPrefix(rest, `value"`) || strings.HasPrefix(rest, `Value"`)
}

func (r *jsonReader) maskString(written string, isLabel bool) string {
	hiding := r.hidingHere()
	hiding.bare = hiding.bare && !isLabel
	if hiding.kind != "" {
		return withinString(written, func(value string) string { return r.hide(hiding, value) })
	}
	if r.said != nil && (r.name == "message" || r.name == "data") {
		written = withinString(written, func(value string) string { return r.pieces.maskSequel(r.said, value) })
	}
	if strings.IndexByte(written, '\\') < 0 {
		return r.maskPlain(written)
	}
	return byLines(written, func(lines string) string { return withinString(lines, r.maskNested) })
}

// readBare reads a number, or whatever else has no quotes. Its mask gets quotes, so that the JSON stays valid.
func (r *jsonReader) readBare(start int) int {
	text, end := r.out.text, start
	for end < len(text) && text[end] > ' ' && strings.IndexByte(`,:{}[]"`, text[end]) < 0 {
		end++
	}
	value := text[start:end]
	if len(value) < shortestSecret || value == "true" || value == "false" || value == "null" {
		return end
	}
	hiding := r.hidingHere()
	changed := r.maskPlain(value)
	if hiding.kind != "" && !countsTokens(r.name) {
		changed = r.hide(hiding, value)
	}
	if changed != value {
		r.out.replace(start, end, `"`+changed+`"`)
	}
	return end
}

func countsTokens(name string) bool { return strings.HasSuffix(strings.ToLower(name), "tokens") }

// withinString changes the text that the inside of a JSON string stands for, and writes it back only if it has changed.
func withinString(written string, change func(string) string) string {
	plain := written
	if strings.Contains(written, `\`) {
		if quoted := `"` + written + `"`; gjson.Valid(quoted) {
			plain = gjson.Parse(quoted).Str
		}
	}
	changed := change(plain)
	if changed == plain {
		return written
	}
	return escaped(changed)
}

// escaped is the inside of the JSON string for a text.
func escaped(text string) string {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // Strings always encode.
	return out.String()[1 : out.Len()-2]
}

// byLines changes the inside of a very long JSON string some lines at a time, so that it is never decoded whole.
func byLines(written string, change func(string) string) string {
	const batch = 64 << 10
	out := splicer{text: written}
	for start := 0; start < len(written); {
		end := lineEnd(written, min(start+batch, len(written)))
		out.replace(start, end, change(written[start:end]))
		start = end
	}
	return out.result()
}

// lineEnd finds the end of the next escaped line break.
func lineEnd(written string, from int) int {
	for {
		next := strings.Index(written[from:], `\n`)
		if next < 0 {
			return len(written)
		}
		from += next + len(`\n`)
		if written[from-3] != '\\' {
			return from
		}
	}
}
