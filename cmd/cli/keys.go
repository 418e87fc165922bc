package cli

import (
	"cmp"
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/rsa"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"strings"

	"github.com/go-jose/go-jose/v4"
	"github.com/tidwall/gjson"

	"mcpwalk/flow"
	"mcpwalk/flow/wire"
	"mcpwalk/inspect/trace"
)

// readKeys loads the files of certificates and keys that the flags name.
func (o *options) readKeys(c *flow.Config) (err error) {
	c.TLS = &tls.Config{InsecureSkipVerify: o.insecure} //nolint:gosec // the user's explicit choice
	if o.caFile != "" {
		certificates, err := readFile(o.caFile)
		if err == nil {
			err = trust(c.TLS, []byte(certificates))
		}
		if err != nil {
			return fmt.Errorf("--cacert %s: %w", o.caFile, err)
		}
	}
	if o.certFile != "" || o.keyFile != "" {
		c.TLS.Certificates, err = readClientCertificate(o.certFile, cmp.Or(o.keyFile, o.certFile))
		if err != nil {
			return fmt.Errorf("--cert and --key: %w", err)
		}
	}
	if o.clientKeyFile != "" {
		c.ClientKey, err = readSigningKey(o.clientKeyFile)
		if err != nil {
			return fmt.Errorf("--client-key %s: %w", o.clientKeyFile, err)
		}
	}
	if o.proofKeyFile != "" {
		c.ProofKey, err = readProofKey(o.proofKeyFile)
		if err != nil {
			return fmt.Errorf("--dpop-key %s: %w", o.proofKeyFile, err)
		}
	}
	return nil
}

// trust adds to the system's authorities, because the authorization server is often a public one.
func trust(config *tls.Config, certificates []byte) (err error) {
	config.RootCAs, err = x509.SystemCertPool()
	if err != nil {
		return err
	}
	if added := config.RootCAs.AppendCertsFromPEM(certificates); !added {
		return errors.New("it holds no PEM certificate (-----BEGIN CERTIFICATE-----)")
	}
	return nil
}

func readClientCertificate(certFile, keyFile string) ([]tls.Certificate, error) {
	if certFile == "" {
		return nil, errors.New("a key needs its certificate")
	}
	certificate, certErr := readFile(certFile)
	key, keyErr := readFile(keyFile)
	pair, err := tls.X509KeyPair([]byte(certificate), []byte(key))
	return []tls.Certificate{pair}, cmp.Or(certErr, keyErr, err)
}

// readSigningKey reads a PEM key, or a JWK, which can also name the key's id and algorithm.
func readSigningKey(path string) (*jose.SigningKey, error) {
	content, err := readFile(path)
	if err != nil {
		return nil, err
	}
	var key jose.JSONWebKey
	if err := key.UnmarshalJSON([]byte(content)); err != nil {
		key.Key = privateKey([]byte(content))
	}
	var algorithm jose.SignatureAlgorithm
	switch private := key.Key.(type) {
	case *rsa.PrivateKey:
		algorithm = jose.RS256
	case *ecdsa.PrivateKey:
		algorithm = map[int]jose.SignatureAlgorithm{256: jose.ES256, 384: jose.ES384, 521: jose.ES512}[private.Params().BitSize]
	case ed25519.PrivateKey:
		algorithm = jose.EdDSA
	default:
		return nil, fmt.Errorf("%s; it must hold an unencrypted RSA, EC or Ed25519 private key, as PEM or as a JWK", describeNonKey(content))
	}
	return &jose.SigningKey{Algorithm: cmp.Or(jose.SignatureAlgorithm(key.Algorithm), algorithm), Key: key}, nil
}

// describeNonKey says what a file has in place of a private key, and never quotes it.
func describeNonKey(content string) string {
	content = strings.TrimSpace(content)
	switch {
	case content == "":
		return "it is empty"
	case strings.Contains(content, "ENCRYPTED"):
		return "its key is encrypted, which openssl pkey can undo"
	case strings.Contains(content, "BEGIN OPENSSH"):
		return "its key is in OpenSSH's format"
	case strings.Contains(content, "PUBLIC KEY-----"), gjson.Get(content, "kty").Exists() && !gjson.Get(content, "d").Exists():
		return "it has no private part"
	case strings.Contains(content, "BEGIN CERTIFICATE"):
		return "it is a certificate"
	case gjson.Get(content, "keys").IsArray():
		return "it is a set of keys, from which jq '.keys[0]' picks one"
	case strings.HasPrefix(content, "{") && !gjson.Valid(content):
		return "it is not valid JSON"
	}
	return "no key in it can be read"
}

func readProofKey(path string) (*trace.ProofKey, error) {
	key, err := readSigningKey(path)
	if err != nil {
		return nil, err
	}
	return wire.NewProofKey(string(key.Algorithm), key.Key.(jose.JSONWebKey).Key)
}

func privateKey(content []byte) crypto.PrivateKey {
	for block, rest := pem.Decode(content); block != nil; block, rest = pem.Decode(rest) {
		if key, err := x509.ParsePKCS8PrivateKey(block.Bytes); err == nil {
			return key
		}
		if key, err := x509.ParseECPrivateKey(block.Bytes); err == nil {
			return key
		}
		if key, err := x509.ParsePKCS1PrivateKey(block.Bytes); err == nil {
			return key
		}
	}
	return nil
}
