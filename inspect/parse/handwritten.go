package parse

import (
	"errors"
	"strings"

	"github.com/tailscale/hujson"
)

// HandWritten gives plain JSON for a text that may have the comments and trailing commas that people write.
func HandWritten(text string) (string, error) {
	if TooDeep(text) {
		return "", ErrTooDeep
	}
	standard, err := hujson.Standardize([]byte(text + "\n")) // a comment on the last line needs its end
	if err != nil {
		return "", errors.New("it is not JSON: " + strings.TrimPrefix(err.Error(), "hujson: "))
	}
	return string(standard), nil
}
