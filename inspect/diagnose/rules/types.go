package rules

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"mcpwalk/inspect/diagnose"
	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

// typeRules cover the JSON types of standard members. Those of lesser members of metadata and of a token reply are in the rules on sloppiness.
func typeRules() []Rule {
	return family(Rule{}, []Rule{{
		ID: "metadata-wrong-type", Source: "RFC 9728 §2", At: metadataSteps, Amend: citeServerRFC,
		Summary: "A member of the metadata that the login depends on is not a string.",
		Fix:     "Write it as one JSON string. A server with several URLs serves one document for each.",
		Needs:   needs{finished},
		Explains: ids{
			"resource-other-origin", "resource-mismatch", "resource-missing", "resource-fragment",
			"issuer-mismatch", "endpoint-missing", "insecure-url", "metadata-sloppy",
		},
		Layer: diagnose.Transport, Expected: "a string", Check: vitalMemberMistyped,
	}, {
		ID: "redirect-uri-replaced", Step: trace.StepRegister, Severity: trace.Warning, Source: "RFC 7591 §3.2.1",
		Summary: "The registration reply has other redirect URIs than the client asked for. A client that takes the reply at its word cannot receive its code.",
		Fix:     "Return the client's own redirect_uris.",
		Needs:   needs{finished, is2xx},
		Check: func(e *evidence) *match {
			asked, onFile := parse.URL(gjson.Get(e.Body, "redirect_uris.0").Str), parse.Strings(gjson.Get(e.Response.Body, "redirect_uris"))
			isAsked := func(uri string) bool { // A loopback URI may be kept without its port.
				kept := parse.URL(uri)
				return kept.Path == asked.Path && kept.Hostname() == asked.Hostname() && (kept.Port() == asked.Port() || kept.Port() == "")
			}
			if len(onFile) == 0 || slices.ContainsFunc(onFile, isAsked) {
				return nil
			}
			return &match{Seen: list(onFile), Expected: asked.String()}
		},
	}, {
		ID: "sloppy-registration-reply", Step: trace.StepRegister, Severity: trace.Warning, Source: "RFC 7591 §2 and §3.2.1",
		Summary: "The registration reply is readable, but clients that validate it will refuse it.",
		Fix:     "Leave out the members that have no value, and send lists as arrays and times as numbers.",
		Needs:   needs{finished, is2xx},
		Check: func(e *evidence) *match {
			return listing("Strict clients will refuse the registration reply: %s.", mistyped(e.Response.Body, clientMembers))
		},
	}})
}

// A memberType is a JSON type, with the names of the standard members that have it.
type memberType struct {
	name    string
	fits    func(gjson.Result) bool
	members string
}

func metadataMembers() []memberType {
	return []memberType{
		{"a string", isString, `resource issuer authorization_endpoint token_endpoint registration_endpoint revocation_endpoint introspection_endpoint
			userinfo_endpoint jwks_uri service_documentation op_policy_uri op_tos_uri resource_name resource_documentation resource_policy_uri resource_tos_uri signed_metadata`},
		{"an array of strings", isStrings, `authorization_servers scopes_supported bearer_methods_supported resource_signing_alg_values_supported
			authorization_details_types_supported dpop_signing_alg_values_supported response_types_supported response_modes_supported grant_types_supported
			token_endpoint_auth_methods_supported token_endpoint_auth_signing_alg_values_supported revocation_endpoint_auth_methods_supported
			revocation_endpoint_auth_signing_alg_values_supported introspection_endpoint_auth_methods_supported introspection_endpoint_auth_signing_alg_values_supported
			code_challenge_methods_supported ui_locales_supported subject_types_supported id_token_signing_alg_values_supported claims_supported`},
		{"a boolean", gjson.Result.IsBool, `client_id_metadata_document_supported authorization_response_iss_parameter_supported
			tls_client_certificate_bound_access_tokens dpop_bound_access_tokens_required`},
	}
}

func clientMembers() []memberType {
	return []memberType{
		{"a string", isString, "client_id client_secret client_name scope token_endpoint_auth_method software_id software_version software_statement"},
		{"a URL", func(value gjson.Result) bool { return strings.Contains(value.Str, ":") }, "client_uri logo_uri tos_uri policy_uri jwks_uri"},
		{"an array of strings", isStrings, "redirect_uris grant_types response_types contacts"},
		{"a number", func(value gjson.Result) bool { return value.Type == gjson.Number }, "client_id_issued_at client_secret_expires_at"},
	}
}

// tokenMembers leaves out expires_in and scope, which the token's own problems cover unless they are null.
func tokenMembers() []memberType {
	return []memberType{
		{"a string", isString, "access_token token_type refresh_token id_token"},
		{"a value", func(value gjson.Result) bool { return value.Type != gjson.Null }, "scope expires_in"},
	}
}

func isString(value gjson.Result) bool { return value.Type == gjson.String }

func isStrings(value gjson.Result) bool {
	return value.IsArray() && !slices.ContainsFunc(value.Array(), func(item gjson.Result) bool { return !isString(item) })
}

// mistyped describes the standard members of a JSON object that have another type than they should.
func mistyped(object string, types func() []memberType) (problems []string) {
	document := gjson.Parse(object)
	if !document.IsObject() {
		return nil
	}
	for _, wanted := range types() {
		for name := range strings.FieldsSeq(wanted.members) {
			if value := document.Get(name); value.Exists() && !wanted.fits(value) {
				problems = append(problems, name+" is "+typeOf(value)+", not "+wanted.name)
			}
		}
	}
	return problems
}

func typeOf(value gjson.Result) string {
	switch {
	case value.IsArray():
		return "an array"
	case value.IsObject():
		return "an object"
	case value.IsBool():
		return "a boolean"
	case value.Type == gjson.Number:
		return "a number"
	case value.Type == gjson.Null:
		return "null"
	case value.Str == "":
		return "empty"
	}
	return "a string"
}

func vitalMemberMistyped(e *evidence) *match {
	vital := []string{"resource"}
	if e.Step == trace.StepServerMetadata {
		vital = []string{"issuer", "authorization_endpoint", "token_endpoint"}
	}
	for _, name := range vital {
		value := gjson.Get(e.Response.Body, name)
		if e.OK() && value.Type != gjson.Null && !isString(value) {
			return &match{Cause: "The metadata's " + name + " is " + typeOf(value) + ", and it must be a string.", Seen: diagnose.Clip(value.Raw, 200)}
		}
	}
	return nil
}
