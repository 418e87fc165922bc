package wire

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"strings"

	"mcpwalk/inspect/trace"
)

var (
	errTooLarge    = errors.New("passed the limit")
	errUndecodable = errors.New("the body cannot be decoded")
)

// fail records on the response why the exchange broke off.
func (c *Client) fail(ctx context.Context, r *trace.Response, o *observer, err error) {
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	var connected, shaking bool
	o.locked(func() { connected, shaking = !o.connected.IsZero(), o.shaking })
	r.Failure = &trace.Failure{Kind: classify(err, connected, shaking, r.Peer.Proxied), Detail: err.Error()}
	if refused, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		describeChain(&r.Peer, refused.UnverifiedCertificates)
	}
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		r.Failure.Detail = fmt.Sprintf("timed out after %v", c.Timeout)
	case r.Failure.Kind == trace.FailCancelled:
		r.Failure.Detail = "cancelled"
	case r.Failure.Kind == trace.FailTooLarge && r.Status == 0:
		r.Failure.Detail = fmt.Sprintf("the header block %v of %d MiB", errTooLarge, MaxDocument>>20)
	}
}

// classify falls back on the error's words where net/http has no type for it.
func classify(err error, connected, shaking, proxied bool) trace.FailureKind {
	says := func(words string) bool { return strings.Contains(err.Error(), words) }
	invalid, isInvalid := errors.AsType[x509.CertificateInvalidError](err)
	switch {
	case errors.Is(err, context.Canceled):
		return trace.FailCancelled
	case errors.Is(err, ErrPrivate):
		return trace.FailPrivate
	case errors.Is(err, errTooLarge), says("headers exceeded"), says("header list larger"):
		return trace.FailTooLarge
	case isInvalid && invalid.Reason == x509.Expired:
		return trace.FailExpired
	case is[x509.HostnameError](err):
		return trace.FailWrongName
	case is[*tls.CertificateVerificationError](err):
		return trace.FailUntrusted
	case is[tls.RecordHeaderError](err):
		return trace.FailNotTLS
	case says("certificate required"), says("bad certificate"), says("tls: unknown certificate"):
		return trace.FailClientCert
	case shaking:
		return trace.FailTLS
	case proxied && !connected:
		return trace.FailProxy
	case is[*net.DNSError](err):
		return trace.FailDNS
	case !connected && says("refused"):
		return trace.FailRefused
	case says("net/http: invalid"), says("unsupported protocol scheme"):
		return trace.FailInvalidInput
	case !connected:
		return trace.FailUnreachable
	case errors.Is(err, context.DeadlineExceeded):
		return trace.FailTimeout
	case errors.Is(err, errUndecodable), says("malformed"), says("Content-Length"), says("chunk"):
		return trace.FailMalformed
	}
	return trace.FailCut
}

func is[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}
