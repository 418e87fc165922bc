package proxy

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
)

// Variables that name certificates to trust: in addition to the system's, or in their place.
var (
	addingTrust    = []string{"NODE_EXTRA_CA_CERTS", "CODEX_CA_CERTIFICATE"}
	replacingTrust = []string{"SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"}
)

var systemBundles = []string{
	"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem",
}

// Environment lists the variables that send a client through a forward proxy. It writes the certificates that they name
// into a folder. Each file also has what the client trusted before, so that the tunnels that are not read still verify.
func (p *Proxy) Environment(folder string) ([]string, error) {
	variables := []string{
		"HTTPS_PROXY=" + p.URL, "https_proxy=" + p.URL, "HTTP_PROXY=" + p.URL, "http_proxy=" + p.URL,
		"NO_PROXY=", "no_proxy=", "NODE_USE_ENV_PROXY=1",
	}
	written := map[string]string{} // by the file that it extends
	for _, name := range slices.Concat(addingTrust, replacingTrust) {
		before := cmp.Or(os.Getenv(name), os.Getenv("SSL_CERT_FILE"), systemBundle())
		if before == "" && slices.Contains(replacingTrust, name) {
			continue // The system's authorities are in no file, and the client would lose them.
		}
		if written[before] == "" {
			written[before] = filepath.Join(folder, name+".pem")
			trusted, _ := os.ReadFile(before) // The client could not have read it either.
			if err := os.WriteFile(written[before], slices.Concat(p.forward.authority.pem(), trusted), 0o600); err != nil {
				return nil, err
			}
		}
		variables = append(variables, name+"="+written[before])
	}
	return variables, nil
}

func systemBundle() string {
	for _, path := range systemBundles {
		if _, err := os.Stat(path); err == nil {
			return path
		}
	}
	return ""
}
