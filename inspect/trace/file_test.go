package trace_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/redact"
	"mcpwalk/inspect/trace"
)

const smallTrace = `{"mcpwalk_trace":1}
{"at":"2026-01-02T03:04:05Z","start":{"url":"https://notes.example/mcp"}}
{"at":"2026-01-02T03:04:05Z","attempt":1,"began":{"step":"connect"}}
{"at":"2026-01-02T03:04:05Z","attempt":1,"request":{"id":1,"purpose":"mcp","body":"{\"id\":1,\"method\":\"tools/list\"}"}}
{"at":"2026-01-02T03:04:06Z","attempt":1,"response":{"id":1,"status":200,"body":"{\"id\":1,\"result\":{\"tools\":[{}]}}"}}
{"at":"2026-01-02T03:04:06Z","attempt":1,"ended":{"outcome":"passed"},"added_later":true}
{"end":true}
`

func loadFile(t *testing.T, path string) ([]trace.Event, string) {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	events, damage, err := trace.Load(strings.NewReader(string(content)))
	if err != nil {
		t.Fatal(err)
	}
	return events, damage
}

func TestSaveWritesAsTheWalkGoes(t *testing.T) {
	path, log := filepath.Join(t.TempDir(), "walk"), &redact.Log{}
	if err := os.WriteFile(path, []byte(smallTrace), 0o644); err != nil {
		t.Fatal(err)
	}
	if _, err := trace.Save(&log.Log, path, false); !errors.Is(err, fs.ErrExist) {
		t.Fatalf("saving over a file: %v", err)
	}
	recorder := chain.NewRecorder(log)
	recorder.Append(trace.Event{Start: &trace.Start{URL: "https://notes.example/<mcp>"}})
	file, err := trace.Save(&log.Log, path, true)
	if err != nil {
		t.Fatal(err)
	}
	recorder.Begin(trace.Began{Step: trace.StepConnect})
	want := log.Events()
	if got, damage := loadFile(t, path); !reflect.DeepEqual(got, want) || damage == "" {
		t.Errorf("while open: %v, damage %q", got, damage)
	}
	if err := file.Close(); err != nil {
		t.Fatal(err)
	}
	recorder.Begin(trace.Began{Step: trace.StepChallenge})
	if got, damage := loadFile(t, path); !reflect.DeepEqual(got, want) || damage != "" {
		t.Errorf("once closed: %v, damage %q", got, damage)
	}
	if info, err := os.Stat(path); err != nil || info.Mode().Perm() != 0o600 && runtime.GOOS != "windows" {
		t.Errorf("mode: %v, %v", info, err)
	}
}

func TestLoadStopsAtAnyCut(t *testing.T) {
	for cut := strings.Index(smallTrace, "\n"); cut < len(smallTrace)-1; cut++ {
		events, damage, err := trace.Load(strings.NewReader(smallTrace[:cut]))
		if want := strings.Count(smallTrace[:cut+1], "\n") - 1; err != nil || damage == "" || len(events) != want {
			t.Fatalf("cut at %d: %d events, want %d; damage %q; %v", cut, len(events), want, damage, err)
		}
	}
}

func TestLoadReadsWhatEditorsSave(t *testing.T) {
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(smallTrace)
	for _, content := range []string{"\uFEFF" + smallTrace, strings.ReplaceAll(smallTrace, "\n", "\r\n\r\n"), wide} {
		if events, damage, err := trace.Load(strings.NewReader(content)); len(events) != 5 || damage != "" || err != nil {
			t.Errorf("%.30q: %d events, damage %q, %v", content, len(events), damage, err)
		}
	}
}

func TestLoadRefusesByName(t *testing.T) {
	for content, want := range map[string]string{
		"": "empty", "hello": "not an mcpwalk trace", `{"log":{}}`: "not an mcpwalk trace", `{"mcpwalk_trace":2,"at":7}`: "version 2 is newer",
	} {
		if _, _, err := trace.Load(strings.NewReader(content)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", content, err, want)
		}
	}
}

func FuzzLoad(f *testing.F) {
	f.Add(smallTrace)
	f.Add(`{"mcpwalk_trace":1}` + "\n" + `{"at":"2026-01-02T03:04:05Z","attempt":9,"message":{"exchange":4},"facts":{"token":{}}}`)
	f.Fuzz(func(t *testing.T, content string) {
		events, _, err := trace.Load(strings.NewReader(content))
		if err != nil && events != nil {
			t.Error("both events and an error")
		}
		chain.Reduce(events).Verdict()
	})
}
