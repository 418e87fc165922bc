package config

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
)

var variable = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\$\{([A-Za-z_]\w*|/)(:[^}]*)?\}`) })

var (
	geminiVariable   = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(variable().String() + `|\$[A-Za-z_]\w*`) })
	opencodeVariable = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\{(env|file)(:[^}]*)\}`) })
)

// expand fills in variables as the app would. A file of no known app may use either syntax.
// The error is worded to follow the name of what holds the text.
func (e *entry) expand(text, app string) (string, error) {
	pattern := variable()
	switch app {
	case codex, zed, claudeDesktop: // They fill in nothing.
		return text, nil
	case gemini:
		pattern = geminiVariable()
	case opencode:
		pattern = opencodeVariable()
	}
	var unfilled error
	expanded := pattern.ReplaceAllStringFunc(text, func(reference string) string {
		parts := pattern.FindStringSubmatch(reference)
		name, argument := parts[1], parts[2]
		if name == "" { // A bare $NAME that is not set may well be part of a secret, and Gemini CLI leaves it.
			name = reference[1:]
			if _, set := os.LookupEnv(name); !set {
				return reference
			}
		}
		value, err := e.fillIn(func() (string, error) { return lookUp(name, argument, app, e.path) })
		unfilled = cmp.Or(unfilled, err)
		e.filledIn = append(e.filledIn, value)
		return value
	})
	return expanded, unfilled
}

// lookUp resolves ${name} or ${name:argument}; the argument keeps its colon.
func lookUp(name, argument, app, path string) (string, error) {
	fallback, hasFallback := strings.CutPrefix(argument, ":-")
	shellStyle := argument == "" || hasFallback
	isShellLike := app == claudeCode || app == gemini
	if !isShellLike {
		if value, known := editorVariable(name, path); known && argument == "" {
			return value, nil
		}
	}
	switch {
	case shellStyle && (app == vsCode || app == cursor):
		return "", fmt.Errorf("uses ${%s}, which %s does not fill in; write ${env:%[1]s}", name, app)
	case shellStyle:
		if _, set := os.LookupEnv(name); !set && hasFallback {
			return fallback, nil
		}
		return environment(name)
	case isShellLike:
		return "", fmt.Errorf("uses ${%s:…}, which %s does not fill in; write ${NAME}", name, app)
	case name == "env":
		return environment(argument[1:])
	case name == "file" && (app == opencode || app == windsurf):
		return readIncluded(path, argument[1:])
	case name == "input":
		return "", fmt.Errorf("needs the input %q, which only VS Code can ask for; use ${env:NAME}, or give the URL and -H instead", argument[1:])
	}
	return "", fmt.Errorf("uses ${%s:…}, which only the editor can fill in", name)
}

func environment(name string) (string, error) {
	value, set := os.LookupEnv(name)
	if !set {
		name, _, _ = strings.Cut(name, ":") // what follows is a default, and may be a secret
		return "", fmt.Errorf("needs the environment variable %s, which is not set", name)
	}
	return value, nil
}

func editorVariable(name, path string) (value string, known bool) {
	switch name {
	case "userHome":
		home, err := os.UserHomeDir()
		return home, err == nil
	case "workspaceFolder":
		return workspaceOf(path), true
	case "workspaceFolderBasename":
		return filepath.Base(workspaceOf(path)), true
	case "pathSeparator", "/":
		return string(filepath.Separator), true
	}
	return "", false
}
