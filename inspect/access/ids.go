package access

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/redact"
)

// MaxIDs bounds a grid's rows.
const MaxIDs = 1000

// jsonLine matches a line that opens or closes a JSON array, or opens an object. A GUID in braces does neither.
var jsonLine = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?m)^(.*\*/)?\s*(\[|\]\s*$|\{\s*(["'}/]|\w+\s*:))`)
})

// commentLine leaves #general and //host/path alone, which are ids.
var commentLine = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?m)^[ \t]*(#|//)([ \t].*)?$`) })

// IDs reads a JSON array, one id a line, or else one line of ids between commas. Repeats are dropped.
// What looks like JSON is never read as lines, since each of those would then be sent to the tool.
func IDs(typed string) (ids []string, err error) {
	const mostText = 2 << 20
	if len(typed) > mostText {
		return nil, fmt.Errorf("a grid takes at most %d ids, in %d MiB of text", MaxIDs, mostText>>20)
	}
	if !utf8.ValidString(typed) || strings.Contains(typed, "\x00") {
		return nil, errors.New("the text is not UTF-8; save the file as UTF-8")
	}
	typed = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(typed)
	typed = commentLine().ReplaceAllString(typed, "")
	read := idsOfLines
	if unmasked := redact.MaskPattern().ReplaceAllString(typed, "id"); jsonLine().MatchString(unmasked) { // a mask is in brackets too
		read = idsOfArray
	}
	all, err := read(typed)
	if err != nil {
		return nil, err
	}
	for _, id := range all {
		if id != "" && !slices.Contains(ids, id) {
			ids = append(ids, id)
		}
		if len(ids) > MaxIDs {
			return nil, fmt.Errorf("a grid takes at most %d ids", MaxIDs)
		}
	}
	return ids, nil
}

func idsOfArray(typed string) (ids []string, err error) {
	const example = `an array of ids, such as ["note-a1", 7]`
	standard, err := parse.HandWritten(typed)
	if err != nil {
		return nil, fmt.Errorf("%w; text in brackets or braces must be %s", err, example)
	}
	list := gjson.Parse(standard)
	if !list.IsArray() {
		return nil, errors.New("it is JSON, but not " + example)
	}
	for i, item := range list.Array() {
		switch item.Type {
		case gjson.String:
			ids = append(ids, item.Str)
		case gjson.Number:
			ids = append(ids, item.Raw)
		default:
			return nil, fmt.Errorf("item %d is neither a string nor a number; pick out the ids first, as with jq 'map(.id)'", i+1)
		}
	}
	return ids, nil
}

func idsOfLines(typed string) (ids []string, err error) {
	var items []string
	for line := range strings.Lines(typed) {
		line = strings.TrimSpace(line)
		if line != "" {
			items = append(items, strings.TrimRight(line, ","))
		}
	}
	if len(items) == 1 {
		items = strings.Split(items[0], ",")
	}
	for _, item := range items {
		id := strings.TrimSpace(item)
		if strings.HasPrefix(id, `"`) {
			if err := json.Unmarshal([]byte(id), &id); err != nil {
				return nil, fmt.Errorf("%.60s is not one string in quotes; write one id a line, or a JSON array", id)
			}
		}
		ids = append(ids, id)
	}
	return ids, nil
}

// Key names the argument that a tool takes its id in, if its schema leaves no doubt.
func Key(tool chain.Tool) string {
	names := parse.Strings(gjson.Get(tool.Schema, "required"))
	if len(names) == 0 {
		names = parse.Strings(gjson.Get(tool.Schema, "properties.@keys"))
	}
	switch {
	case len(names) == 1:
		return names[0]
	case slices.Contains(names, "id"):
		return "id"
	}
	return ""
}

// Scopes splits scopes that a person has typed with spaces or commas between them.
func Scopes(typed string) []string { return strings.Fields(strings.ReplaceAll(typed, ",", " ")) }
