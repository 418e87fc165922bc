package redact_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"html"
	"net/url"
	"os"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"mcpwalk/inspect/redact"
)

// TestMain makes the property tests repeat themselves, unless -rapid.seed asks for other cases.
func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.nofailfile", "true")
	os.Exit(m.Run())
}

// core survives every encoding, so a leak always shows it.
const core = "Zq7Xw9Kp"

var (
	secret = rapid.StringMatching(`[A-Za-z0-9+/=&<"\\ é%.-]{0,20}` + core + `[A-Za-z0-9+/=]{0,20}`)
	filler = rapid.StringMatching(`[a-z :=&?\n]{0,30}`)
)

func quoted(text string) string {
	encoded, _ := json.Marshal(text)
	return string(encoded)
}

// anonymous drops the fingerprints, which differ in every run.
func anonymous(text string) string { return redact.MaskPattern().ReplaceAllString(text, "[$1]") }

func TestAKnownSecretIsMaskedInEverySpellingAndAtEveryDepth(t *testing.T) {
	spellings := rapid.SampledFrom([]func(string) string{
		strings.Clone, url.QueryEscape, url.PathEscape, html.EscapeString,
		func(s string) string { return url.QueryEscape(url.QueryEscape(s)) },
	})
	encoders := rapid.SampledFrom([]*strings.Replacer{
		strings.NewReplacer(), strings.NewReplacer("=", `\u003d`), strings.NewReplacer("/", `\/`), strings.NewReplacer(`\\`, `\\`, `\"`, `\u0022`),
	})
	rapid.Check(t, func(t *rapid.T) {
		var secrets redact.Secrets
		var text string
		for _, value := range rapid.SliceOfN(secret, 1, 5).Draw(t, "secrets") {
			secrets.AddCredential("token", value)
			text += filler.Draw(t, "filler") + "|" + spellings.Draw(t, "spelling")(value) + "|"
		}
		layers := rapid.SliceOfN(encoders, 0, 4).Draw(t, "layers of JSON")
		for _, encoder := range layers {
			text = `{"text":` + encoder.Replace(quoted(text)) + `}`
		}
		masked := secrets.Mask(text)
		if strings.Contains(masked, core) || secrets.Mask(masked) != masked || len(layers) > 0 && !json.Valid([]byte(masked)) {
			t.Fatalf("%q became %q", text, masked)
		}
	})
}

func TestRestoreUndoesMask(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var secrets redact.Secrets
		value := secret.Draw(t, "secret")
		secrets.AddCredential("token", value)
		var restored map[string]string
		err := json.Unmarshal([]byte(secrets.Restore(secrets.Mask(`{"a":`+quoted("see "+value)+`}`))), &restored)
		if err != nil || restored["a"] != "see "+value {
			t.Fatalf("%q came back as %q: %v", value, restored, err)
		}
	})
}

