package config

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"github.com/tailscale/hujson"
	"github.com/tidwall/gjson"

	"mcpwalk/inspect/parse"
)

// maxFile is generous because .claude.json also holds Claude Code's history.
const maxFile = 256 << 20

// file is a configuration as plain JSON, with every value still on its line.
type file struct {
	path string
	json string
	root gjson.Result
}

func load(path string) (file, error) {
	opened, err := os.Open(path)
	if err != nil {
		return file{}, err
	}
	defer opened.Close()
	text, err := plainJSON(opened)
	if err != nil {
		return file{}, fmt.Errorf("%s: %w", path, err)
	}
	return file{path, text, gjson.Parse(text)}, nil
}

func plainJSON(source io.Reader) (string, error) {
	text, err := parse.ReadText(source, maxFile)
	switch {
	case err != nil:
		return "", err
	case strings.TrimSpace(text) == "":
		return "{}", nil
	case parse.TooDeep(text):
		return "", parse.ErrTooDeep
	}
	if !utf8.ValidString(text) || strings.Contains(text, "\x00") {
		bad := strings.IndexFunc(text, func(r rune) bool { return r == utf8.RuneError || r == 0 })
		return "", fmt.Errorf("line %d: the text is not UTF-8; save the file as UTF-8", lineAt(text, bad))
	}
	if !gjson.Valid(text) {
		standard, err := hujson.Standardize([]byte(text + "\n")) // a comment on the last line needs its end
		if err != nil {
			return "", syntaxError(err)
		}
		text = string(standard)
	}
	if root := gjson.Parse(text); !root.IsObject() {
		return "", fmt.Errorf(`line %d: expected an object with "mcpServers" or "servers"`, lineAt(text, root.Index))
	}
	return text, nil
}

// syntaxError keeps hujson's position but not its words, which can quote a secret.
func syntaxError(err error) error {
	position, _, _ := strings.Cut(strings.TrimPrefix(err.Error(), "hujson: "), ": ")
	cause := "look for a missing comma, quote or brace, or a stray backslash"
	if errors.Is(err, io.ErrUnexpectedEOF) {
		cause = "the file ends before a string, comment or brace is closed"
	}
	return fmt.Errorf("%s: not valid JSON: %s", position, cause)
}

func (f file) line(value gjson.Result) int { return lineAt(f.json, value.Index) }

func lineAt(text string, offset int) int { return strings.Count(text[:offset], "\n") + 1 }

type member struct {
	name  string
	value gjson.Result
}

// members lists an object in order. A repeated name keeps its last value, as in the apps.
func members(object gjson.Result) (list []member) {
	if !object.IsObject() {
		return nil
	}
	places := map[string]int{}
	for key, value := range object.ForEach {
		if i, repeated := places[key.Str]; repeated {
			list[i].value = value
		} else {
			places[key.Str] = len(list)
			list = append(list, member{key.Str, value})
		}
	}
	return list
}

func get(object gjson.Result, name string) gjson.Result {
	for _, m := range members(object) {
		if m.name == name {
			return m.value
		}
	}
	return gjson.Result{}
}
