package config

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/tidwall/gjson"

	"mcpwalk/inspect/parse"
)

// isTOML goes by the name, or else by a table that no JSON file begins with.
func isTOML(path, text string) bool {
	isObject := strings.HasPrefix(strings.TrimSpace(text), "{")
	return strings.HasSuffix(strings.ToLower(path), ".toml") || !isObject && strings.Contains(text, "[mcp_servers")
}

// serversOfTOML gives Codex's servers as JSON. An error keeps the library's position but not its words, which can quote a secret.
func serversOfTOML(text string) (string, error) {
	var settings map[string]any
	if err := toml.Unmarshal([]byte(text), &settings); err != nil {
		where := ""
		if syntax, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, column := syntax.Position()
			where = fmt.Sprintf("line %d, column %d: ", line, column)
		}
		hint := cmp.Or(parse.PasteFault(text, "TOML"), "look for a missing quote or bracket, a stray backslash, or a table or key that is given twice")
		return "", errors.New(where + "not valid TOML: " + hint)
	}
	servers, err := json.Marshal(map[string]any{"mcp_servers": settings["mcp_servers"]})
	if err != nil || parse.TooDeep(string(servers)) {
		return "", fmt.Errorf("mcp_servers has a number that is not finite, or is nested more than %d deep", parse.MaxDepth)
	}
	return string(servers), nil
}

// codexHeaders reads the three keys from which Codex makes its headers.
func (e *entry) codexHeaders(value gjson.Result) parse.Fields {
	if ignored := get(value, "headers"); ignored.Exists() {
		e.remark(member{"headers", ignored}, "is not used, since Codex reads only http_headers")
	}
	headers := e.headers(get(value, "http_headers"))
	for _, named := range e.headers(get(value, "env_http_headers")) {
		headers = headers.With(e.header(value, named.Name, e.variable(value, "env_http_headers", named.Value)))
	}
	if named := get(value, "bearer_token_env_var"); named.Str != "" {
		headers = headers.With(e.header(named, "Authorization", "Bearer "+e.variable(named, "bearer_token_env_var", named.Str)))
	}
	return headers
}

// variable reads the environment variable that a key names. People also put the secret itself there, so that is not quoted.
func (e *entry) variable(at gjson.Result, key, name string) string {
	value, err := environment(name)
	isPlainName := strings.Trim(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZ_") == ""
	if err != nil && isPlainName {
		e.complain(at, "%s %v", key, err)
	} else if err != nil {
		e.complain(at, "%s must name an environment variable that is set", key)
	}
	return strings.TrimSpace(value)
}
