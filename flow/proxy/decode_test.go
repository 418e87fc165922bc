package proxy

import (
	"compress/gzip"
	"compress/zlib"
	"io"
	"strings"
	"testing"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/zstd"

	"mcpwalk/inspect/observe"
)

var encodings = []string{"gzip", "deflate", "br", "zstd"}

func encode(t testing.TB, content, encoding string) string {
	t.Helper()
	var encoded strings.Builder
	var writer io.WriteCloser
	switch encoding {
	case "gzip":
		writer = gzip.NewWriter(&encoded)
	case "deflate":
		writer = zlib.NewWriter(&encoded)
	case "br":
		writer = brotli.NewWriter(&encoded)
	case "zstd":
		writer, _ = zstd.NewWriter(&encoded) // Only an option can be wrong.
	}
	_, _ = io.WriteString(writer, content) // Close repeats the error.
	err := writer.Close()
	if err != nil {
		t.Fatal(err)
	}
	return encoded.String()
}

func TestDecodingStopsAtTheLimit(t *testing.T) {
	for _, encoding := range encodings {
		for size, fits := range map[int]bool{observe.MaxBody: true, observe.MaxBody + 1: false, 4 * observe.MaxBody: false} {
			decoded, whole := decode(encode(t, strings.Repeat("a", size), encoding), encoding)
			if whole != fits || len(decoded) != min(size, observe.MaxBody+1) {
				t.Errorf("%d bytes in %s gave %d, and whole is %t", size, encoding, len(decoded), whole)
			}
		}
	}
}

func FuzzDecode(f *testing.F) {
	for i, encoding := range encodings {
		f.Add(byte(i), encode(f, strings.Repeat(`{"jsonrpc":"2.0","id":1,"result":{}}`, 9), encoding))
	}
	f.Fuzz(func(t *testing.T, encoding byte, body string) {
		decoded, whole := decode(body, encodings[int(encoding)%len(encodings)])
		if whole && len(decoded) > observe.MaxBody {
			t.Errorf("%d bytes are kept", len(decoded))
		}
	})
}
