package cli

import (
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"mcpwalk/cmd/config"
	"mcpwalk/inspect/redact"
)

// walkFlags lists the flags that would repeat a walk to the server, as trace.Start has them.
func (o *options) walkFlags(server config.Server) (flags []string) {
	if server.File != "" {
		flags = append(flags, "--config="+server.File, "--server="+server.Name)
	}
	leftOut := []string{"json", "verbose", "save", "overwrite", "config", "server"}
	o.flags.VisitAll(func(f *pflag.Flag) {
		if !f.Changed || slices.Contains(leftOut, f.Name) {
			return
		}
		switch value := f.Value.(type) {
		case pflag.SliceValue:
			for _, item := range value.GetSlice() {
				flags = append(flags, withoutSecret(f.Name, item))
			}
		default:
			if value.Type() != "bool" {
				flags = append(flags, withoutSecret(f.Name, value.String()))
			} else if value.String() == "true" {
				flags = append(flags, "--"+f.Name)
			}
		}
	})
	if !o.flags.Changed("token") && server.File == "" && os.Getenv("MCPWALK_TOKEN") != "" {
		flags = append(flags, withoutSecret("token", ""))
	}
	return flags
}

// withoutSecret writes a flag, with a shell variable in place of a value that a record must not hold.
func withoutSecret(flag, value string) string {
	if config.IsSecret("--" + flag) {
		return "--" + flag + "=" + shellVariable(flag)
	}
	switch flag {
	case "input":
		if value != "defaults" && value != "decline" && value != "accept" {
			value = shellVariable(flag)
		}
	case "header":
		name, content, _ := strings.Cut(value, ":")
		if strings.TrimSpace(content) != "" {
			value = name + ": " + shellVariable("header-"+strings.TrimSpace(name))
		}
		return "-H=" + value
	case "param":
		name, content, _ := strings.Cut(value, "=")
		if isSecretParameter(name, content) {
			value = name + "=" + shellVariable("param-"+name)
		}
	}
	return "--" + flag + "=" + value
}

func isSecretParameter(name, value string) bool {
	var secrets redact.Secrets
	address := "https://mcpwalk.invalid/?" + url.Values{name: {value}}.Encode()
	secrets.AddURL(address)
	return secrets.Mask(address) != address
}

func shellVariable(name string) string {
	return "$MCPWALK_" + strings.Map(func(r rune) rune {
		if 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' {
			return r
		}
		return '_'
	}, strings.ToUpper(name))
}
