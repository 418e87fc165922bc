package detail

import (
	"bytes"
	"encoding/base64"
	"errors"
	"image"
	"image/jpeg"
	"image/png"
	"testing"

	"charm.land/lipgloss/v2"
)

func FuzzThumbnail(f *testing.F) {
	picture := image.NewRGBA(image.Rect(0, 0, 45, 23))
	var asPNG, asJPEG bytes.Buffer
	err := errors.Join(png.Encode(&asPNG, picture), jpeg.Encode(&asJPEG, picture, nil))
	if err != nil {
		f.Fatal(err)
	}
	f.Add(asPNG.Bytes(), byte(80))
	f.Add(asJPEG.Bytes(), byte(0))
	f.Fuzz(func(t *testing.T, file []byte, width byte) {
		rows := thumbnail(base64.StdEncoding.EncodeToString(file), int(width))
		if len(rows) > 11 {
			t.Fatalf("got %d rows", len(rows))
		}
		for i, row := range rows {
			if i > 0 && lipgloss.Width(row) > max(3, int(width)) {
				t.Errorf("row %d has %d cells of %d", i, lipgloss.Width(row), width)
			}
		}
	})
}