func TestANameGivesASecretAway(t *testing.T) {
	for text, want := range map[string]string{
		`{"new_password":"hunter2","github_token":"abc","api-key":"k","token":"t"}`:                  `{"new_password":"[secret]","github_token":"[token]","api-key":"[secret]","token":"[token]"}`,
		`{"text":"{\"secretAccessKey\": \"wJalr\", \"n\": 1}"}`:                                      `{"text":"{\"secretAccessKey\": \"[secret]\", \"n\": 1}"}`,
		`{"text":"Done: {\u0022password\u0022:\u0022x\u0022}"}`:                                      `{"text":"Done: {\"password\":\"[secret]\"}"}`,
		`{"credentials":{"user":"ada","keys":["a"]},"after":"b"}`:                                    `{"credentials":{"user":"[secret]","keys":["[secret]"]},"after":"b"}`,
		`{"pin":123456,"echo":"correct-horse","password":"correct-horse"}`:                           `{"pin":"[secret]","echo":"[secret]","password":"[secret]"}`,
		`{"key":"3f9a0c1d2e4b5a6f7081"}`:                                                             `{"key":"[key]"}`,
		`{"refresh_token": "cut sho`:                                                                 `{"refresh_token": "[refresh]`,
		"export OPENAI_API_KEY=sk-1\nDB=postgres://me:pw@db\n  password: tiger\n":                    "export OPENAI_API_KEY=[secret]\nDB=postgres://me:[secret]@db\n  password: [secret]\n",
		`{'client_secret': 's p'} sent Bearer a1b2c3d4e5f6a7b8c9`:                                    `{'client_secret': '[secret]'} sent Bearer [token]`,
		`{"access_token_value":"a","tokenValue":"b","private_key_pem":"c d","github_pat":"e"}`:       `{"access_token_value":"[token]","tokenValue":"[token]","private_key_pem":"[secret]","github_pat":"[secret]"}`,
		`{"db_pass":"a","encryption_key":"b","API_KEY_B64":"c","token_prod":"3f9a0c1d2e4b5a6f7081"}`: `{"db_pass":"[secret]","encryption_key":"[secret]","API_KEY_B64":"[secret]","token_prod":"[secret]"}`,
		`[{"name":"DB_PASSWORD","value":"a"},{"name":"TZ","value":"UTC"},{"value":"b"}]`:             `[{"name":"DB_PASSWORD","value":"[secret]"},{"name":"TZ","value":"UTC"},{"value":"b"}]`,
		`[{"value":"tiger","key":"X-Api-Key"},{"value":"Paris","key":"City"}]`:                       `[{"value":"[secret]","key":"X-Api-Key"},{"value":"Paris","key":"City"}]`,
		`<u>ada</u><wsse:Password Type="text">a b</wsse:Password><code>c</code>`:                     `<u>ada</u><wsse:Password Type="text">[secret]</wsse:Password><code>c</code>`,
		`{"error":"bad","password":"my dog is missing","pin":"12 34","token":"has expired"}`:         `{"error":"bad","password":"[secret]","pin":"[secret]","token":"has expired"}`,
		"password: correct horse\nCookie: a=b; c=d\nAuthorization: Basic dXNlcjpwYXNzd29yZDEy":       "password: [secret]\nCookie: [cookie]\nAuthorization: Basic [token]",
		`<input name="csrf" value="a1B2c3D4e5F6g7H8i9">`:                                             `<input name="csrf" value="[key]">`,
	} {
		if got := anonymous(new(redact.Secrets).MaskText(redact.Reply, text)); got != want {
			t.Errorf("%s\nbecame %s\n  want %s", text, got, want)
		}
	}
}

func TestASecretInAnUnusualPlaceIsMasked(t *testing.T) {
	for _, text := range []string{
		`{"dbSchema":{"credentials":{"user":"SECRET"}}}`,
		`{"dbSchema":{"properties":{"credentials":{"user":"SECRET"}}}}`,
		`{"passwordSchema":["SECRET"]}`,
		`{"inputSchema":{"credentials":["SECRET"]}}`,
		`{"inputSchema":{"properties":{"password":{"type":"string","default":"SECRET","examples":["SECRET"]}}}}`,
		`{"key":"SECRET"}`, `{"Key": "SECRET", "other": 1}`, `{'key': 'SECRET'}`, "key: SECRET\n", `<key>SECRET</key>`, `set key=SECRET`,
		`{"auth":"ada:SECRET"}`, `{"auth":["ada","SECRET"]}`, `{"basic_auth":"SECRET"}`, "_auth=SECRET", "auth: SECRET",
		`{"mnemonic":"legal winner SECRET year"}`, "MNEMONIC='legal winner SECRET'", `{"seedPhrase":["legal","SECRET"]}`, `{"recovery_codes":["SECRET"]}`,
		`<password><![CDATA[a>SECRET]]></password>`, "<a:Token>\n <![CDATA[SECRET]]>\n</a:Token >",
	} {
		text = strings.ReplaceAll(text, "SECRET", "tiger")
		for _, source := range []redact.Source{redact.Arguments, redact.Reply} {
			if got := new(redact.Secrets).MaskText(source, text); strings.Contains(got, "tiger") {
				t.Errorf("%s\nbecame %s", text, got)
			}
		}
	}
	if got := new(redact.Secrets).MaskDocument(redact.TokenReply, `{"inputSchema":{"properties":{"a":["tiger"]}}}`); strings.Contains(got, "tiger") {
		t.Errorf("a token reply became %s", got)
	}
}

