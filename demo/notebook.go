package demo

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
)

type workspace struct {
	id, name string
	projects []string
}

func workspaces() []workspace {
	return []workspace{
		{"product", "Product team", []string{"A", "B"}},
		{"personal", "Personal", []string{"C"}},
	}
}

type note struct {
	ID        string `json:"id"`
	Project   string `json:"project"`
	Text      string `json:"text"`
	Version   int    `json:"version"`
	workspace workspace
}

// A connection is one user's standing approval for one workspace.
type connection struct {
	id, user  string
	workspace workspace

	// Guarded by notebook.mu.
	projects     map[string]bool
	revoked      bool
	approverLost bool
	writes       map[string]write // by idempotency key
}

// A write is a change to one note. Version 0 matches any version.
type write struct {
	note    string
	version int
	text    string
	delete  bool
}

// notebook holds the notes and decides who may touch them.
type notebook struct {
	noProjects bool

	mu          sync.Mutex
	check       Check
	notes       map[string]*note
	connections []*connection
}

// Each denial starts with its reason code.
var (
	errRevoked      = errors.New("connection_revoked: the owner has revoked this connection")
	errApproverLost = errors.New("approver_lost_access: the person who approved this connection no longer has access")
	errNotFound     = errors.New("not_found: this workspace has no such note")
	errNotInProject = errors.New("not_in_project: the note is in a project that this connection has not been given")
	errKeyReused    = errors.New("idempotency_conflict: this key was used for a different write")
)

func newNotebook(opts Options) *notebook {
	all := workspaces()
	return &notebook{check: opts.Check, noProjects: opts.NoProjects, notes: map[string]*note{
		"note-a1": {"note-a1", "A", "Q3 launch checklist", 1, all[0]},
		"note-b1": {"note-b1", "B", "Hiring plan", 1, all[0]},
		"note-c1": {"note-c1", "C", "Reading list", 1, all[1]},
	}}
}

// connect reuses the user's active connection to the workspace, or makes one.
func (b *notebook) connect(user string, ws workspace) *connection {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, c := range b.connections {
		if c.user == user && c.workspace.id == ws.id && !c.revoked {
			return c
		}
	}
	c := &connection{
		id: fmt.Sprintf("conn-%d", len(b.connections)+1), user: user, workspace: ws,
		projects: map[string]bool{}, writes: map[string]write{},
	}
	if !b.noProjects {
		c.projects[ws.projects[0]] = true
	}
	b.connections = append(b.connections, c)
	return c
}

func (b *notebook) isActive(c *connection) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return !c.revoked
}

func (b *notebook) projectsOf(c *connection) []string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Sorted(maps.Keys(c.projects))
}

// reach is the whole difference between the two designs. It needs b.mu held.
func (b *notebook) reach(a *access) (projects []string, err error) {
	switch c := a.grant.connection; {
	case b.check == TokenOnly:
		return a.projectsAtIssue, nil
	case c.revoked:
		return nil, errRevoked
	case c.approverLost:
		return nil, errApproverLost
	default:
		return slices.Collect(maps.Keys(c.projects)), nil
	}
}

// open looks up the note's project live, in both designs. It needs b.mu held.
func (b *notebook) open(a *access, id string) (*note, error) {
	projects, err := b.reach(a)
	switch n := b.notes[id]; {
	case err != nil:
		return nil, err
	case n == nil || n.workspace.id != a.grant.connection.workspace.id:
		return nil, errNotFound
	case !slices.Contains(projects, n.Project):
		return nil, errNotInProject
	default:
		return n, nil
	}
}

func (b *notebook) list(a *access) ([]string, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	projects, err := b.reach(a)
	ids := []string{}
	for id, n := range b.notes {
		if slices.Contains(projects, n.Project) {
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	return ids, err
}

func (b *notebook) read(a *access, id string) (note, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	n, err := b.open(a, id)
	if err != nil {
		return note{}, err
	}
	return *n, nil
}

// apply makes a write once: the same key and write again succeeds and changes nothing.
func (b *notebook) apply(a *access, key string, w write) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	writes := a.grant.connection.writes
	earlier, replay := writes[key]
	n, err := b.open(a, w.note)
	switch {
	case replay && earlier != w:
		return errKeyReused
	case replay && (err == nil || errors.Is(err, errNotFound)):
		return nil
	case err != nil:
		return err
	case w.version != 0 && w.version != n.Version:
		return fmt.Errorf("version_conflict: expected version %d, but the note is at version %d", w.version, n.Version)
	case w.delete:
		delete(b.notes, n.ID)
	default:
		n.Text = w.text
		n.Version++
	}
	if key != "" {
		writes[key] = w
	}
	return nil
}
