package parse

import (
	"encoding/base64"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// JWT is the readable part of a signed token, as raw JSON. Nothing in it is verified.
type JWT struct {
	Header string `json:"header"`
	Claims string `json:"claims"`
}

// DecodeJWT returns nil for an opaque or encrypted token.
func DecodeJWT(token string) *JWT {
	parts := strings.Split(token, ".")
	if len(parts) != 3 {
		return nil
	}
	for i, part := range parts[:2] {
		decoded, err := base64.RawURLEncoding.DecodeString(strings.TrimRight(part, "="))
		if _, notObject := Object(string(decoded)); err != nil || notObject != nil {
			return nil
		}
		parts[i] = string(decoded)
	}
	return &JWT{parts[0], parts[1]}
}

// Claim returns one claim. A nil JWT has none.
func (j *JWT) Claim(name string) gjson.Result {
	if j == nil {
		return gjson.Result{}
	}
	return gjson.Get(j.Claims, gjson.Escape(name))
}

// Time reads a claim that holds seconds since 1970, or gives the zero time.
func (j *JWT) Time(name string) time.Time {
	const year9999 = 253370764800
	if seconds := j.Claim(name).Int(); seconds > 0 {
		return time.Unix(min(seconds, year9999), 0).UTC()
	}
	return time.Time{}
}
