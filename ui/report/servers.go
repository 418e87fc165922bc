package report

import (
	"io"

	"mcpwalk/ui/text"
)

// Server is an entry of a configuration, without anything that may be secret.
type Server struct {
	Name     string `json:"name"`
	URL      string `json:"url"`
	App      string `json:"app"`
	File     string `json:"file"`
	Unusable string `json:"unusable,omitempty"` // why
}

// Servers writes a row a server.
func Servers(out io.Writer, servers []Server) error {
	if len(servers) == 0 {
		return writeSections(out, []string{"No server is kept or configured. mcpwalk servers keep NAME URL keeps one."})
	}
	rows := [][]string{{"NAME", "FROM", "URL"}}
	for _, s := range servers {
		url := text.Line(s.URL)
		if s.Unusable != "" {
			url = text.Theme.Faint.Render(text.Line(s.Unusable))
		}
		rows = append(rows, []string{text.Line(s.Name), s.App, url})
	}
	lines := aligned(rows, 40)
	lines[0] = text.Theme.Faint.Render(lines[0])
	return writeSections(out, lines)
}
