// Package logins keeps logins between runs. The system keyring holds a key for each, and a file
// holds the login encrypted with it: keyrings on Windows and macOS have no room for a long token,
// and a command for a server with no such file never has to wake the keyring. A user without a keyring can ask for a plain file.
package logins

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/gofrs/flock"
	"github.com/zalando/go-keyring"

	"mcpwalk/flow/wire"
	"mcpwalk/inspect/trace"
)

const (
	service       = "mcpwalk"
	formatVersion = 1
	sealedEnding  = ".jwe"
	plainEnding   = ".json"
)

// ErrNoKeyring says that the system keyring is missing, locked or failing.
var ErrNoKeyring = errors.New("no system keyring is available, or it is locked")

type stored struct {
	Version int         `json:"mcpwalk_login"`
	ID      string      `json:"id,omitempty"` // a refresh keeps it, and a new login gets another
	Login   trace.Facts `json:"login"`
	Era     era         `json:"era,omitzero"`
}

// Slot is where the login for one endpoint is kept.
type Slot struct{ account, path string }

// For names the slot by a hash, because a URL may hold a key.
func For(endpoint string) (Slot, error) {
	dir, err := os.UserConfigDir()
	sum := sha256.Sum256([]byte(strings.TrimSuffix(endpoint, "/")))
	account := hex.EncodeToString(sum[:16])
	return Slot{account, filepath.Join(dir, service, "logins", account+sealedEnding)}, err
}

// Plain is the same slot, for keeping a login without a keyring. A slot holds one login, in either form.
func (s Slot) Plain() Slot { return s.withEnding(plainEnding) }

func (s Slot) sealed() Slot { return s.withEnding(sealedEnding) }

func (s Slot) isPlain() bool { return filepath.Ext(s.path) == plainEnding }

func (s Slot) withEnding(ending string) Slot {
	return Slot{s.account, strings.TrimSuffix(s.path, filepath.Ext(s.path)) + ending}
}

func (s Slot) lockPath() string { return s.sealed().path + ".lock" }

func (s Slot) Path() string { return s.path }

// Usable finds out, before a person has gone through a login, whether it could be kept.
func (s Slot) Usable() error {
	if s.isPlain() {
		return os.MkdirAll(filepath.Dir(s.path), 0o700)
	}
	if _, err := keyring.Get(service, s.account); err != nil && !errors.Is(err, keyring.ErrNotFound) {
		return fmt.Errorf("%w (%w)", ErrNoKeyring, err)
	}
	return nil
}

func (s Slot) key(create bool) ([]byte, error) {
	secret, err := keyring.Get(service, s.account)
	if errors.Is(err, keyring.ErrNotFound) && create {
		secret = rand.Text()
		err = keyring.Set(service, s.account, secret)
	}
	switch {
	case errors.Is(err, keyring.ErrNotFound):
		return nil, errors.New("its key is gone from the keyring")
	case err != nil:
		return nil, fmt.Errorf("%w (%w)", ErrNoKeyring, err)
	}
	key := sha256.Sum256([]byte(secret))
	return key[:], nil
}

// Keep puts a new login in the slot, whatever it held.
func (s Slot) Keep(ctx context.Context, login trace.Facts) error {
	if err := os.MkdirAll(filepath.Dir(s.path), 0o700); err != nil {
		return err
	}
	release, err := s.hold(ctx)
	defer release()
	if err != nil {
		return err
	}
	if err := s.write(stored{ID: rand.Text(), Login: login}); err != nil {
		return err
	}
	other := s.Plain()
	if s.isPlain() {
		other = s.sealed()
	}
	_, err = other.remove()
	return err
}

// write replaces the file in one step, so that a crash leaves the old login or the new.
func (s Slot) write(login stored) error {
	login.Version = formatVersion
	content, err := s.encode(login)
	if err != nil {
		return err
	}
	draft := s.path + "." + rand.Text()
	if err := os.WriteFile(draft, []byte(content), 0o600); err != nil {
		return errors.Join(err, os.Remove(draft))
	}
	return os.Rename(draft, s.path)
}

