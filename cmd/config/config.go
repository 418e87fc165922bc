// Package config reads the MCP servers that a user has set up in their hosts, and keeps those that they ask it to.
// It runs nothing that a file names, and no error or reason quotes a header's value.
package config

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/parse"
)

// Server is one entry of a configuration file, with its variables filled in.
type Server struct {
	Name          string   // NAME@DIRECTORY for another project's entry in .claude.json
	URL           string   // empty unless the entry is an HTTP server; as written if it is NotApplicable
	Secrets       []string // what variables put into the URL's path or query
	File          string
	App           string // empty if neither the file's name nor its format tells
	NotApplicable string // why mcpwalk cannot use the entry
	Headers       parse.Fields
	ClientID      string
	ClientSecret  string
	Scopes        []string
	RedirectURI   string
	Flags         []string         // further settings, as mcpwalk's own flags in the form --name=value
	Calls         []chain.MadeCall // of a kept server
	Remarks       []string         // on login settings that mcpwalk and the app do not treat alike

	written *keptEntry // of a kept server
}

// scope orders entries as the apps do: of two with one name, the nearer wins.
type scope int

const (
	keptScope  scope = iota
	localScope       // this project's entry in .claude.json
	projectScope
	userScope
	otherProject
)

type scoped struct {
	Server
	scope scope
}

func nearestFirst(entries []scoped) (servers []Server) {
	slices.SortStableFunc(entries, func(a, b scoped) int { return cmp.Compare(a.scope, b.scope) })
	for _, e := range entries {
		servers = append(servers, e.Server)
	}
	return servers
}

// Read lists the servers of one file. A fault in one entry makes only that entry NotApplicable.
func Read(path string) ([]Server, error) {
	entries, err := read(path, userScope, projectDirs())
	return nearestFirst(entries), err
}

func read(path string, fileScope scope, project []string) (entries []scoped, err error) {
	f, err := load(path)
	if err != nil {
		return nil, err
	}
	add := func(list gjson.Result, app string, s scope, suffix string) {
		if list.Type != gjson.Null && !list.IsObject() {
			err = cmp.Or(err, fmt.Errorf("%s: %sthe list of servers must be an object with a name for each", path, f.at(list)))
		}
		for _, m := range members(list) {
			server := f.server(m.value, app)
			server.Name = m.name + suffix
			entries = append(entries, scoped{server, s})
		}
	}
	app := appOf(f)
	if app == Kept {
		err = f.checkKeptVersion()
	}
	add(get(f.root, "mcpServers"), app, fileScope, "")
	add(get(f.root, "mcp_servers"), codex, fileScope, "")
	add(get(f.root, "context_servers"), zed, fileScope, "")
	for _, m := range members(get(f.root, "mcp")) {
		if isOpencodeEntry(m.value) {
			server := f.server(m.value, opencode)
			server.Name = m.name
			entries = append(entries, scoped{server, fileScope})
		}
	}
	if app != opencode {
		app = vsCode
	}
	// The last two are where VS Code's settings and workspace files keep them. The second is also opencode 2's.
	for _, holder := range []gjson.Result{f.root, get(f.root, "mcp"), get(get(f.root, "settings"), "mcp")} {
		if list := get(holder, "servers"); !isOpencodeEntry(list) {
			add(list, app, fileScope, "")
		}
	}
	for _, p := range members(get(f.root, "projects")) {
		if slices.Contains(project, filepath.Clean(p.name)) {
			add(get(p.value, "mcpServers"), claudeCode, localScope, "")
		} else {
			add(get(p.value, "mcpServers"), claudeCode, otherProject, "@"+p.name)
		}
	}
	if err != nil {
		return nil, err
	}
	return entries, nil
}

func folderOf(path string) string {
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	return filepath.Dir(path)
}

// workspaceOf is the project that a file belongs to: for a user's own file, the current one.
func workspaceOf(path string) string {
	folder := folderOf(path)
	home, _ := os.UserHomeDir() // without a home, no file is the user's own
	if name, parent := filepath.Base(folder), filepath.Dir(folder); strings.HasPrefix(name, ".") && parent != home {
		return parent
	}
	here, _ := os.Getwd() // empty at worst
	return here
}

// LoginFlags gives the entry's client id, scopes and redirect URI as flags.
func (s Server) LoginFlags() (flags []string) {
	for _, setting := range parse.Pairs("client-id", s.ClientID, "scope", strings.Join(s.Scopes, " "), "redirect-uri", s.RedirectURI) {
		isStated := slices.ContainsFunc(s.Flags, func(flag string) bool { return strings.HasPrefix(flag, "--"+setting.Name+"=") })
		if setting.Value != "" && !isStated {
			flags = append(flags, "--"+setting.Name+"="+setting.Value)
		}
	}
	return flags
}

// Shown is the URL without the parts that may hold a key. It is not parsed, since it may have unfilled variables.
func (s Server) Shown() string {
	url := parse.Address(s.URL)
	for _, secret := range s.Secrets {
		url = strings.ReplaceAll(url, secret, "…")
	}
	if scheme, rest, ok := strings.Cut(url, "://"); ok {
		host, _, _ := strings.Cut(rest, "/")
		return scheme + "://" + rest[strings.LastIndex(host, "@")+1:]
	}
	return url
}