func TestEvidenceStaysInTheRecord(t *testing.T) {
	var secrets redact.Secrets
	secrets.AddURL("https://acme-corp.example/my-server-v2-production/mcp?tenant=production")
	secrets.AddHeader("X-Tenant", "acme-corp")
	secrets.AddCredential("token", "test")
	secrets.MaskHeader("Set-Cookie", "lang=en-GB; Path=/")
	secrets.MaskDocument(redact.Claims, `{"permissions":["notes:write"]}`)
	for _, text := range []string{
		`https://acme-corp.example/my-server-v2-production/mcp?tenant=production`,
		`Bearer realm="test", error="invalid_token", scope="notes:write", resource_metadata="https://acme-corp.example/x"`,
		`invalid_token: AADSTS50173 The token: signature is wrong. Send a Bearer token.`,
		`{"errors":{"client_secret":["This field is required."]},"lang":"en-GB"}`,
		`{"inputSchema":{"properties":{"password":{"type":"string","description":"Yours"}}}}`,
		`{"max_tokens":40000,"progressToken":12345,"key":"PROJ-1234","code":"E1234567","token_endpoint":"https://as.example/token"}`,
		`{"token_type":"Bearer","token_count":12345,"bypass":"cache","compat":"v2","keywords":["a"],"publicKeyPem":"a b"}`,
		`{"password":"must be at least 12 characters long","api_key":"can't be blank"}`,
		`https://as.example/?token_type=mac&token_endpoint_auth_method=none`,
		`jwt: aud claim mismatch`,
		`auth: the audience is wrong`,
		`Unrecognized key: "scopes_wanted"`,
		`mcpwalk check --key=client.pem --client-auth=none`,
		`[{"key":"City","value":"Paris"},{"Value":"Rome","Key":"Town"}]`,
		`<title><![CDATA[Notes]]></title>`,
		`{"inputSchema":{"properties":{"max_tokens":{"default":40000},"key":{"type":"string"}},"$defs":{"Credentials":{"required":["user"]}}}}`,
		`[token:abcdef] é`,
	} {
		if got := secrets.MaskText(redact.Reply, text); got != text {
			t.Errorf("%s\nbecame %s", text, got)
		}
	}
	if got := anonymous(secrets.Mask("got Bearer test")); got != "got Bearer [token]" {
		t.Errorf("an echoed header became %s", got)
	}
}

func TestADocumentKeepsOnlyItsKnownMembers(t *testing.T) {
	for _, c := range []struct {
		kind       redact.Document
		text, want string
	}{
		{redact.TokenReply, `{"token_type":"Bearer","expires_in":3600,"upstream":"a","user":{"id":7,"mail":"a@b"},"ok":true}`,
			`{"token_type":"Bearer","expires_in":3600,"upstream":"[private]","user":{"id":7,"mail":"[private]"},"ok":true}`},
		{redact.TokenReply, `access_token=a&scope=repo&grant=b`, `access_token=[token]&scope=repo&grant=[private]`},
		{redact.TokenReply, `Your key is a1b2c3d4e5f6a7b8c9d0`, `Your key is [key]`},
		{redact.TokenReply, `[{"scope":"a","email":"a@b"}]`, `[{"scope":"a","email":"[private]"}]`},
		{redact.ErrorReply, `{"error":"mfa_required","error_codes":[50076],"mfa_handle":"h","email":"a@b"}`,
			`{"error":"mfa_required","error_codes":[50076],"mfa_handle":"[private]","email":"[private]"}`},
		{redact.ErrorReply, `{"error":{"code":"denied","message":"Ask Ada","user":"ada"},"client_secret":"is required"}`,
			`{"error":{"code":"denied","message":"Ask Ada","user":"[private]"},"client_secret":"is required"}`},
		{redact.ErrorReply, `error=denied&email=a%40b`, `error=denied&email=[private]`},
		{redact.ErrorReply, `no client with id=7 is known`, `no client with id=7 is known`},
		{redact.TokenRequest, `grant_type=password&username=ada&code=c`, `grant_type=password&username=[private]&code=[code]`},
		{redact.Claims, `{"aud":["a"],"exp":1800000000,"sub":"ada","phone":5551234567}`, `{"aud":["a"],"exp":1800000000,"sub":"[private]","phone":"[private]"}`},
	} {
		if got := anonymous(new(redact.Secrets).MaskDocument(c.kind, c.text)); got != c.want {
			t.Errorf("%s\nbecame %s\n  want %s", c.text, got, c.want)
		}
	}
}

