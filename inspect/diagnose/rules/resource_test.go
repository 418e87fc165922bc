package rules_test

import (
	"net/http"

	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
	. "mcpwalk/internal/mock"
)

const wellKnown = "/.well-known/oauth-protected-resource"

var bareChallenge = Send(401, "", "WWW-Authenticate", `Bearer error="invalid_token"`)

func resourceCases() []row {
	noPointer, noResource, noServer := challenging(bareChallenge), on(ResourcePath, http.NotFound), on(ServerPath, http.NotFound)
	misplaced := on("/mcp"+wellKnown, Describing("/mcp"))
	describing := func(path string) setup { return on(ResourcePath, Describing(path)) }
	serving := func(body string, headers ...string) setup { return on(ResourcePath, Send(200, body, headers...)) }
	const mismatch = "resource-metadata resource-mismatch"
	return append(spellingCases(),
		demoFault("no-metadata").fails("resource-metadata no-resource-metadata").saying("default endpoints failed too"),
		when("a plain check guesses no endpoints", withoutLogin, noPointer, noResource, noServer).fails("resource-metadata no-resource-metadata").on(trace.MCPServer),
		when("a login guesses them", noPointer, noResource, noServer).warns("guessed-endpoints", "legacy-discovery", "no-pointer"),
		when("only server metadata", noPointer, noResource).warns("legacy-discovery", "no-pointer"),

		when("the metadata crashes", on(ResourcePath, Send(500, ""))).fails("resource-metadata metadata-unavailable").on(trace.MCPServer),
		demoFault("metadata-503").fails("resource-metadata bad-gateway").on(trace.Proxy).waiting(),
		when("an outage is not taken for a legacy server", noPointer, on(ResourcePath, Send(500, ""))).fails("resource-metadata metadata-unavailable").and(offTheLegacyPath),
		when("nor is a 503", noPointer, on(ResourcePath, Send(503, "", "Retry-After", "60"))).fails("resource-metadata metadata-unavailable").and(offTheLegacyPath),
		when("nor is a rate limit", noPointer, on(ResourcePath, Send(429, "", "Retry-After", "60"))).fails("resource-metadata rate-limited").and(offTheLegacyPath),
		demoFault("metadata-behind-login").fails("resource-metadata metadata-protected").on(trace.MCPServer),
		demoFault("html-catchall").fails("resource-metadata metadata-is-html"),
		when("a web page before the document", noPointer, on(ResourcePath, page(200, "App")), on(wellKnown, Describing("/mcp"))).warns("metadata-is-html", "no-pointer"),
		demoFault("metadata-bad-json").fails("resource-metadata metadata-not-json").saying("JSON encoder"),
		when("empty metadata", serving("")).fails("resource-metadata metadata-not-json").saying("Route this path"),
		when("an array for metadata", serving(`[]`)).fails("resource-metadata metadata-not-json"),
		when("an error for metadata", serving(`{"error":"not found"}`)).fails("resource-metadata metadata-not-json").saying("the body is an error").alsoInItsHAR(),

		demoFault("dead-pointer").fails("resource-metadata dead-pointer").on(trace.MCPServer),
		when("the pointer is dead and the default URL works", challenging(pointingTo("$/meta"))).fails("resource-metadata dead-pointer").saying("The document is at $"+ResourcePath),
		when("metadata below the endpoint", noPointer, noResource, noServer, misplaced).fails("resource-metadata resource-metadata-misplaced").saying("$/mcp"+wellKnown),
		when("metadata below the endpoint, in a plain check", withoutLogin, noPointer, noResource, noServer, misplaced).fails("resource-metadata resource-metadata-misplaced"),

		when("no resource field", serving(`{"authorization_servers":["$"]}`)).fails("resource-metadata resource-missing").saying(`"resource": "$/mcp"`),
		when("the server's document in the resource's place", on(ResourcePath, ServerMetadata(""))).fails("resource-metadata resource-missing").saying("This is authorization server metadata"),
		demoFault("internal-urls").fails("resource-metadata resource-other-origin").saying("http://app.internal.invalid:8080/mcp"),
		demoFault("resource-other-path").fails(mismatch).saying("/api/v2/mcp"),
		when("half a segment is no prefix", describing("/mc")).fails(mismatch),
		when("another tenant", atPath("/mcp?tenant=a"), describing("/mcp?tenant=b")).fails(mismatch).and(posts("/token", 0)),
		when("a tenant that the endpoint lacks", describing("/mcp?tenant=b")).fails(mismatch).and(posts("/token", 0)),
		when("another tenant at the root", atPath("/mcp?tenant=a"), describing("/?tenant=b")).fails(mismatch).and(posts("/token", 0)),
		when("the same tenant", atPath("/mcp?tenant=a"), describing("/mcp?tenant=a")).and(posts("/token", 1)),
		when("a query that the resource leaves out", atPath("/mcp?tenant=a"), describing("/mcp")).and(posts("/token", 1)),
		when("a part of the query", atPath("/mcp?tenant=a&view=full"), describing("/mcp?tenant=a")).warns("resource-spelling"),
		when("a trailing slash in the resource", describing("/mcp/")).warns("resource-spelling").saying("$/mcp/"),
		when("a fragment in the resource", describing("/mcp#x")).fails("resource-metadata resource-fragment"),
		demoFault("no-authorization-servers").fails("resource-metadata no-authorization-server"),
		demoQuirk("origin-resource").warns("resource-prefix").remarks("resource-bare-origin"),

		when("a string for a list", serving(`{"resource":"$/mcp","authorization_servers":"$"}`)).warns("metadata-sloppy").saying("authorization_servers is a string"),
		when("metadata as plain text", serving(`{"resource":"$/mcp","authorization_servers":["$"]}`, "Content-Type", "text/plain")).warns("metadata-sloppy").saying("text/plain"),
		when("metadata, but no refusal", withoutLogin, allPublic).warns("no-challenge", "origin-unchecked").saying("no request was refused"),
		when("metadata, and an error for a refusal", withoutLogin, allPublic, on("tools/call", ToolError("Who are you?"))).warns("no-challenge", "origin-unchecked").saying("Who are you?"),
		when("nothing names a scope", listing("$")).remarks("no-scope-hint"),
		when("the resource lists offline_access", serving(`{"resource":"$/mcp","authorization_servers":["$"],"scopes_supported":["offline_access"]}`)).remarks("offline-access-on-resource"),
	)
}

