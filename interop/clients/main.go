//go:build interop && linux

// This command runs real MCP clients against servers, and compares what happens with the stored results and with their profiles.
// Start it with interop/clients/run, which installs them.
package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"mcpwalk/inspect/hosts"

	"golang.org/x/sync/errgroup"
)

const (
	demoCall     = `{"name":"read_note","arguments":{"id":"note-a1"}}`
	demoResults  = "inspect/hosts/testdata/measured.tsv"
	quickServers = "2025-11-25+early-401,issuer-slash"
)

var (
	resultsFile = flag.String("results", "", "the `file` of stored results (for the demo, "+demoResults+")")
	update      = flag.Bool("update", false, "store the results")
	clientNames = flag.String("clients", "", "run only the clients that this `regexp` matches")
	serverNames = flag.String("servers", "", "run only these `demos`, such as 2025-11-25,issuer-slash,no-pointer+early-401")
	quick       = flag.Bool("quick", false, "run two demos, without VS Code")
	toolCall    = flag.String("call", demoCall, "the tool call, as `JSON`")
	recordDir   = flag.String("record", "", "keep each run's requests, replies and output, unmasked, under this `folder`")
	parallel    = flag.Int("parallel", 2, "the `number` of clients that run at once")
)

func main() {
	log.SetFlags(0)
	flag.Usage = func() {
		log.Print("Usage: interop/clients/run [flags] [START ...]\n\n" +
			"Each START is an executable that serves MCP and prints its URL on the first line. The default is the demo.")
		flag.PrintDefaults()
	}
	flag.Parse()
	run := compareAll
	if *throughRecord {
		run = recordAll
	}
	if os.Getenv(trialVariable) != "" {
		run = runInsideNamespace
	}
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func compareAll() error {
	trials, err := plan()
	if err != nil {
		return err
	}
	file := *resultsFile
	if file == "" && flag.NArg() == 0 {
		file = installed("../../" + demoResults)
	}
	if file == "" && *update {
		return errors.New("-update needs -results for servers other than the demo")
	}
	stored, err := loadResults(file)
	if err != nil {
		return err
	}
	if *parallel < 1 {
		return errors.New("-parallel must be at least 1")
	}
	profiles := &agreement{byServer: map[server][]hosts.Prediction{}}
	var group errgroup.Group
	group.SetLimit(*parallel)
	for _, t := range trials {
		group.Go(func() error {
			measured, err := t.runIsolated()
			if err != nil {
				log.Print(err)
				return errors.New("some clients could not be run")
			}
			disagreement, err := profiles.compare(t.Server, measured)
			if err != nil {
				return err
			}
			fmt.Print(stored.compare(measured), disagreement)
			if *update {
				return stored.save(measured) // at once, so that an interrupted run is not lost
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	log.Printf("%d runs, of which %d are new or ended otherwise than stored", len(trials), stored.changed)
	log.Print(profiles)
	if profiles.wrong > 0 {
		return errors.New("correct the profiles in inspect/hosts")
	}
	if stored.changed > 0 && file != "" && !*update {
		return errors.New("-update stores them")
	}
	return nil
}

// plan pairs the chosen servers with the chosen clients.
func plan() ([]trial, error) {
	wanted, err := regexp.Compile(*clientNames)
	if err != nil {
		return nil, err
	}
	var call call
	if err := json.Unmarshal([]byte(*toolCall), &call); err != nil {
		return nil, fmt.Errorf("-call: %w", err)
	}
	var trials []trial
	for _, server := range chosenServers() {
		for _, c := range clients {
			tooSlow := *quick && c.slow
			if wanted.MatchString(c.id) && !tooSlow {
				trials = append(trials, trial{Server: server.suitedTo(c), Client: c.id, Call: call, RecordDir: *recordDir, Chromium: os.Getenv("CHROMIUM")})
			}
		}
	}
	if len(trials) == 0 {
		return nil, fmt.Errorf("no client matches %q", *clientNames)
	}
	return trials, nil
}

func chosenServers() (servers []server) {
	for _, start := range flag.Args() {
		servers = append(servers, server{Name: filepath.Clean(start), IsCommand: true})
	}
	if len(servers) > 0 {
		return servers
	}
	names := demoNames()
	if *quick || *serverNames != "" {
		names = strings.Split(cmp.Or(*serverNames, quickServers), ",")
	}
	for _, name := range names {
		servers = append(servers, server{Name: name})
	}
	return servers
}