func (s Slot) encode(login stored) (string, error) {
	plain, err := json.Marshal(login)
	if err != nil || s.isPlain() {
		return string(plain), err
	}
	key, err := s.key(true)
	if err != nil {
		return "", err
	}
	encrypter, err := jose.NewEncrypter(jose.A256GCM, jose.Recipient{Algorithm: jose.DIRECT, Key: key}, nil)
	if err != nil {
		return "", err
	}
	sealed, err := encrypter.Encrypt(plain)
	if err != nil {
		return "", err
	}
	return sealed.CompactSerialize()
}

// decode returns no text for a file that the key does not open.
func (s Slot) decode(content []byte) (plain []byte, err error) {
	if s.isPlain() {
		return content, s.checkPrivate()
	}
	key, err := s.key(false)
	if err != nil {
		return nil, err
	}
	if sealed, err := jose.ParseEncryptedCompact(string(content), []jose.KeyAlgorithm{jose.DIRECT}, []jose.ContentEncryption{jose.A256GCM}); err == nil {
		plain, _ = sealed.Decrypt(key)
	}
	return plain, nil
}

// checkPrivate refuses a plain file that others can read, as ssh does with a key. Windows has no such mode.
func (s Slot) checkPrivate() error {
	info, err := os.Stat(s.path)
	if err == nil && runtime.GOOS != "windows" && info.Mode().Perm()&0o077 != 0 {
		return fmt.Errorf("other users have access to %s; run chmod 600 on it", s.path)
	}
	return err
}

// Load returns the slot's login, in whichever form it is kept, or nil if it has none.
func (s Slot) Load() (*Login, error) {
	if login, err := s.Plain().load(); login != nil || err != nil {
		return login, err
	}
	return s.sealed().load()
}

func (s Slot) load() (*Login, error) {
	content, err := os.ReadFile(s.path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	plain, err := s.decode(content)
	if err != nil {
		return nil, err
	}
	var kept stored
	err = json.Unmarshal(plain, &kept)
	switch login := &kept.Login; {
	case err == nil && kept.Version > formatVersion:
		return nil, fmt.Errorf("%s is from a newer mcpwalk", s.path)
	case login.Token == nil || login.Client == nil || login.Issuer == nil || !canProve(login.Token):
		return nil, fmt.Errorf("%s is damaged", s.path)
	}
	kept.Login.Token.Source, kept.Login.Token.Exchange = trace.FromKeyring, 0
	if kept.ID == "" {
		// Every process that reads this file derives the same id, and the first refresh writes it down.
		sum := sha256.Sum256(content)
		kept.ID = hex.EncodeToString(sum[:16])
	}
	return &Login{Facts: kept.Login, slot: s, id: kept.ID, era: kept.Era}, nil
}

// canProve is false for a token with a key that cannot sign.
func canProve(token *trace.Token) bool {
	if token.Key == nil {
		return true
	}
	_, err := wire.DPoP{Key: token.Key}.Prove(wire.Hop{})
	return err == nil
}

// hold waits until no other process holds the slot.
func (s Slot) hold(ctx context.Context) (release func(), err error) {
	lock := flock.New(s.lockPath())
	_, err = lock.TryLockContext(ctx, 10*time.Millisecond)
	return func() { _ = lock.Close() }, err // the process's end would release it too
}

// Forget removes the login and its key. It reports whether there was one.
func (s Slot) Forget() (bool, error) {
	hadPlain, plainErr := s.Plain().remove()
	hadSealed, sealedErr := s.sealed().remove()
	_ = os.Remove(s.lockPath()) // Without a login, it does not matter.
	return hadPlain || hadSealed, errors.Join(plainErr, sealedErr)
}

func (s Slot) remove() (bool, error) {
	if err := os.Remove(s.path); errors.Is(err, fs.ErrNotExist) {
		return false, nil
	} else if err != nil {
		return true, err
	}
	if !s.isPlain() {
		_ = keyring.Delete(service, s.account) // Without the file, the key does not matter.
	}
	return true, nil
}
