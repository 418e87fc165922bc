package config

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/parse"
)

const (
	keptVersion  = 1
	maxKeptCalls = 100
)

// keptFile has the shape of a host's configuration, so that the same code reads its servers.
type keptFile struct {
	Version int                        `json:"mcpwalk_servers"`
	Servers map[string]json.RawMessage `json:"mcpServers"`
}

type keptEntry struct {
	URL     string            `json:"url"`
	Headers map[string]string `json:"headers,omitempty"`
	Flags   []string          `json:"flags,omitempty"`
	Calls   []chain.MadeCall  `json:"calls,omitempty"`
}

// keptPath is empty for a user without a configuration directory.
func keptPath() string {
	dir, err := os.UserConfigDir()
	if err != nil {
		return ""
	}
	return filepath.Join(dir, "mcpwalk", "servers.json")
}

func (f file) checkKeptVersion() error {
	if get(f.root, "mcpwalk_servers").Int() > keptVersion {
		return fmt.Errorf("%s is from a newer mcpwalk", f.path)
	}
	return nil
}

// AsWritten gives a kept server its variables back in place of their values, so that it can be kept again.
func (s Server) AsWritten() Server {
	if s.written == nil {
		return s
	}
	s.URL, s.Secrets, s.Headers = s.written.URL, nil, nil
	for name, value := range s.written.Headers {
		s.Headers = append(s.Headers, parse.Field{Name: name, Value: value})
	}
	return s
}

// Keep stores a server's URL, headers, flags and calls under its name, and lists what it has left out as secret.
// The calls are added to those that are kept for the same name and URL. They must come from the record, which masks them.
func Keep(ctx context.Context, s Server) (leftOut []string, err error) {
	if s.Name == "" || strings.ContainsAny(s.Name, "@/: \t\n") {
		return nil, errors.New("a server's name is one word, without @, / or : in it")
	}
	entry, leftOut, err := withoutSecrets(s)
	if err != nil {
		return nil, err
	}
	return leftOut, changeKept(ctx, func(servers map[string]json.RawMessage) (err error) {
		var former keptEntry
		if json.Unmarshal(servers[s.Name], &former) != nil || former.URL != entry.URL {
			former.Calls = nil
		}
		entry.Calls = latestCalls(slices.Concat(former.Calls, s.Calls))
		servers[s.Name], err = json.Marshal(entry)
		return err
	})
}

// latestCalls keeps the last use of each call.
func latestCalls(calls []chain.MadeCall) (latest []chain.MadeCall) {
	seen := map[string]bool{}
	for _, call := range slices.Backward(calls) {
		compact, _ := json.Marshal(call) // One that does not encode is reported when the entry is.
		if !seen[string(compact)] && len(latest) < maxKeptCalls {
			latest = append(latest, call)
		}
		seen[string(compact)] = true
	}
	slices.Reverse(latest)
	return latest
}

// Forget removes a kept server.
func Forget(ctx context.Context, name string) error {
	return changeKept(ctx, func(servers map[string]json.RawMessage) error {
		if _, kept := servers[name]; !kept {
			return fmt.Errorf("no server is kept as %q; the kept ones are %q", name, slices.Sorted(maps.Keys(servers)))
		}
		delete(servers, name)
		return nil
	})
}

// changeKept takes its turn with other processes, and replaces the file in one step. It leaves a file that it cannot read as it is.
func changeKept(ctx context.Context, change func(map[string]json.RawMessage) error) error {
	path := keptPath()
	if path == "" {
		return errors.New("there is no configuration directory to keep servers in")
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	lock := flock.New(path + ".lock")
	defer lock.Close()
	if _, err := lock.TryLockContext(ctx, 10*time.Millisecond); err != nil {
		return err
	}
	kept, err := readKept(path)
	if err != nil {
		return err
	}
	if err := change(kept.Servers); err != nil {
		return err
	}
	content, err := json.MarshalIndent(kept, "", "  ")
	if err != nil {
		return err
	}
	draft := path + "." + rand.Text()
	if err := os.WriteFile(draft, append(content, '\n'), 0o600); err != nil {
		return errors.Join(err, os.Remove(draft))
	}
	return os.Rename(draft, path)
}

func readKept(path string) (keptFile, error) {
	kept := keptFile{keptVersion, map[string]json.RawMessage{}}
	f, err := load(path)
	if errors.Is(err, fs.ErrNotExist) {
		return kept, nil
	}
	for _, m := range members(get(f.root, "mcpServers")) {
		kept.Servers[m.name] = json.RawMessage(m.value.Raw)
	}
	return kept, errors.Join(err, f.checkKeptVersion())
}
