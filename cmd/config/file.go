package config

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/tailscale/hujson"
	"github.com/tidwall/gjson"

	"mcpwalk/inspect/parse"
)

const (
	maxFile     = 256 << 20 // It is generous because .claude.json also holds Claude Code's history.
	maxTOML     = 1 << 20   // The library takes more than linear time, and up to 200 bytes for each that it reads.
	maxIncluded = 1 << 20
	maxFilled   = 16 << 20 // of all that one file's variables and included files stand for
	maxHeaders  = 1000     // of one entry
	maxSent     = 1 << 20  // of one entry's URL and headers, which go into every request and its record
)

var errOverfilled = fmt.Errorf("is not filled in, since the file's variables and included files are over the limit of %d MiB", maxFilled>>20)

// file is a configuration as plain JSON, with every value still on its line.
type file struct {
	path   string
	json   string
	root   gjson.Result
	isTOML bool // its JSON is a translation, whose lines mean nothing
	filled *int // the bytes that its entries have filled in so far

	tomlLines func() map[int]int // by a value's index in the JSON
}

func load(path string) (file, error) {
	opened, err := os.Open(path)
	if err != nil {
		return file{}, err
	}
	defer opened.Close()
	text, err := parse.ReadText(opened, maxFile)
	f := file{path: path, isTOML: isTOML(path, text), filled: new(0)}
	if err == nil {
		f.json, err = f.plainJSON(text)
	}
	if err != nil {
		return file{}, fmt.Errorf("%s: %w", path, err)
	}
	f.root = gjson.Parse(f.json)
	f.tomlLines = sync.OnceValue(func() map[int]int { return linesOfTOML(text, f.root) })
	return f, nil
}

func (f file) plainJSON(text string) (string, error) {
	switch {
	case strings.TrimSpace(text) == "":
		return "{}", nil
	case f.isTOML && len(text) > maxTOML:
		return "", fmt.Errorf("it is larger than the limit of %d MiB for TOML", maxTOML>>20)
	case !f.isTOML && parse.TooDeep(text):
		return "", parse.ErrTooDeep
	}
	if !utf8.ValidString(text) || strings.Contains(text, "\x00") {
		bad := strings.IndexFunc(text, func(r rune) bool { return r == utf8.RuneError || r == 0 })
		return "", fmt.Errorf("line %d: the text is not UTF-8; save the file as UTF-8", lineAt(text, bad))
	}
	if f.isTOML {
		return serversOfTOML(text)
	}
	if !gjson.Valid(text) {
		standard, err := hujson.Standardize([]byte(text + "\n")) // a comment on the last line needs its end
		if err != nil {
			return "", syntaxError(err, text)
		}
		text = string(standard)
	}
	if root := gjson.Parse(text); !root.IsObject() {
		return "", fmt.Errorf(`line %d: expected an object with "mcpServers" or "servers"`, lineAt(text, root.Index))
	}
	return text, nil
}

// syntaxError keeps hujson's position but not its words, which can quote a secret.
func syntaxError(err error, text string) error {
	position, _, _ := strings.Cut(strings.TrimPrefix(err.Error(), "hujson: "), ": ")
	cause := "look for a missing comma, quote or brace, or a stray backslash"
	if errors.Is(err, io.ErrUnexpectedEOF) {
		cause = "the file ends before a string, comment or brace is closed"
	}
	return fmt.Errorf("%s: not valid JSON: %s", position, cmp.Or(parse.PasteFault(text, "JSON"), cause))
}

// fillIn counts what a reference stands for, so that a small file cannot fill the memory by repeating one.
func (f file) fillIn(resolve func() (string, error)) (string, error) {
	if *f.filled >= maxFilled {
		return "", errOverfilled
	}
	value, err := resolve()
	*f.filled += len(value)
	return value, err
}

// at begins a message about a value with its line.
func (f file) at(value gjson.Result) string {
	if f.isTOML {
		return fmt.Sprintf("line %d: ", f.tomlLines()[value.Index])
	}
	return fmt.Sprintf("line %d: ", lineAt(f.json, value.Index))
}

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

// first is the first of the members that the object has.
func first(object gjson.Result, names ...string) gjson.Result {
	for _, name := range names {
		if value := get(object, name); value.Type != gjson.Null {
			return value
		}
	}
	return gjson.Result{}
}

// readIncluded reads a small file that an entry names, such as one with a key. A path is relative to the configuration.
func readIncluded(configuration, path string) (string, error) {
	if home, err := os.UserHomeDir(); err == nil && strings.HasPrefix(path, "~/") {
		path = filepath.Join(home, path[1:])
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(folderOf(configuration), path)
	}
	unread := fmt.Errorf("needs the file %s, which cannot be read", path)
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() { // A pipe would hold up the list of servers.
		return "", unread
	}
	if info.Size() > maxIncluded {
		return "", fmt.Errorf("needs the file %s, which is larger than the limit of %d MiB", path, maxIncluded>>20)
	}
	opened, err := os.Open(path)
	if err != nil {
		return "", unread
	}
	defer opened.Close()
	text, err := parse.ReadText(opened, maxIncluded)
	if err != nil {
		return "", unread
	}
	return strings.TrimSpace(text), nil
}
