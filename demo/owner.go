package demo

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
)

// SetCheck switches design from the next call on. Tokens stay valid.
func (s *Server) SetCheck(check Check) {
	s.notes.mu.Lock()
	defer s.notes.mu.Unlock()
	s.notes.check = check
}

func (s *Server) Check() Check {
	s.notes.mu.Lock()
	defer s.notes.mu.Unlock()
	return s.notes.check
}

// AddProject gives a project to every active connection in its workspace.
func (s *Server) AddProject(project string) error {
	return s.inProject(project, func(c *connection) { c.projects[project] = true })
}

// RemoveProject takes a project from every active connection.
func (s *Server) RemoveProject(project string) error {
	return s.inProject(project, func(c *connection) { delete(c.projects, project) })
}

// Revoke ends every active connection. A later login makes a fresh one.
func (s *Server) Revoke() error {
	s.eachConnection(func(c *connection) { c.revoked = true })
	return nil
}

// SetApproverAccess takes away, or restores, the rights of whoever approved each active connection.
func (s *Server) SetApproverAccess(has bool) error {
	s.eachConnection(func(c *connection) { c.approverLost = !has })
	return nil
}

// MoveNote moves a note to another project of its workspace.
func (s *Server) MoveNote(note, project string) error {
	s.notes.mu.Lock()
	defer s.notes.mu.Unlock()
	n := s.notes.notes[note]
	if n == nil {
		return fmt.Errorf("unknown note %q", note)
	}
	if err := oneOf("project", project, n.workspace.projects); err != nil {
		return err
	}
	n.Project = project
	return nil
}

func (s *Server) inProject(project string, change func(*connection)) error {
	var known []string
	for _, ws := range workspaces() {
		known = append(known, ws.projects...)
	}
	s.eachConnection(func(c *connection) {
		if slices.Contains(c.workspace.projects, project) {
			change(c)
		}
	})
	return oneOf("project", project, known)
}

func (s *Server) eachConnection(visit func(*connection)) {
	s.notes.mu.Lock()
	defer s.notes.mu.Unlock()
	for _, c := range s.notes.connections {
		if !c.revoked {
			visit(c)
		}
	}
}

func (s *Server) routeOwner(mux *http.ServeMux) {
	sameSiteOnly := http.NewCrossOriginProtection()
	route := func(pattern string, done http.Handler, act func(*http.Request) error) {
		mux.Handle(pattern, sameSiteOnly.Handler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if err := act(r); err != nil {
				http.Error(w, err.Error(), http.StatusBadRequest)
				return
			}
			done.ServeHTTP(w, r)
		})))
	}
	ok := replyJSON(http.StatusOK, `{"ok":true}`)
	route("POST /owner/projects/{project}", ok, func(r *http.Request) error { return s.AddProject(r.PathValue("project")) })
	route("DELETE /owner/projects/{project}", ok, func(r *http.Request) error { return s.RemoveProject(r.PathValue("project")) })
	route("POST /owner/notes/{note}/move", ok, s.moveAsRequested)
	route("POST /owner/revoke", ok, func(*http.Request) error { return s.Revoke() })
	route("POST /owner/approver", ok, func(*http.Request) error { return s.SetApproverAccess(true) })
	route("DELETE /owner/approver", ok, func(*http.Request) error { return s.SetApproverAccess(false) })
	route("POST /owner", http.RedirectHandler("/owner", http.StatusSeeOther), s.submitOwnerForm)
	mux.HandleFunc("GET /owner", func(w http.ResponseWriter, _ *http.Request) {
		sendPage(w, http.StatusOK, pagePolicy, "Owner's settings", s.ownerPage())
	})
}

func (s *Server) moveAsRequested(r *http.Request) error {
	var body struct{ Project string }
	if err := json.NewDecoder(r.Body).Decode(&body); err != nil {
		return errors.New(`the body must be JSON such as {"project":"B"}`)
	}
	return s.MoveNote(r.PathValue("note"), body.Project)
}

func (s *Server) submitOwnerForm(r *http.Request) error {
	project := r.PostFormValue("project")
	switch action := r.PostFormValue("action"); action {
	case "add":
		return s.AddProject(project)
	case "remove":
		return s.RemoveProject(project)
	case "move":
		return s.MoveNote(r.PostFormValue("note"), project)
	case "suspend", "restore":
		return s.SetApproverAccess(action == "restore")
	case "revoke":
		return s.Revoke()
	default:
		return fmt.Errorf("unknown action %q", action)
	}
}