// With no pointer, the metadata must be found at each URL where a client may look.
func spellingCases() (cases []row) {
	for endpoint, locations := range map[string][]string{
		"/mcp/":     {"/mcp/", "/mcp", ""},
		"/mcp?t=a":  {"/mcp?t=a", "/mcp", ""},
		"/mcp/?t=a": {"/mcp/?t=a", "/mcp", ""},
		"/?t=a":     {"?t=a", ""},
		"/":         {""},
	} {
		for _, location := range locations {
			cases = append(cases, when("metadata of "+endpoint+" at "+wellKnown+location, metadataOnlyAt(endpoint, wellKnown+location)).warns("no-pointer"))
		}
	}
	crash := on(ResourcePath+"/", Send(500, ""))
	return append(cases,
		when("a crash at one spelling does not hide the other", calling("read", ""), metadataOnlyAt("/mcp/", ResourcePath), crash).warns("no-pointer"),
		when("a 404 at one spelling does not hide a crash", metadataOnlyAt("/mcp/", "/nowhere"), crash).fails("resource-metadata metadata-unavailable"),
	)
}

// metadataOnlyAt serves the endpoint with a challenge that has no pointer, and its metadata at one URL, query included.
func metadataOnlyAt(endpoint, location string) setup {
	return func(r *rig) {
		atPath(endpoint)(r)
		challengingAt(parse.URL(endpoint).Path, bareChallenge)(r)
		r.mock.On(ResourcePath, http.NotFound).On(parse.URL(location).Path, func(w http.ResponseWriter, request *http.Request) {
			if request.RequestURI != location {
				http.NotFound(w, request)
				return
			}
			Describing(endpoint)(w, request)
		})
	}
}

// listing makes the resource name this issuer.
func listing(issuer string) setup {
	return on(ResourcePath, Send(200, `{"resource":"$/mcp","authorization_servers":["`+issuer+`"]}`))
}

func offTheLegacyPath(r *rig) {
	if n := len(r.mock.Seen(ServerPath, "/register")); n > 0 {
		r.t.Errorf("%d requests on the legacy path", n)
	}
}
