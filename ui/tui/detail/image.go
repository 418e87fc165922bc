package detail

import (
	"encoding/base64"
	"fmt"
	"image"
	_ "image/jpeg" // the formats that tools return
	_ "image/png"
	"io"
	"strings"

	"charm.land/lipgloss/v2"
)

// thumbnail gives an image's size, and draws one that is quick to decode, two pixels to a cell.
func thumbnail(encoded string, width int) []string {
	const maxPixels, maxRows = 400 * 400, 10
	read := func() io.Reader { return base64.NewDecoder(base64.StdEncoding, strings.NewReader(encoded)) }
	size, _, err := image.DecodeConfig(read())
	if err != nil || size.Width == 0 || size.Height == 0 {
		return nil
	}
	rows := []string{"  " + faint(fmt.Sprintf("%d × %d pixels", size.Width, size.Height))}
	if size.Width > maxPixels/size.Height {
		return rows
	}
	picture, _, err := image.Decode(read())
	if err != nil {
		return rows
	}
	step := max(1, (size.Width-1)/max(1, min(width-2, 40))+1, (size.Height-1)/(2*maxRows)+1)
	for y := 0; y < size.Height; y += 2 * step {
		var row strings.Builder
		row.WriteString("  ")
		for x := 0; x < size.Width; x += step {
			row.WriteString(lipgloss.NewStyle().Foreground(picture.At(x, y)).Background(picture.At(x, min(y+step, size.Height-1))).Render("▀"))
		}
		rows = append(rows, row.String())
	}
	return rows
}
