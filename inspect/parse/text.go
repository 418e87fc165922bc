package parse

import (
	"fmt"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Text reads a user's file as UTF-8, whichever byte-order mark it was saved with.
func Text(file io.Reader) io.Reader {
	return transform.NewReader(file, unicode.BOMOverride(transform.Nop))
}

// ReadText is all of Text, or an error if that is more than limit bytes.
func ReadText(file io.Reader, limit int) (string, error) {
	content, err := io.ReadAll(io.LimitReader(Text(file), int64(limit)+1))
	if len(content) > limit {
		return "", fmt.Errorf("it is larger than the limit of %d MiB", limit>>20)
	}
	return string(content), err
}
