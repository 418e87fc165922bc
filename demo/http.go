package demo

import (
	"encoding/json"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

const maxBody = 4 << 20

// send writes a whole reply. A failed write means that the client has left.
func send(w http.ResponseWriter, status int, contentType, body string) {
	w.Header().Set("Content-Type", contentType)
	w.WriteHeader(status)
	_, _ = io.WriteString(w, body)
}

func sendJSON[T any](w http.ResponseWriter, status int, value T) {
	body, err := json.Marshal(value)
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	send(w, status, "application/json", string(body))
}

func accessToken(r *http.Request) string {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") && !presentsBoundToken(r) {
		return ""
	}
	return strings.TrimSpace(token)
}

// isLoopbackHost takes a host with or without a port.
func isLoopbackHost(host string) bool {
	name := strings.ToLower((&url.URL{Host: host}).Hostname())
	return name == "localhost" || strings.HasSuffix(name, ".localhost") || net.ParseIP(name).IsLoopback()
}

// cors opens a handler to browser clients, for the given methods only.
func (d *deployment) cors(next http.HandlerFunc, methods ...string) http.HandlerFunc {
	allowed := strings.Join(methods, ", ")
	return func(w http.ResponseWriter, r *http.Request) {
		h := w.Header()
		if r.Header.Get("Origin") != "" && d.keeps(corsHeaders) {
			h.Set("Access-Control-Allow-Origin", "*")
			h.Set("Access-Control-Expose-Headers", "WWW-Authenticate, "+sessionHeader+", "+nonceHeader)
			if r.Method == http.MethodOptions {
				h.Set("Access-Control-Allow-Methods", allowed)
				h["Access-Control-Allow-Headers"] = r.Header.Values("Access-Control-Request-Headers")
			}
		}
		switch {
		case r.Method == http.MethodOptions:
			w.WriteHeader(http.StatusNoContent)
		case slices.Contains(methods, r.Method):
			next(w, r)
		default:
			h.Set("Allow", allowed)
			http.Error(w, "Method Not Allowed", http.StatusMethodNotAllowed)
		}
	}
}

// loopbackOriginsOnly is the Origin validation that the transport specification requires.
func (d *deployment) loopbackOriginsOnly(next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if origin := r.Header.Get("Origin"); origin != "" && d.keeps(originCheck) {
			if u, err := url.Parse(origin); err != nil || !isLoopbackHost(u.Host) {
				http.Error(w, "Forbidden: invalid Origin header", http.StatusForbidden)
				return
			}
		}
		next(w, r)
	}
}

// An oauthError is a refusal in the form of RFC 6749 §5.2.
type oauthError struct {
	Code        string `json:"error"`
	Description string `json:"error_description,omitempty"`
	onPage      bool   // shown in the browser, because the callback cannot be trusted
}

func (e *oauthError) Error() string { return e.Description }

func refuse(code, description string) *oauthError {
	return &oauthError{Code: code, Description: description}
}

func refuseOnPage(code, description string) *oauthError {
	return &oauthError{Code: code, Description: description, onPage: true}
}

func oauthEndpoint(handle func(http.ResponseWriter, *http.Request) *oauthError) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Cache-Control", "no-store")
		refusal := handle(w, r)
		if refusal == nil {
			return
		}
		status := http.StatusBadRequest
		switch refusal.Code {
		case "invalid_client":
			status = http.StatusUnauthorized
			w.Header().Set("WWW-Authenticate", `Basic realm="notes"`)
		case "server_error":
			status = http.StatusInternalServerError
		}
		sendJSON(w, status, refusal)
	}
}
