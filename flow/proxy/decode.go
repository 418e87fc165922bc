package proxy

import (
	"compress/gzip"
	"compress/zlib"
	"io"
	"strings"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/zstd"

	"mcpwalk/inspect/observe"
)

// decode undoes a body's Content-Encoding, for the record alone. The client chooses the encodings, so any may come.
func decode(body, encoding string) (decoded string, whole bool) {
	if body == "" {
		return "", true
	}
	var plain io.Reader
	var err error
	switch encoded := strings.NewReader(body); strings.ToLower(encoding) {
	case "", "identity":
		return body, true
	case "gzip", "x-gzip":
		plain, err = gzip.NewReader(encoded)
	case "deflate":
		plain, err = zlib.NewReader(encoded)
	case "br":
		plain = brotli.NewReader(encoded)
	case "zstd": // With one decoder it starts no goroutine, and needs no Close.
		plain, err = zstd.NewReader(encoded, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(8<<20))
	default:
		return "", false
	}
	if err != nil {
		return "", false
	}
	content, err := io.ReadAll(io.LimitReader(plain, observe.MaxBody+1))
	return string(content), err == nil && len(content) <= observe.MaxBody
}
