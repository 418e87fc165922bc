package parse

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Text reads a user's file as UTF-8, whichever byte-order mark it was saved with.
func Text(file io.Reader) io.Reader {
	return transform.NewReader(file, unicode.BOMOverride(transform.Nop))
}

// ReadText is all of Text, or an error if that is more than limit bytes.
func ReadText(file io.Reader, limit int) (string, error) {
	tooLarge := fmt.Errorf("it is larger than the limit of %d MiB", limit>>20)
	if sizeOf(file) > int64(limit) {
		return "", tooLarge
	}
	// One growing buffer would take several times the limit before a stream is found to be over it.
	var pieces []string
	text, size := Text(file), 0
	buffer := make([]byte, 64<<10)
	for {
		n, err := text.Read(buffer)
		pieces = append(pieces, string(buffer[:n]))
		size += n
		switch {
		case size > limit:
			return "", tooLarge
		case errors.Is(err, io.EOF):
			return strings.Join(pieces, ""), nil
		case err != nil:
			return "", err
		}
	}
}

// sizeOf is the size of a file, or 0 for a stream.
func sizeOf(source io.Reader) int64 {
	file, isFile := source.(fs.File)
	if !isFile {
		return 0
	}
	info, err := file.Stat()
	if err != nil {
		return 0
	}
	return info.Size()
}
