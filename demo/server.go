// Package demo is a notes service with an MCP endpoint and its own OAuth
// authorization server, on loopback. It conforms to the specifications unless
// it is started with a fault or a quirk.
//
// It shares no code with the client, so that their bugs cannot cancel out.
package demo

import (
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// Server is a running demo. Its methods are safe for concurrent use.
type Server struct {
	URL      string // the MCP URL to hand to a client
	Issuer   string
	OwnerURL string // the owner's page
	CertPEM  []byte // the CA to trust; nil over plain http, and when the fault is that it is untrusted

	opts         Options
	origin       string   // of the MCP port
	secondOrigin string   // of the other port
	authOrigin   string   // the second origin, but the first in the March era
	aliases      []string // the MCP port under each loopback name, then the second origin
	quirk        twist
	live         atomic.Pointer[deployment]

	ca       *authority
	notes    *notebook
	ledger   *ledger
	sessions *sessions
	secrets  secrets
	exports  table[*export]
	links    table[*link]

	servers []*http.Server
	running sync.WaitGroup
}

// Start listens on two loopback ports and serves until Close.
func Start(opts Options) (*Server, error) {
	opts, err := opts.withDefaults()
	if err != nil {
		return nil, err
	}
	fault, faultErr := find("fault", opts.Fault, faults())
	quirk, quirkErr := find("quirk", opts.Quirk, quirks())
	if err := errors.Join(faultErr, quirkErr); err != nil {
		return nil, err
	}
	opts.Era, err = eraFor(opts.Era, fault, quirk)
	if err != nil {
		return nil, err
	}
	s := &Server{opts: opts, quirk: quirk, notes: newNotebook(opts), ledger: newLedger()}
	if fault.layout.https {
		s.ca, err = newAuthority()
		if err != nil {
			return nil, err
		}
		if !fault.layout.unknownCA {
			s.CertPEM = s.ca.pem()
		}
	}
	first, second, err := listenTwice(opts.Listen)
	if err != nil {
		return nil, err
	}
	s.locate(fault.layout, first.Addr(), second.Addr())
	s.sessions = newSessions(s.newMCPServer(), opts)
	s.deploy(quirk, fault)

	if fault.layout.https {
		first = tls.NewListener(first, &tls.Config{
			GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return s.live.Load().certificate() },
		})
	}
	s.serve(first, func(d *deployment) http.Handler { return d.firstSite })
	s.serve(second, func(d *deployment) http.Handler { return d.secondSite })
	return s, nil
}

func listenTwice(address string) (first, second net.Listener, err error) {
	host, _, err := net.SplitHostPort(address)
	if err != nil || (host != "localhost" && !net.ParseIP(host).IsLoopback()) {
		return nil, nil, fmt.Errorf("cannot listen on %q: the demo needs a loopback address and a port, such as 127.0.0.1:8765", address)
	}
	first, err = net.Listen("tcp", address)
	if err != nil {
		return nil, nil, err
	}
	second, err = net.Listen("tcp", net.JoinHostPort(host, "0"))
	if err != nil {
		return nil, nil, errors.Join(err, first.Close())
	}
	return first, second, nil
}

// locate derives every public URL from the two listening addresses.
func (s *Server) locate(l layout, first, second net.Addr) {
	ip, firstPort, _ := net.SplitHostPort(first.String())
	_, secondPort, _ := net.SplitHostPort(second.String())
	scheme, host := "http://", ip
	if l.https {
		scheme = "https://"
	}
	if l.named || strings.HasPrefix(s.opts.Listen, "localhost:") {
		host = "localhost"
	}
	s.origin = scheme + net.JoinHostPort(host, firstPort)
	s.secondOrigin = "http://" + net.JoinHostPort(host, secondPort)
	for _, name := range []string{ip, "localhost", "mcp.localhost"} {
		s.aliases = append(s.aliases, scheme+net.JoinHostPort(name, firstPort))
	}
	s.aliases = append(s.aliases, s.secondOrigin)
	s.authOrigin = s.secondOrigin
	if s.opts.Era == March {
		s.authOrigin = s.origin
	}
	s.URL, s.Issuer, s.OwnerURL = s.origin+mcpPath, s.authOrigin+l.issuerPath, s.origin+"/owner"
	if l.bareURL {
		s.URL = s.origin
	}
}

func (s *Server) serve(listener net.Listener, site func(*deployment) http.Handler) {
	server := &http.Server{
		ReadHeaderTimeout: time.Minute,
		ErrorLog:          slog.NewLogLogger(slog.DiscardHandler, slog.LevelError), // stderr may be a full-screen UI
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if !isLoopbackHost(r.Host) { // DNS rebinding
				http.Error(w, "Forbidden: invalid Host header", http.StatusForbidden)
				return
			}
			r.Body = http.MaxBytesReader(w, r.Body, maxBody)
			s.secrets.observe(r)
			d := s.live.Load()
			d.throughProxies(site(d), w, r)
		}),
	}
	s.servers = append(s.servers, server)
	s.running.Go(func() { _ = server.Serve(listener) }) // Serve ends only with Close
}

// Close stops both ports and ends every session.
func (s *Server) Close() error {
	var err error
	for _, server := range s.servers {
		err = errors.Join(err, server.Close())
	}
	s.running.Wait()
	s.sessions.close()
	return err
}

// CA is the certificate of the CA, in PEM, even if the fault is that clients do not know it. It is nil over plain http.
func (s *Server) CA() []byte {
	if s.ca == nil {
		return nil
	}
	return s.ca.pem()
}

// Era reports the era being served, which a fault may have chosen.
func (s *Server) Era() Era { return s.opts.Era }

// Repair turns the fault off. URLs, the era and the quirk stay, and so do bad
// tokens already issued. It cannot make a client trust an unknown CA.
func (s *Server) Repair() { s.deploy(s.quirk) }

// ExpireSessions ends every MCP session, as a restart would.
func (s *Server) ExpireSessions() {
	if s.opts.Era != Modern {
		s.sessions.expireAll()
	}
}

// Secrets lists every token, code, verifier, cookie value and client secret
// that the server has issued or received.
func (s *Server) Secrets() (values []string) {
	for value := range s.secrets.seen.Range {
		values = append(values, value.(string))
	}
	return values
}
