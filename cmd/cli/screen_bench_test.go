//go:build unix

package cli_test

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	shared "mcpwalk/internal/mock"
)

// reportSpread gives the median and the 99th percentile in milliseconds.
func reportSpread(b *testing.B, took []time.Duration) {
	slices.Sort(took)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(took[len(took)/2].Seconds()*1000, "p50-ms")
	b.ReportMetric(took[len(took)*99/100].Seconds()*1000, "p99-ms")
}

// BenchmarkScreenFirstFrame times the whole process, from its start to a finished frame.
func BenchmarkScreenFirstFrame(b *testing.B) {
	for name, args := range map[string][]string{"start": nil, "demo": {"demo"}} {
		b.Run(name, func(b *testing.B) {
			var took []time.Duration
			for b.Loop() {
				s := onScreen(b, args...).sees("enter")
				took = append(took, time.Since(s.started))
				s.quits(ctrlC)
			}
			reportSpread(b, took)
		})
	}
}

// keyToFrame times each key, all of which change the screen, up to the first byte of its frame at the terminal.
// That includes the wait for the renderer's next tick.
func (s *terminal) keyToFrame(b *testing.B, keys ...string) {
	var took []time.Duration
	for b.Loop() {
		s.atRest(15*time.Millisecond + rand.N(9*time.Millisecond))
		pressed := time.Now()
		s.press(keys[len(took)%len(keys)])
		select {
		case <-s.drawn:
			took = append(took, time.Since(pressed))
		case <-time.After(5 * time.Second):
			b.Fatalf("key %d changed nothing\n%s", len(took), s.text())
		}
	}
	reportSpread(b, took)
}

// keyToPrompt is keyToFrame for a screen that changes by itself. It opens and closes the search, and times each key
// until the emulator shows its effect. Before each search it keeps the load going.
func (s *terminal) keyToPrompt(b *testing.B, keepBusy func()) {
	var took []time.Duration
	for b.Loop() {
		opens, key := len(took)%2 == 0, esc
		if opens {
			keepBusy()
			key = "/"
		}
		time.Sleep(15*time.Millisecond + rand.N(9*time.Millisecond)) // A person's keys do not keep time with the frames.
		pressed := time.Now()
		s.press(key).waitFor(func() error {
			if strings.Contains(s.keyBar(), "enter search") != opens {
				return errors.New("the key has not shown")
			}
			return nil
		})
		took = append(took, time.Since(pressed))
	}
	reportSpread(b, took)
}

// keyBar reads only the start of the last row, so that looking costs next to nothing.
func (s *terminal) keyBar() (row string) {
	for x := range 20 {
		row += s.emulator.CellAt(x, s.emulator.Height()-1).Content
	}
	return row
}

func declaring(capabilities string) http.HandlerFunc {
	return answer(`{"protocolVersion":"2025-11-25","capabilities":` + capabilities + `}`)
}

// chatter is a stream that starts with more log lines than the screen keeps, and goes on with 1,000 a second.
func chatter(w http.ResponseWriter, r *http.Request) {
	const line = `data: {"jsonrpc":"2.0","method":"notifications/message","params":{"level":"info","logger":"db","data":"query %d took a moment"}}` + "\n\n"
	w.Header().Set("Content-Type", "text/event-stream")
	started, ticks := time.Now(), time.Tick(time.Millisecond)
	for sent := 0; r.Context().Err() == nil; <-ticks {
		for ; sent < 5100+int(time.Since(started).Milliseconds()); sent++ {
			fmt.Fprintf(w, line, sent)
		}
		w.(http.Flusher).Flush()
	}
}

// answerInPlace is answer without a copy of the result. This process is the terminal too, which would stand still during one.
func answerInPlace(result string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		before, after, _ := strings.Cut(shared.Response(r, "RESULT"), "RESULT")
		w.Header().Set("Content-Type", "application/json")
		for _, part := range []string{before, result, after} {
			_, _ = io.WriteString(w, part)
		}
	}
}

