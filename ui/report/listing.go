package report

import (
	"cmp"
	"io"
	"strings"

	"mcpwalk/inspect/chain"
	"mcpwalk/ui/text"
)

// Listings writes a table for each kind of list that has entries.
func Listings(out io.Writer, w *chain.Walk, kinds []chain.ListKind, width int) error {
	var tables [][]string
	for _, kind := range kinds {
		if listing, _ := w.Listed(kind); listing != nil && len(listing.Entries) > 0 {
			tables = append(tables, listingTable(listing, width))
		}
	}
	if tables == nil {
		return writeSections(out, []string{"The server lists no " + kinds[0].Noun() + "s."})
	}
	return writeSections(out, tables...)
}

// listingTable keeps URIs and names whole, since they are there to be copied.
func listingTable(listing *chain.Listing, width int) []string {
	const widestColumn = 48
	rows := [][]string{{strings.ToUpper(listing.Kind.Noun()), "TYPE"}}
	if listing.Kind == chain.Prompts {
		rows[0][1] = "ARGUMENTS"
	}
	var descriptions []string
	for _, entry := range listing.Entries {
		about, description := contentType(entry), cmp.Or(entry.Description, entry.Name)
		if listing.Kind == chain.Prompts {
			about = argumentNames(entry.Arguments)
		}
		if description == entry.Key {
			description = ""
		}
		rows = append(rows, []string{text.Clip(entry.Key, 2000), text.Clip(about, 200)})
		descriptions = append(descriptions, description)
	}
	return described(aligned(rows, widestColumn), descriptions, width)
}

func contentType(entry chain.Entry) string {
	if entry.Size <= 0 {
		return entry.MIMEType
	}
	return dotted(entry.MIMEType, text.Bytes(entry.Size))
}

// argumentNames puts the optional ones in brackets.
func argumentNames(arguments []chain.Argument) string {
	var names []string
	for _, argument := range arguments {
		if argument.Required {
			names = append(names, argument.Name)
		} else {
			names = append(names, "["+argument.Name+"]")
		}
	}
	return strings.Join(names, " ")
}

// described ends each row of a table, below its heading, with as much of a description's first line as fits.
func described(lines, descriptions []string, width int) []string {
	const heading = "DESCRIPTION"
	for n, description := range append([]string{heading}, descriptions...) {
		first, _, _ := strings.Cut(strings.TrimSpace(description), "\n")
		if room := width - text.Width(lines[n]); room >= len(heading) {
			lines[n] += text.Clip(strings.TrimSpace(first), room)
		}
	}
	lines[0] = text.Theme.Faint.Render(strings.TrimSpace(lines[0]))
	return lines
}

// ListingsJSON writes the entries as the server listed them, beside the report. The call is the one that failed, if any did.
func ListingsJSON(out io.Writer, w *chain.Walk, kinds []chain.ListKind, failed *chain.Call) error {
	var members []string
	for _, kind := range kinds {
		latest, _ := w.Listed(kind)
		var entries []string
		for _, entry := range cmp.Or(latest, &chain.Listing{}).Entries {
			entries = append(entries, entry.JSON)
		}
		members = append(members, kind.Noun()+"s", "["+strings.Join(entries, ",")+"]")
	}
	if failed != nil {
		return writeJSONWith(out, newCallDocument(w, failed), members...)
	}
	return writeJSONWith(out, NewDocument(w), members...)
}
