//go:build interop && linux

package main

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/charmbracelet/x/ansi"
)

const heading = "server\tclient\tversion\toutcome\tstep\tstatus\tmessage\n"

// A result is one line of the stored file.
type result struct{ server, client, version, outcome, step, status, message string }

func (r result) key() string { return r.server + "\t" + r.client }

func (r result) String() string {
	return strings.Join([]string{r.server, r.client, r.version, r.outcome, r.step, r.status, r.message}, "\t") + "\n"
}

func parseResult(line string) (result, error) {
	f := strings.Split(strings.TrimSuffix(line, "\n"), "\t")
	if len(f) != 7 {
		return result{}, fmt.Errorf("a result has 7 fields, but this has %d: %q", len(f), line)
	}
	return result{f[0], f[1], f[2], f[3], f[4], f[5], f[6]}, nil
}

// results are the stored ones. They are safe for concurrent use.
type results struct {
	mu      sync.Mutex
	file    string
	byKey   map[string]result
	changed int
}

func loadResults(file string) (*results, error) {
	text, err := os.ReadFile(file)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	stored := &results{file: file, byKey: map[string]result{}}
	for line := range strings.Lines(strings.TrimPrefix(string(text), heading)) {
		r, err := parseResult(line)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", file, err)
		}
		stored.byKey[r.key()] = r
	}
	return stored, nil
}

// compare returns a diff. It shows a new status or message, but counts only a new outcome or step, as the others can depend on timing.
func (s *results) compare(measured result) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	old, known := s.byKey[measured.key()]
	if old.outcome != measured.outcome || old.step != measured.step {
		s.changed++
	}
	sameButForVersion := old
	sameButForVersion.version = measured.version
	switch {
	case !known:
		return "+ " + measured.String()
	case sameButForVersion == measured:
		return ""
	}
	return "- " + old.String() + "+ " + measured.String()
}

func (s *results) save(measured result) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.byKey[measured.key()] = measured
	var text strings.Builder
	text.WriteString(heading)
	for _, key := range slices.Sorted(maps.Keys(s.byKey)) {
		text.WriteString(s.byKey[key].String())
	}
	return os.WriteFile(s.file, []byte(text.String()), 0o644)
}

// volatile lists what differs from run to run in a message, and what stands for it.
var volatile = []struct {
	pattern     *regexp.Regexp
	replacement string
}{
	{regexp.MustCompile(`(127\.0\.0\.1|localhost|\[::1\])(:|%3A)\d+`), "$1:PORT"},
	{regexp.MustCompile(`\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d[.\d]*Z?`), "TIME"},
	{regexp.MustCompile(`\b\d{10,}\b`), "NUMBER"},
	{regexp.MustCompile(`\b([A-Z2-7]{26}|[0-9a-f-]{32,})\b|[\w-]{43,}`), "RANDOM"},
	{regexp.MustCompile(`[│■└◇●]|\s`), " "},
}

// normalise makes a client's message one short line that is the same on every run and machine.
func normalise(message, home string) string {
	message = strings.NewReplacer(home, "HOME", installed(""), "CLIENTS").Replace(message)
	for _, v := range volatile {
		message = v.pattern.ReplaceAllString(message, v.replacement)
	}
	return strings.TrimSpace(ansi.Truncate(strings.Join(strings.Fields(message), " "), 240, "…"))
}
