package logins

import "sync"

// KeptClient tells whether the login that is kept for an endpoint may have a client. One that cannot be read may have any.
// The login is read at the first question, so a walk that asks none leaves the keyring alone.
func KeptClient(endpoint string) func(id string) bool {
	load := sync.OnceValues(func() (*Login, error) {
		slot, err := For(endpoint)
		if err != nil {
			return nil, nil // Without a folder for them, no login is kept.
		}
		return slot.Load()
	})
	return func(id string) bool {
		kept, err := load()
		return err != nil || kept != nil && kept.Client.ID == id
	}
}
