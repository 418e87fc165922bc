package hosts_test

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"mcpwalk/demo"
	"mcpwalk/flow"
	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/hosts"
	"mcpwalk/inspect/redact"
	"mcpwalk/inspect/trace"
)

// check does what check --login --authorize follow does.
func check(t *testing.T, config flow.Config) *chain.Walk {
	config.Mode, config.Goal, config.Timeout, config.UserAgent = flow.Follow, flow.Whole, 5*time.Second, "mcpwalk/test"
	config.Probes, config.Disposable, config.Hosts = true, true, true
	config.Ask = func(context.Context, trace.Question) (string, error) { return "", errors.New("nobody is there") }
	var log redact.Log
	walker := flow.New(config, &log)
	_ = walker.Check(t.Context()) // The log has why it stopped.
	walker.Close()
	return chain.Reduce(log.Events())
}

// startDemo takes a name from measured.tsv: an era, a fault and a quirk, joined with "+".
func startDemo(t *testing.T, name string) (config flow.Config) {
	options := demo.Options{AutoApprove: true}
	for part := range strings.SplitSeq(name, "+") {
		switch {
		case slices.Contains(demo.Eras(), demo.Era(part)):
			options.Era = demo.Era(part)
		case slices.ContainsFunc(demo.Quirks(), func(quirk demo.Fault) bool { return quirk.Name == part }):
			options.Quirk = part
		default:
			options.Fault = part
		}
	}
	server, err := demo.Start(options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { server.Close() })
	config.Endpoint, config.TLS = server.URL, &tls.Config{RootCAs: x509.NewCertPool()}
	config.TLS.RootCAs.AppendCertsFromPEM(server.CertPEM)
	return config
}

func TestProfilesAgreeWithTheRealClients(t *testing.T) {
	stored, err := os.ReadFile("testdata/measured.tsv")
	if err != nil {
		t.Fatal(err)
	}
	byServer := map[string][][]string{}
	for _, line := range strings.Split(strings.TrimSuffix(string(stored), "\n"), "\n")[1:] {
		row := strings.Split(line, "\t")
		byServer[row[0]] = append(byServer[row[0]], row)
	}
	var unknown atomic.Int32
	t.Cleanup(func() {
		all := strings.Count(string(stored), "\n") - 1
		t.Logf("%d of %d results are unknown", unknown.Load(), all)
		// The count varies from run to run, by up to all the clients of the client-type fault.
		if 100*int(unknown.Load()) > 4*all {
			t.Error("that is more than 4%")
		}
	})
	for server, rows := range byServer {
		t.Run(server, func(t *testing.T) {
			t.Parallel()
			predictions := hosts.Predict(check(t, startDemo(t, server)))
			for _, row := range rows {
				client, version, outcome := row[1], row[2], row[3]
				p := predictions[slices.Index(hosts.IDs(), client)]
				if p.Version != version {
					t.Errorf("%s was measured at %s, but its profile is of %s", client, version, p.Version)
				}
				if p.Result == trace.Unknown {
					unknown.Add(1)
					t.Logf("%s %s, and its profile cannot say: %s", client, outcome, p.Why)
				} else if (p.Result == trace.Works) != (outcome == "connected") {
					t.Errorf("%s %s at the %s step (%.80s), but its profile says %s: %s", client, outcome, row[4], row[6], p.Result, p.Why)
				}
			}
		})
	}
}
