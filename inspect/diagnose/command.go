package diagnose

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"al.essio.dev/pkg/shellescape"

	"mcpwalk/inspect/redact"
)

// option is a flag of the command line.
type option struct {
	name, value string
	hasValue    bool
	variable    string // stands for a secret, after the value
}

// subject is the same for two options of which only one can hold.
func (o option) subject() string {
	field := ""
	switch o.name {
	case "--param":
		field, _, _ = strings.Cut(o.value, "=")
	case "-H":
		field, _, _ = strings.Cut(strings.ToLower(o.value), ":")
	}
	return o.name + " " + field
}

var endingVariable = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\$MCPWALK_[A-Z0-9_]+$`) })

// Command is the check of this server as the user ran it, with the flags that got past earlier faults and
// then the given ones, which are names and values in turn. A shell variable stands for each secret.
func (e *Evidence) Command(flags ...string) string {
	options := e.givenOptions()
	for pair := range slices.Chunk(append(e.workarounds(), flags...), 2) {
		added := option{name: pair[0], value: pair[len(pair)-1], hasValue: len(pair) == 2}
		options = slices.DeleteFunc(options, func(o option) bool { return o.subject() == added.subject() })
		options = append(options, added)
	}
	has := func(name string) bool {
		return slices.ContainsFunc(options, func(o option) bool { return o.name == name })
	}
	url := cmp.Or(e.Walk.Upstream, e.Walk.URL)
	keys := newURLKeys(url)
	words := []string{"mcpwalk", "check"}
	if !has("--config") && !has("--server") {
		words = append(words, keys.quote(url))
	}
	if e.Walk.Login && !has("--login") && !has("--token") {
		words = append(words, "--login")
	}
	for _, o := range options {
		words = append(words, shellescape.Quote(o.name))
		if o.hasValue {
			words = append(words, cmp.Or(keys.quote(o.value)+expansion(o.variable), "''"))
		}
	}
	return strings.Join(words, " ")
}

func (e *Evidence) givenOptions() (options []option) {
	for _, flag := range e.Walk.Flags {
		name, value, hasValue := strings.Cut(flag, "=")
		variable := endingVariable().FindString(value)
		options = append(options, option{name, strings.TrimSuffix(value, variable), hasValue, variable})
	}
	return options
}

func (e *Evidence) workarounds() (flags []string) {
	for _, a := range e.Walk.Attempts {
		for _, experiment := range a.Experiments {
			if a.WentOn && experiment.Cure {
				flags = append(flags, experiment.Flags...)
			}
		}
	}
	return flags
}

func expansion(variable string) string {
	if variable == "" {
		return ""
	}
	return `"` + variable + `"`
}

// urlKeys are the secrets in the endpoint's URL. They are taken out before a word is quoted, which could hide them from masking.
type urlKeys struct {
	secrets redact.Secrets
	masks   []string
}

func newURLKeys(url string) *urlKeys {
	keys := &urlKeys{}
	keys.secrets.AddURL(url)
	keys.masks = redact.MaskPattern().FindAllString(keys.secrets.Mask(url), -1)
	return keys
}

// quote writes a text for a shell, with a variable for each key. It leaves an empty text empty.
func (k *urlKeys) quote(text string) string {
	if text == "" {
		return ""
	}
	masked := k.secrets.Mask(text)
	for i, mask := range k.masks {
		before, after, found := strings.Cut(masked, mask)
		if !found {
			continue
		}
		variable := "$MCPWALK_URL_KEY"
		if i > 0 {
			variable += "_" + strconv.Itoa(i+1)
		}
		return k.quote(before) + expansion(variable) + k.quote(after)
	}
	return shellescape.Quote(text)
}
