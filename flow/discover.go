package flow

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"mcpwalk/flow/oauth"
	"mcpwalk/flow/wire"
	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

// endpoint is the URL that answered: the user's, unless a redirect took it to https.
func (w *Walker) endpoint() (url string) {
	w.record.Read(func(walk *chain.Walk) { url = walk.Endpoint() })
	return url
}

func (w *Walker) resourceLocations() []parse.Location {
	known := w.State()
	if pointer := known.Challenge.Pointer(); pointer != "" {
		return []parse.Location{{URL: pointer, Form: "resource_metadata in the challenge"}}
	}
	standard, _ := parse.ResourceLocations(w.endpoint())
	if known.Pointer == "" {
		return standard
	}
	others := slices.DeleteFunc(standard, func(l parse.Location) bool { return l.URL == known.Pointer })
	return slices.Insert(others, 0, parse.Location{URL: known.Pointer, Form: "resource_metadata in an earlier challenge"})
}

func (w *Walker) findResource(ctx context.Context, leg *wire.Leg) (trace.Ended, error) {
	search := oauth.Find(ctx, leg, trace.ForResource, w.resourceLocations())
	known := leg.State()
	switch {
	case search == oauth.Found:
		return passed("resource " + known.Resource.Resource)
	case search == oauth.Broken:
		return trace.Ended{}, errReply
	case known.Challenge == nil:
		w.dropLogin()
		return skipped("none: the server needs no login")
	case known.Challenge.Pointer() != "":
		w.lookElsewhere(ctx, leg)
		return trace.Ended{}, errReply
	}
	origin := parse.Origin(w.endpoint())
	locations, _ := parse.ServerLocations(origin)
	legacy := oauth.Find(ctx, leg, trace.ProbeServer, locations)
	_, isBearer := known.Challenge.Bearer()
	mayGuess := search == oauth.Absent && legacy == oauth.Absent && w.config.Goal != Discovery && (isBearer || len(known.Challenge.Parsed) == 0)
	if legacy != oauth.Found && (w.lookElsewhere(ctx, leg) || !mayGuess) {
		return trace.Ended{}, errReply
	}
	leg.Learn(trace.Facts{Issuer: &trace.Issuer{URL: origin, Legacy: true}})
	return skipped("none: legacy discovery (2025-03-26)")
}

func (w *Walker) findServer(ctx context.Context, leg *wire.Leg) (trace.Ended, error) {
	issuer, err := w.chooseIssuer(ctx, leg)
	if err != nil {
		return trace.Ended{}, err
	}
	leg.Learn(trace.Facts{Issuer: issuer})
	standard, mistaken := parse.ServerLocations(issuer.URL)
	switch search := oauth.Find(ctx, leg, trace.ForServer, standard); {
	case search == oauth.Found && issuer.Legacy:
		return passed("issuer " + issuer.URL + " (legacy)")
	case search == oauth.Found:
		return passed("issuer " + issuer.URL)
	case search == oauth.Absent && issuer.Legacy:
		leg.Learn(trace.Facts{Server: chain.DefaultServer(issuer.URL)})
		return skipped("none: guessing the default endpoints")
	case search != oauth.Broken:
		leg.DoAll(ctx, oauth.Gets(trace.ProbeServer, mistaken...)...)
	}
	return trace.Ended{}, errReply
}

func (w *Walker) chooseIssuer(ctx context.Context, leg *wire.Leg) (*trace.Issuer, error) {
	known := leg.State()
	var listed []string
	if known.Resource != nil {
		listed = known.Resource.Servers
	} else if known.Issuer != nil && known.Issuer.Legacy {
		listed = []string{known.Issuer.URL}
	}
	chosen := &trace.Issuer{Legacy: known.Resource == nil}
	typed := slices.IndexFunc(listed, func(url string) bool {
		return strings.TrimSuffix(url, "/") == strings.TrimSuffix(w.config.Issuer, "/")
	})
	switch {
	case w.config.Issuer != "" && typed < 0:
		return nil, &trace.Halt{Kind: trace.HaltIssuerUnlisted, Detail: w.config.Issuer}
	case w.config.Issuer != "":
		chosen.URL, w.boundTo = listed[typed], listed[typed]
	case len(listed) == 0:
		return nil, &trace.Halt{Kind: trace.HaltSettings, Detail: "No authorization server is known: the resource metadata has not named one."}
	case known.Issuer != nil && slices.Contains(listed, known.Issuer.URL):
		chosen.URL = known.Issuer.URL
	case len(listed) == 1:
		chosen.URL = listed[0]
	default:
		prompt := fmt.Sprintf("The resource lists %d authorization servers.", len(listed))
		answer, err := w.ask(ctx, leg, trace.Question{Kind: trace.AskIssuer, Prompt: prompt, Choices: listed})
		if err != nil {
			return nil, err
		}
		chosen.URL = listed[max(0, slices.Index(listed, answer))]
	}
	return chosen, nil
}
