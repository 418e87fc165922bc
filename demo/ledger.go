package demo

import (
	"sync"
	"sync/atomic"
)

// ledger is what the authorization server remembers.
type ledger struct {
	key      *signingKey
	clients  table[*client]
	consents table[*consent]
	codes    table[*voucher]
	refresh  table[*voucher]
	accesses table[*access] // by the token's jti
}

func newLedger() *ledger {
	l := &ledger{key: newSigningKey()}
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
}

// An access is what one access token stands for.
type access struct {
	id              string
	grant           *grant
	scopes          []string
	projectsAtIssue []string
}

// table is a map that is safe for concurrent use. A missing key gives the zero value.
type table[V any] struct{ entries sync.Map }

func (t *table[V]) put(key string, value V) { t.entries.Store(key, value) }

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
