package demo_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"

	"mcpwalk/demo"
)

// prove adds a DPoP proof to a request, and moves its token to that scheme.
func (h *host) prove(r *http.Request) {
	var err error
	if h.key == nil {
		h.key, err = ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
		must(h.t, err)
	}
	claims := map[string]any{"jti": rand.Text(), "htm": r.Method, "htu": r.URL.String(), "iat": time.Now().Unix()}
	token, hasToken := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer ")
	if hasToken {
		hash := sha256.Sum256([]byte(token))
		claims["ath"] = base64.RawURLEncoding.EncodeToString(hash[:])
		r.Header.Set("Authorization", "DPoP "+token)
	}
	options := &jose.SignerOptions{EmbedJWK: true}
	signer, err := jose.NewSigner(jose.SigningKey{Algorithm: jose.ES256, Key: h.key}, options.WithType("dpop+jwt"))
	must(h.t, err)
	proof, err := jwt.Signed(signer).Claims(claims).Serialize()
	must(h.t, err)
	r.Header.Set("DPoP", proof)
}

// callWithoutProof gets a bound token, and presents it as a Bearer token.
func (h *host) callWithoutProof() reply {
	h.proves = true
	token := h.login("notes:read").token()
	h.proves = false
	return h.call(token, "list_notes", "{}")
}

func TestBoundTokensWorkOnlyWithTheirKey(t *testing.T) {
	h := start(t, demo.Options{AutoApprove: true})
	h.proves = true
	tokens := h.login("notes:read")
	expect(t, tokens, `"token_type":"DPoP"`)
	expect(t, h.call(tokens.token(), "list_notes", "{}"), `^200.*note-a1`)

	own := h.key
	h.key = nil
	expect(t, h.call(tokens.token(), "list_notes", "{}"), `^401.*not bound to the key`)
	expect(t, h.refresh(tokens), `^400.*invalid_grant`)
	h.key = own
	expect(t, h.refresh(tokens), `^200.*"token_type":"DPoP"`)
}

func TestOnlyABoundTokenNamesAKey(t *testing.T) {
	for _, proves := range []bool{false, true} {
		h := start(t, demo.Options{AutoApprove: true})
		h.proves = proves
		claims, _ := base64.RawURLEncoding.DecodeString(strings.Split(h.login("notes:read").token(), ".")[1])
		if strings.Contains(string(claims), `"cnf"`) != proves {
			t.Errorf("with proofs %v, the claims are %s", proves, claims)
		}
	}
}

const assertionGrant = "urn:ietf:params:oauth:grant-type:jwt-bearer"

func TestOnlyAWorkloadsOwnJWTIsAGrant(t *testing.T) {
	h := start(t, demo.Options{})
	redeem := func(address string) reply {
		assertion := strings.TrimSpace(h.fetch(address).body)
		return h.submit(h.authOrigin+"/token", formOf("grant_type", assertionGrant, "assertion", assertion, "resource", h.endpoint, "scope", "notes:read"))
	}
	expect(t, h.call(redeem(h.WorkloadTokenURL()).token(), "list_notes", "{}"), `^200.*note-a1`)
	expect(t, redeem(h.IDTokenURL()), `^400.*invalid_grant`)
}

func TestAnIDJAGIsForOneClient(t *testing.T) {
	h := start(t, demo.Options{})
	issued := h.submit(h.authOrigin+"/idp/token", formOf("grant_type", "urn:ietf:params:oauth:grant-type:token-exchange",
		"requested_token_type", "urn:ietf:params:oauth:token-type:id-jag", "subject_token_type", "urn:ietf:params:oauth:token-type:id_token",
		"subject_token", strings.TrimSpace(h.fetch(h.IDTokenURL()).body), "client_id", "demo-sso",
		"audience", h.Issuer, "resource", h.endpoint, "scope", "notes:read"))
	redeem := func() reply { return h.asClient("/token", "grant_type", assertionGrant, "assertion", issued.token()) }
	expect(t, h.call(redeem().token(), "list_notes", "{}"), `^200.*note-a1`)
	h.register("none", callback)
	expect(t, redeem(), `^400.*another client`)
}
