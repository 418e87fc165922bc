package demo

import (
	"sync"
	"sync/atomic"
)

// ledger is what the authorization server remembers.
type ledger struct {
	key      *signingKey
	trusted  *signingKey // the identity provider's and the workload platform's
	proofs   table[bool] // by their jti
	clients  table[*client]
	consents table[*consent]
	codes    table[*voucher]
	refresh  table[*voucher]
	accesses table[*access] // by the token's jti
}

func newLedger() *ledger {
	l := &ledger{key: newSigningKey(), trusted: newSigningKey()}
	for _, c := range preRegistered() {
		l.clients.put(c.ID, c)
	}
	return l
}

// A grant is one approval. Its code and all its tokens fall with it.
type grant struct {
	*authorization
	connection *connection
	revoked    atomic.Bool
}

// A voucher is a code or a refresh token: good for one exchange.
type voucher struct {
	*grant
	spent atomic.Bool
	key   string // the thumbprint that a public client's refresh token is bound to, if any
}

// An access is what one access token stands for.
type access struct {
	id              string
	grant           *grant
	scopes          []string
	projectsAtIssue []string
	key             string // the thumbprint that it is bound to, if any
}

// table is a map that is safe for concurrent use. A missing key gives the zero value.
type table[V any] struct{ entries sync.Map }

func (t *table[V]) put(key string, value V) { t.entries.Store(key, value) }

// putNew reports whether the key was free.
func (t *table[V]) putNew(key string, value V) bool {
	_, taken := t.entries.LoadOrStore(key, value)
	return !taken
}

func (t *table[V]) get(key string) V {
	entry, _ := t.entries.Load(key)
	value, _ := entry.(V)
	return value
}

func (t *table[V]) take(key string) V {
	entry, _ := t.entries.LoadAndDelete(key)
	value, _ := entry.(V)
	return value
}
