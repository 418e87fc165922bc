//go:build unix

package cli_test

import (
	"fmt"
	"math/rand/v2"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"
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
