package config

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

// Discover lists the servers in the current project's and the user's files,
// nearest first. A file that cannot be read gives an error and hides no other.
func Discover() (servers []Server, problems []error) {
	project := projectDirs()
	var entries []scoped
	seen := map[string]bool{}
	readAll := func(s scope, paths []string) {
		for _, path := range paths {
			if seen[path] { // the project may be the home directory
				continue
			}
			seen[path] = true
			found, err := read(path, s, project)
			entries = append(entries, found...)
			if isAbsent := errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR); err != nil && !isAbsent {
				problems = append(problems, err)
			}
		}
	}
	readAll(keptScope, []string{keptPath()})
	for _, dir := range project {
		for _, name := range projectFiles {
			readAll(projectScope, []string{filepath.Join(dir, name)})
		}
	}
	readAll(userScope, userFiles())
	return nearestFirst(entries), problems
}

// projectDirs is the current directory and, inside a Git repository, its parents up to the root of that.
func projectDirs() []string {
	here, err := os.Getwd()
	if err != nil {
		return nil
	}
	for dirs := []string{here}; ; {
		dir := dirs[len(dirs)-1]
		if _, err := os.Stat(filepath.Join(dir, ".git")); err == nil {
			return dirs
		}
		if filepath.Dir(dir) == dir {
			return dirs[:1]
		}
		dirs = append(dirs, filepath.Dir(dir))
	}
}

// Find picks a usable server from a file or, with an empty path, from the
// discovered ones. The name may be empty if there is only one HTTP server.
func Find(path, name string) (Server, error) {
	if path == "" {
		servers, problems := Discover()
		servers = preferred(servers, name)
		server, err := pick(servers, name, "the kept servers and your hosts' configuration")
		if err != nil {
			return Server{}, errors.Join(append([]error{err}, problems...)...)
		}
		return server, nil
	}
	servers, err := Read(path)
	if err != nil {
		return Server{}, err
	}
	return pick(servers, name, path)
}

// preferred narrows the search to the kept servers if one has the name, or else to Claude Code, VS Code and Cursor if they have it.
// So a name that scripts rely on keeps its meaning when another host uses it too.
func preferred(servers []Server, name string) []Server {
	for _, apps := range [][]string{{Kept}, {claudeCode, vsCode, cursor}} {
		theirs := slices.DeleteFunc(slices.Clone(servers), func(s Server) bool { return !slices.Contains(apps, s.App) })
		if slices.ContainsFunc(theirs, func(s Server) bool { return s.Name == name && s.URL != "" }) {
			return theirs
		}
	}
	return servers
}

func pick(servers []Server, name, place string) (Server, error) {
	matches := matching(servers, name)
	differs := func(s Server) bool { return s.URL != matches[0].URL }
	switch {
	case len(servers) == 0:
		return Server{}, fmt.Errorf(`no MCP server in %s: expected entries under "mcpServers" or "servers", or "mcp_servers", "mcp" or "context_servers"`, place)
	case len(matches) == 0 && name == "":
		return Server{}, fmt.Errorf("no HTTP server in %s, which has %s", place, names(servers))
	case len(matches) == 0:
		return Server{}, fmt.Errorf("no server named %q in %s, which has %s", name, place, names(servers))
	case slices.ContainsFunc(matches, differs) && slices.ContainsFunc(matches, func(s Server) bool { return s.Name != matches[0].Name }):
		return Server{}, fmt.Errorf("several servers in %s; choose one with --server: %s", place, names(matches))
	case slices.ContainsFunc(matches, differs):
		return Server{}, fmt.Errorf("%q names different servers; choose a file with --config: %s",
			matches[0].Name, list(matches, func(s Server) string { return s.File }))
	}
	s := matches[max(0, slices.IndexFunc(matches, func(s Server) bool { return s.NotApplicable == "" }))]
	if s.NotApplicable != "" {
		return Server{}, fmt.Errorf("cannot use %q from %s: %s", s.Name, s.File, s.NotApplicable)
	}
	return s, nil
}

// matching lists the servers that a name can mean, without those that a nearer entry of the same app hides.
func matching(servers []Server, name string) []Server {
	var exact, elsewhere []Server
	seen := map[[2]string]bool{}
	for _, s := range servers {
		key := [2]string{s.App, s.Name}
		switch {
		case seen[key]:
		case s.Name == name || name == "" && s.URL != "":
			exact = append(exact, s)
		case name != "" && strings.HasPrefix(s.Name, name+"@"):
			elsewhere = append(elsewhere, s)
		}
		seen[key] = true
	}
	if len(exact) > 0 {
		return exact
	}
	return elsewhere
}

func names(servers []Server) string {
	return list(servers, func(s Server) string { return strconv.Quote(s.Name) })
}

func list(servers []Server, describe func(Server) string) string {
	var texts []string
	for _, s := range servers {
		texts = append(texts, describe(s))
	}
	slices.Sort(texts)
	texts = slices.Compact(texts)
	const most = 50
	if len(texts) > most {
		texts = append(texts[:most], fmt.Sprintf("and %d more", len(texts)-most))
	}
	return strings.Join(texts, ", ")
}
