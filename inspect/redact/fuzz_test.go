package redact_test

import (
	"encoding/json"
	"strings"
	"testing"

	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/redact"
)

const credential = "Zq7Lw2Xk9Vb4Nc8Rt5Ym3Hd6"

// FuzzCredentialNeverShows puts a known credential between any two texts, and sends that through each kind of masking.
func FuzzCredentialNeverShows(f *testing.F) {
	f.Add(`{"access_token":"`, `","scope":"a","n":{"email":"a@b.example"}}`)
	f.Add("https://app.example/cb?state=s&code=", "&iss=https%3A%2F%2Fa.example#x")
	f.Add("event: message\ndata: {\"params\":{\"data\":\"Bearer ", "\"}}\n\n")
	f.Add("sid=", "; Path=/; HttpOnly")
	f.Fuzz(func(t *testing.T, before, after string) {
		text := before + credential + after
		var secrets redact.Secrets
		secrets.AddCredential("token", credential)
		records := map[string]string{"callback": secrets.MaskCallback(text), "own words": secrets.Mask(text)}
		for _, header := range []string{"Authorization", "Cookie", "Set-Cookie", "Location", "WWW-Authenticate", "X-Other"} {
			records[header] = secrets.MaskHeader(header, text)
		}
		for name, source := range map[string]redact.Source{"arguments": redact.Arguments, "reply": redact.Reply, "notification": redact.Notification, "stream": redact.Stream} {
			records[name] = secrets.MaskText(source, text)
		}
		for name, kind := range map[string]redact.Document{"form": redact.TokenRequest, "token": redact.TokenReply, "claims": redact.Claims, "error": redact.ErrorReply} {
			records[name] = secrets.MaskDocument(kind, text)
		}
		for name, masked := range records {
			if strings.Contains(masked, credential) {
				t.Errorf("as %s, %q became %q", name, text, masked)
			}
			restored := secrets.Restore(masked)
			if json.Valid([]byte(masked)) && !json.Valid([]byte(restored)) {
				t.Errorf("as %s, %q was restored to %q", name, masked, restored)
			}
		}
	})
}

func TestThePartsOfAHeaderThatAreKeptHideSecretsToo(t *testing.T) {
	var secrets redact.Secrets
	secrets.AddCredential("token", credential)
	for _, header := range parse.Pairs(
		"Cookie", "a=b; seen_"+credential+"=1",
		"Set-Cookie", credential+"=1",
		"Set-Cookie", "a=b; Path=/s/"+credential,
		"Authorization", "x:"+credential+" signature",
	) {
		masked := secrets.MaskHeader(header.Name, header.Value)
		if strings.Contains(masked, credential) {
			t.Errorf("%s: %s", header.Name, masked)
		}
	}
	masked := new(redact.Secrets).MaskHeader("Cookie", credential+"==")
	if strings.Contains(masked, credential) {
		t.Errorf("a padded key was taken for a cookie's name: %s", masked)
	}
}
