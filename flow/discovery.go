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

// discovery does the steps that find the two metadata documents.
type discovery struct{ *link }

// knowsWhereToLook is false for a walk that began with a kept login and has no pointer. It has seen no
// challenge to a request without a token, and many servers point to their metadata only there.
func (d discovery) knowsWhereToLook() bool {
	known := d.State()
	return known.Challenge != nil && (d.config.Stored == nil || known.Pointer != "" || d.hasServer())
}

func (d discovery) hasResource() bool { return d.gotThrough(trace.StepResourceMetadata) }
func (d discovery) hasServer() bool   { return d.gotThrough(trace.StepServerMetadata) }

func (d discovery) resourceLocations() []parse.Location {
	known := d.State()
	if pointer := known.Challenge.Pointer(); pointer != "" {
		return []parse.Location{{URL: pointer, Form: "resource_metadata in the challenge"}}
	}
	standard, _ := parse.ResourceLocations(d.endpoint())
	if known.Pointer == "" {
		return standard
	}
	others := slices.DeleteFunc(standard, func(l parse.Location) bool { return l.URL == known.Pointer })
	return slices.Insert(others, 0, parse.Location{URL: known.Pointer, Form: "resource_metadata in an earlier challenge"})
}

func (d discovery) previewResource(task) []trace.Note {
	return wire.Preview(oauth.Gets(trace.ForResource, d.resourceLocations()...)...)
}

func (d discovery) resource(ctx context.Context, a *attempt) chain.Conclusion {
	search := oauth.Find(ctx, a.Leg, trace.ForResource, d.resourceLocations())
	challenge := a.State().Challenge
	switch {
	case search == chain.Found, search == chain.Broken, challenge == nil:
	case challenge.Pointer() != "":
		d.lookElsewhere(ctx, a)
	case d.isLegacy(ctx, a, search):
		a.Learn(trace.Facts{Issuer: &trace.Issuer{URL: parse.Origin(d.endpoint()), Legacy: true}})
	}
	return a.Conclude()
}

// isLegacy reports whether a server without resource metadata is its own issuer, as 2025-03-26 has it.
func (d discovery) isLegacy(ctx context.Context, a *attempt, resource chain.Search) bool {
	locations, _ := parse.ServerLocations(parse.Origin(d.endpoint()))
	server := oauth.Find(ctx, a.Leg, trace.ProbeServer, locations)
	if server == chain.Found {
		return true
	}
	if d.lookElsewhere(ctx, a) {
		return false
	}
	challenge := a.State().Challenge
	publishesNothing := resource == chain.Absent && server == chain.Absent
	return publishesNothing && d.config.Goal != Discovery && challenge.AsksForToken()
}

// lookElsewhere tries the places where resource metadata often is when it is not where it should be.
func (d discovery) lookElsewhere(ctx context.Context, a *attempt) (found bool) {
	endpoint, tried := d.endpoint(), d.resourceLocations()
	standard, mistaken := parse.ResourceLocations(endpoint)
	if mount, rest, ok := strings.Cut(strings.Trim(parse.URL(endpoint).EscapedPath(), "/"), "/"); ok {
		mistaken = append(mistaken, parse.Location{URL: parse.Origin(endpoint) + "/" + mount + "/.well-known/oauth-protected-resource/" + rest})
	}
	untried := slices.DeleteFunc(append(standard, mistaken...), func(l parse.Location) bool {
		return slices.ContainsFunc(tried, func(t parse.Location) bool { return t.URL == l.URL })
	})
	return slices.ContainsFunc(a.DoAll(ctx, oauth.Gets(trace.ProbeResource, untried...)...), func(x *chain.Exchange) bool {
		return chain.ReadServer(x).Text("resource") != ""
	})
}

// issuers lists the authorization servers that the resource names.
func (d discovery) issuers() []string {
	switch known := d.State(); {
	case known.Resource != nil:
		return known.Resource.Servers
	case known.Issuer != nil && known.Issuer.Legacy:
		return []string{known.Issuer.URL}
	}
	return nil
}

func (d discovery) previewServer(task) (notes []trace.Note) {
	issuers := d.issuers()
	for _, issuer := range issuers {
		notes = append(notes, trace.Note{Name: "issuer", Value: issuer, From: "the resource"})
	}
	if len(issuers) != 1 {
		return notes
	}
	standard, _ := parse.ServerLocations(issuers[0])
	return append(notes, wire.Preview(oauth.Gets(trace.ForServer, standard...)...)...)
}

func (d discovery) server(ctx context.Context, a *attempt) chain.Conclusion {
	issuer, err := d.chooseIssuer(ctx, a)
	if err != nil {
		return haltedBy(err)
	}
	legacy := a.State().Resource == nil
	a.Learn(trace.Facts{Issuer: &trace.Issuer{URL: issuer, Legacy: legacy}})
	standard, mistaken := parse.ServerLocations(issuer)
	switch search := oauth.Find(ctx, a.Leg, trace.ForServer, standard); {
	case search == chain.Absent && legacy:
		a.Learn(trace.Facts{Server: chain.DefaultServer(issuer)})
	case search == chain.Absent, search == chain.Unusable:
		a.DoAll(ctx, oauth.Gets(trace.ProbeServer, mistaken...)...)
	}
	return a.Conclude()
}

func (d discovery) chooseIssuer(ctx context.Context, a *attempt) (string, error) {
	listed, former := d.issuers(), a.State().Issuer
	given := slices.IndexFunc(listed, func(url string) bool {
		return strings.TrimSuffix(url, "/") == strings.TrimSuffix(d.config.Issuer, "/")
	})
	switch {
	case d.config.Issuer != "" && given < 0:
		return "", &trace.Halt{Kind: trace.HaltIssuerUnlisted, Detail: d.config.Issuer}
	case d.config.Issuer != "":
		return listed[given], nil
	case len(listed) == 0:
		return "", &trace.Halt{Kind: trace.HaltSettings, Detail: "No authorization server is known: the resource metadata has not named one."}
	case former != nil && slices.Contains(listed, former.URL):
		return former.URL, nil
	case len(listed) == 1:
		return listed[0], nil
	}
	prompt := fmt.Sprintf("The resource lists %d authorization servers.", len(listed))
	answer, err := d.ask(ctx, a.Leg, trace.Question{Kind: trace.AskIssuer, Prompt: prompt, Choices: listed})
	return listed[max(0, slices.Index(listed, answer))], err
}
