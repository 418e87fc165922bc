package demo

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"time"
)

const certificateLifetime = 90 * 24 * time.Hour

// authority is a CA that lives as long as one Server.
type authority struct {
	cert *x509.Certificate
	key  *ecdsa.PrivateKey
}

func newKey() *ecdsa.PrivateKey {
	key, _ := ecdsa.GenerateKey(elliptic.P256(), rand.Reader) // It cannot fail for this curve and source.
	return key
}

func certificateFor(name string) *x509.Certificate {
	now := time.Now()
	return &x509.Certificate{
		Subject:               pkix.Name{CommonName: name},
		NotBefore:             now.Add(-certificateLifetime),
		NotAfter:              now.Add(certificateLifetime),
		BasicConstraintsValid: true,
	}
}

func newAuthority() (*authority, error) {
	key := newKey()
	template := certificateFor("Demo Notes CA")
	template.IsCA, template.KeyUsage = true, x509.KeyUsageCertSign
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return nil, err
	}
	cert, err := x509.ParseCertificate(der)
	return &authority{cert, key}, err
}

func (a *authority) pem() []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: a.cert.Raw})
}

func (d *deployment) issueCertificate() (*tls.Certificate, error) {
	key := newKey()
	leaf := certificateFor("Demo Notes")
	leaf.KeyUsage, leaf.ExtKeyUsage = x509.KeyUsageDigitalSignature, []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth}
	leaf.DNSNames = []string{"localhost"}
	host, _, _ := net.SplitHostPort(d.opts.Listen)
	if ip := net.ParseIP(host); ip != nil {
		leaf.IPAddresses = []net.IP{ip}
	}
	d.leaf.apply(leaf)
	der, err := x509.CreateCertificate(rand.Reader, leaf, d.ca.cert, key.Public(), d.ca.key)
	return &tls.Certificate{Certificate: [][]byte{der, d.ca.cert.Raw}, PrivateKey: key}, err
}