func BenchmarkScreenKeyToFrame(b *testing.B) {
	walked := func(b *testing.B, server *mock) *terminal {
		cmd := exec.Command(binary, server.endpoint, "--authorize", "follow") // with no time limit
		return inTerminal(b, cmd, 160, 50).sees("enter next").press("a").sees("enter tools")
	}
	b.Run("5000 tools", func(b *testing.B) {
		var tools []string
		for i := range 5000 {
			tools = append(tools, fmt.Sprintf(`{"name":"tool_%d","description":"%s","inputSchema":{"properties":{"id":{"type":"string"}}}}`, i, strings.Repeat("Does a thing. ", 10)))
		}
		s := walked(b, newMock(b).on("tools/list", answer(`{"tools":[`+strings.Join(tools, ",")+`]}`)))
		s.keyToFrame(b, "2", down, "G", up, tab, tab, "g", "/", "4", "9", esc, "1", tab, right, "G", "g", left, "[")
	})
	b.Run("5000 resources", func(b *testing.B) {
		var resources []string
		for i := range 5000 {
			resources = append(resources, fmt.Sprintf(`{"uri":"notes://note/%d","name":"note %[1]d","description":"%s"}`, i, strings.Repeat("Holds a thing. ", 10)))
		}
		server := newMock(b).on("initialize", declaring(`{"tools":{},"resources":{}}`))
		s := walked(b, server.on("resources/list", answer(`{"resources":[`+strings.Join(resources, ",")+`]}`))).press("2").sees("5000 resources")
		s.keyToFrame(b, down, "G", up, tab, tab, "g", "/", "4", "9", esc, "1", "2")
	})
	b.Run("1000 log lines a second", func(b *testing.B) {
		s := walked(b, newMock(b).on("initialize", declaring(`{"tools":{},"logging":{}}`)).on("", chatter)).click(" Log").sees("older dropped")
		s.keyToPrompt(b, func() {})
	})
	b.Run("50 MB arriving", func(b *testing.B) {
		result := `{"content":[{"type":"text","text":"` + strings.Repeat(`A line of a long report, with \"quotes\".\n`, 50_000_000/43) + `"}]}`
		s := walked(b, newMock(b).on("tools/call", answerInPlace(result))).pick("read").press(enter, enter).sees("✓ ok", "enter call").press("3").sees("1 call")
		s.keyToPrompt(b, func() { s.press("r") }) // The key does nothing while a call is under way.
	})
	b.Run("10000 exchanges", func(b *testing.B) {
		s := walked(b, newMock(b))
		var ids []string
		for i := range 1000 {
			ids = append(ids, fmt.Sprint(i))
		}
		for round := range 10 {
			s.pick("read").press("A").paste(strings.Join(ids, ",")).press(tab, "n", enter).sees("Access grid", "enter open", "-esc cancel")
			s.press("3").sees(fmt.Sprint(round+1, "000 calls"))
		}
		s.keyToFrame(b, "4", up, "g", down, "G", "5", up, "g", "G", "6", "1", up, tab, "[", "g", "G", "3", up, "g", "G")
	})
	for name, result := range map[string]string{
		"50 MB of text": `{"content":[{"type":"text","text":"` + strings.Repeat(`A line of a long report, with \"quotes\".\n`, 50_000_000/43) + `"}]}`,
		"50 MB of JSON": `{"content":[],"structuredContent":{"rows":[` + strings.Repeat(`{"id":12345,"ok":true},`, 50_000_000/23) + `{}]}}`,
	} {
		b.Run(name, func(b *testing.B) {
			s := walked(b, newMock(b).on("tools/call", answer(result)))
			s.pick("read").press(enter, enter).sees("✓ ok", "enter call").press("1")
			s.keyToFrame(b, right, down, "G", up, "g", tab, "G", up, "g", down, tab, tab, tab, left, "4", "6", "1", up, down)
		})
	}
}