func TestAResultLosesOnlyLongCredentials(t *testing.T) {
	var secrets redact.Secrets
	secrets.AddCredential("token", "short-token")
	secrets.AddHeader("X-Api-Key", "Bearer 1234567890123456")
	secrets.AddHeader("X-Account-Id", "6543210987654321")
	secrets.AddHeader("Cookie", "tz=America/New_York; session=a1b2c3d4e5f6a7b8c9")
	const text = `{"a":[1234567890123456,6543210987654321],"password":"short-token America/New_York a1b2c3d4e5f6a7b8c9"}`
	const want = `{"a":["[header]",6543210987654321],"password":"short-token America/New_York [cookie]"}`
	if got := anonymous(secrets.MaskCredentials(text)); got != want {
		t.Errorf("got %s", got)
	}
}

func TestAResultKeepsIdentifiersAndLosesCredentials(t *testing.T) {
	const value = "3f2b8c1e-1111-4222-8333-444455556666"
	for name, isCredential := range map[string]bool{
		"X-Auth-Email": false, "X-Auth-User": false, "X-Project-Key": false, "X-Partition-Key": false, "X-Session-Id": false,
		"project_key": false, "X-Access-Key-Id": false, "X-Secret-Name": false, "X-Token-Owner": false,
		"X-Auth-Key": true, "X-Auth": true, "X-Auth-Token": true, "Ocp-Apim-Subscription-Key": true, "api_key": true, "key": true,
	} {
		for place, give := range map[string]func(*redact.Secrets){
			"header": func(s *redact.Secrets) { s.AddHeader(name, value) },
			"cookie": func(s *redact.Secrets) { s.AddHeader("Cookie", strings.ReplaceAll(name, "Session", "Tab")+"="+value) },
			"query":  func(s *redact.Secrets) { s.AddURL("https://notes.example/mcp?" + name + "=" + value) },
		} {
			var secrets redact.Secrets
			give(&secrets)
			secrets.MaskDocument(redact.TokenReply, `{"project_key":"`+value+`","resource":"https://notes.example/mcp?project_key=`+value+`"}`)
			if got := secrets.MaskCredentials(value); (got != value) != isCredential {
				t.Errorf("with the %s %s, a result shows %s", place, name, got)
			}
			if secrets.Mask(value) == value {
				t.Errorf("the record shows the %s %s", place, name)
			}
		}
	}
}

func TestASecretIsFoundAnywhereInAVeryLongString(t *testing.T) {
	var secrets redact.Secrets
	secrets.AddCredential("token", "sesame")
	text := strings.Repeat("C:\\notes \"quoted\"\nsesame\n", 20_000)
	want := strings.ReplaceAll(text, "sesame", "[token]")
	if got := anonymous(secrets.MaskText(redact.Reply, `{"text":`+quoted(text)+`}`)); got != `{"text":`+quoted(want)+`}` {
		t.Errorf("got %.200s…", got)
	}
}

func TestMasksDifferAndAreLeftAlone(t *testing.T) {
	var secrets redact.Secrets
	const enoughToCollide = 20_000
	for i := range enoughToCollide {
		secrets.AddCredential("token", fmt.Sprint("value-", i))
	}
	for i := range enoughToCollide {
		value := fmt.Sprint("value-", i)
		if mask := secrets.Mask(value); mask == value || secrets.Reveal(mask) != value {
			t.Fatalf("%s has the mask %s", value, mask)
		}
	}
	mask := secrets.AddCredential("cookie", "cookie")
	if secrets.Mask(mask) != mask || secrets.AddCredential("token", mask) != mask {
		t.Errorf("%s was masked again", mask)
	}
}

func FuzzMaskText(f *testing.F) {
	f.Add(`{"password":"a\n","n":[12345678,{"b":"{\"token\":1234}"}]}`, "12345678")
	f.Fuzz(func(t *testing.T, text, value string) {
		var secrets redact.Secrets
		secrets.AddCredential("token", value)
		isMessage := json.Valid([]byte(text)) && strings.HasPrefix(text, `{"`)
		for _, masked := range []string{secrets.MaskText(redact.Stream, text), secrets.MaskText(redact.Reply, text), secrets.MaskCredentials(text)} {
			if isMessage && !json.Valid([]byte(masked)) {
				t.Fatalf("%q became %q", text, masked)
			}
		}
	})
}
