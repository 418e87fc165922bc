//go:build linux

package cli_test

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	shared "mcpwalk/internal/mock"
)

// BenchmarkRecord sends tool calls over one connection: straight to a server, through record --listen with --save,
// and through mitmdump writing its flows, if that is on PATH. Each call through a proxy follows a direct one, to which it is compared.
func BenchmarkRecord(b *testing.B) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { shared.Answer(shared.Done)(w, r) }))
	defer server.Close()
	b.Run("mcpwalk", func(b *testing.B) {
		cmd := exec.CommandContext(b.Context(), binary, "record", server.URL+"/mcp", "--listen", "0", "--save", filepath.Join(b.TempDir(), "walk.jsonl"))
		listener := launch(b, cmd)
		defer listener.signal(syscall.SIGTERM)
		measureProxy(b, server.URL, listener.line(), cmd.Process.Pid)
	})
	b.Run("mitmproxy", func(b *testing.B) {
		if _, err := exec.LookPath("mitmdump"); err != nil {
			b.Skip(err)
		}
		free, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			b.Fatal(err)
		}
		free.Close()
		folder := b.TempDir()
		cmd := exec.CommandContext(b.Context(), "mitmdump", "--mode", "reverse:"+server.URL+"@"+free.Addr().String(),
			"--set", "confdir="+folder, "--set", "flow_detail=0", "-w", filepath.Join(folder, "flows"))
		cmd.Env = []string{"PYTHONUNBUFFERED=1", "HOME=" + folder}
		listener := launch(b, cmd)
		defer listener.signal(syscall.SIGTERM)
		for !strings.Contains(listener.line(), "listening") {
		}
		measureProxy(b, server.URL, "http://"+free.Addr().String(), cmd.Process.Pid)
	})
}

func measureProxy(b *testing.B, serverURL, proxyURL string, pid int) {
	direct, proxied := clientAt(b, serverURL, "bench", &http.Transport{}), clientAt(b, proxyURL, "bench", &http.Transport{})
	timeCall := func(c *shared.Client) time.Duration {
		start := time.Now()
		if reply := c.Call(); reply.StatusCode != http.StatusOK {
			b.Fatal(reply.Status)
		}
		return time.Since(start)
	}
	var straight, through []time.Duration
	var total time.Duration
	cpuBefore := cpuTimeOf(b, pid)
	for b.Loop() {
		straight, through = append(straight, timeCall(direct)), append(through, timeCall(proxied))
		total += through[len(through)-1]
	}
	slices.Sort(straight)
	slices.Sort(through)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(through[b.N/2]-straight[b.N/2])/1e6, "added-ms")
	b.ReportMetric(float64(b.N)/total.Seconds(), "calls/s")
	b.ReportMetric(float64(cpuTimeOf(b, pid)-cpuBefore)/1e6/float64(b.N), "proxy-cpu-ms")
	var peakKB float64
	_, rest, _ := strings.Cut(procFile(b, pid, "status"), "VmHWM:")
	_, _ = fmt.Sscan(rest, &peakKB)
	b.ReportMetric(peakKB/1024, "peak-MB")
}

func cpuTimeOf(b *testing.B, pid int) (total time.Duration) {
	const tick, userTime = 10 * time.Millisecond, 13
	for _, field := range strings.Fields(procFile(b, pid, "stat"))[userTime : userTime+2] {
		ticks, _ := strconv.Atoi(field)
		total += time.Duration(ticks) * tick
	}
	return total
}

func procFile(b *testing.B, pid int, name string) string {
	content, err := os.ReadFile(fmt.Sprintf("/proc/%d/%s", pid, name))
	if err != nil {
		b.Fatal(err)
	}
	return string(content)
}
