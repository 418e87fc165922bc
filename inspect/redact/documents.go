package redact

import (
	"strings"

	"mcpwalk/inspect/parse"
)

// Document is a kind of text whose harmless members are known. Lists of secret names always lag, so all its other members are masked.
type Document string

// Documents of a login, each as the names of its harmless members.
const (
	TokenRequest Document = `grant_type redirect_uri resource audience scope prompt client_id client_assertion_type token_type_hint
		requested_token_type subject_token_type`

	TokenReply Document = `token_type issued_token_type scope resource expires_in expires_at expires_on ext_expires_in
		refresh_expires_in refresh_token_expires_in not_before not-before-policy created_at issued_at ` + errorMembers

	RegistrationReply Document = `client_id client_id_issued_at client_secret_expires_at client_name client_uri logo_uri tos_uri
		policy_uri jwks_uri application_type redirect_uris post_logout_redirect_uris grant_types response_types scope
		token_endpoint_auth_method subject_type id_token_signed_response_alg registration_client_uri software_id software_version ` + errorMembers

	Callback Document = `state iss scope ` + errorMembers

	Claims Document = `iss aud exp nbf iat auth_time scope scp azp client_id cid appid tid typ token_use gty ver acr amr resource cnf jkt`

	ErrorReply Document = `code status type title errors error_code error_codes errorCode errorSummary msg details description
		hint reason trace_id correlation_id request_id scope resource client_id redirect_uri redirect_uris ` + errorMembers

	errorMembers = `error error_description error_uri message detail`
)

// MaskDocument masks a JSON object or a form. In a text that is neither, it masks whatever looks like a key.
func (s *Secrets) MaskDocument(kind Document, text string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	p := s.passFor(Reply, text)
	p.safe, p.granted = strings.Fields(string(kind)), credential
	if kind == Claims { // An upstream token in a claim belongs to another login.
		p.granted = secret
	}
	trimmed := strings.TrimSpace(strings.TrimPrefix(text, "\uFEFF"))
	firstName, _, isForm := strings.Cut(strings.TrimRight(trimmed, "="), "=")
	switch {
	case strings.HasPrefix(trimmed, "{"):
		return p.run(text)
	case isForm && !strings.ContainsFunc(firstName, isSeparator) && !strings.ContainsAny(trimmed, "<\n"):
		return p.maskForm(text)
	}
	for word := range strings.FieldsFuncSeq(text, isSeparator) {
		if looksLikeKey(word) {
			p.add(kindKey, word, possible)
		}
	}
	return p.run(text)
}

func (p *pass) maskForm(form string) string {
	pairs := strings.Split(form, "&")
	for i, pair := range pairs {
		name, value, _ := strings.Cut(pair, "=")
		if h := p.hidingOf(strings.TrimSpace(name)); h.kind != "" && value != "" {
			pairs[i] = name + "=" + p.add(h.kind, parse.Unescape(strings.TrimSpace(value)), h.sure)
		}
	}
	return p.maskPlain(strings.Join(pairs, "&"))
}

// MaskCallback masks the URL with which the browser comes back.
func (s *Secrets) MaskCallback(url string) string {
	start := strings.IndexAny(url, "?#") + 1
	if start == 0 {
		return s.Mask(url)
	}
	return s.Mask(url[:start]) + s.MaskDocument(Callback, url[start:])
}
