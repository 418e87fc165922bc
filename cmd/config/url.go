package config

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"mcpwalk/inspect/parse"
)

// wrapping is what comes along when a value is copied out of a file, a chat or a page.
const wrapping = " \t\r\n\"'`<>,“”‘’\u00a0\u3000\u200b\ufeff"

// ErrStdio says that a server was named by its command.
var ErrStdio = errors.New("that is the command of a stdio server. OAuth applies to HTTP servers only, " +
	"and a stdio server takes its credentials from its environment. Give a URL, such as https://notes.example/mcp")

// IsCommand reports whether a text is how a stdio server gets started.
func IsCommand(typed string) bool {
	program, _, _ := strings.Cut(typed, " ")
	return slices.Contains(strings.Fields("npx bunx pnpm npm yarn node deno bun uvx uv pipx python python3 docker podman java dotnet go cargo"), program)
}

func isPath(typed string) bool {
	return slices.ContainsFunc([]string{"./", "../", "~/", ".\\"}, func(start string) bool { return strings.HasPrefix(typed, start) }) ||
		strings.HasPrefix(typed, "/") && !strings.HasPrefix(typed, "//") || strings.HasPrefix(typed[1:], `:\`)
}

// Endpoint reads a URL as people type and paste it. The path and the query stay exactly as they are.
func Endpoint(typed string) (string, error) {
	typed = strings.Trim(typed, wrapping)
	scheme, rest, hasScheme := strings.Cut(typed, ":/")
	if !hasScheme || strings.ContainsAny(scheme, "/. ") {
		scheme, rest, hasScheme = "", typed, false
	}
	scheme = strings.ToLower(scheme)
	switch {
	case typed == "":
		return "", errors.New("the server's URL is empty")
	case IsCommand(typed), isPath(typed), scheme == "stdio":
		return "", ErrStdio
	case hasScheme && scheme != "http" && scheme != "https":
		return "", fmt.Errorf("the URL's scheme is %s, but a remote MCP server's is https or http", scheme)
	}
	rest, _, _ = strings.Cut(strings.TrimLeft(rest, "/ "), "#")
	end := strings.IndexAny(rest+"/", "/?")
	host, path := strings.ToLower(rest[:end]), rest[end:]
	// Servers print the address that they listen on, which is not one to connect to.
	if port, ok := strings.CutPrefix(strings.TrimPrefix(host, "0.0.0.0"), ":"); ok {
		host = "127.0.0.1:" + port
	}
	u, err := url.Parse("http://" + host + path) // Without a scheme, the library lets a host have several colons.
	switch {
	case strings.ContainsFunc(rest, unicode.IsSpace):
		return "", errors.New("the URL has a space in it. If it is the command of a stdio server: OAuth applies to HTTP servers only")
	case err != nil:
		return "", fmt.Errorf("that is not a URL: %w", errors.Unwrap(err)) // the wrapper would repeat a key in its query
	case u.User != nil:
		return "", errors.New("the URL has a user name in it: send credentials with -H 'Authorization: Basic …' or --token")
	case u.Hostname() == "":
		return "", errors.New("the URL has no host")
	}
	if port, err := strconv.ParseUint(parse.Port(u), 10, 16); err != nil || port == 0 {
		return "", fmt.Errorf("the URL's port is %s, but ports run from 1 to 65535", u.Port())
	}
	if parse.Loopback(u.Hostname()) && u.Port() != "443" {
		scheme = cmp.Or(scheme, "http")
	}
	return cmp.Or(scheme, "https") + "://" + host + path, nil
}
