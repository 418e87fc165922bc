package chain

import (
	"cmp"
	"slices"

	"github.com/tidwall/gjson"

	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

// ListKind is a list that a server offers beside its tools. Its value is the method that asks for it.
type ListKind string

// The kinds of list.
const (
	Resources ListKind = "resources/list"
	Templates ListKind = "resources/templates/list"
	Prompts   ListKind = "prompts/list"
)

var listKinds = [...]ListKind{Resources, Templates, Prompts}

// Noun is what one entry is called.
func (k ListKind) Noun() string {
	switch k {
	case Resources:
		return "resource"
	case Templates:
		return "template"
	}
	return "prompt"
}

// fields names the result's member that has the entries, and the entry's member that identifies it.
func (k ListKind) fields() (list, key string) {
	switch k {
	case Resources:
		return "resources", "uri"
	case Templates:
		return "resourceTemplates", "uriTemplate"
	}
	return "prompts", "name"
}

// Paging is how far a list has arrived.
type Paging struct {
	Pages int
	More  bool
	Next  string // the cursor of the page to come
}

// turn counts one more page, which ends in this cursor or in none.
func (p Paging) turn(cursor gjson.Result, modern bool) Paging {
	more := cursor.String() != "" || modern && cursor.Type == gjson.String // Earlier servers end a list with "".
	return Paging{Pages: p.Pages + 1, More: more, Next: cursor.String()}
}

// Listing is a list of resources, templates or prompts, as far as its pages have arrived.
type Listing struct {
	Kind    ListKind
	Entries []Entry
	Paging
}

// Entry is a resource, a template or a prompt.
type Entry struct {
	Key         string // the URI, the URI template or the prompt's name
	Name        string // the title, if it has one
	Description string
	MIMEType    string
	Size        int        // in bytes, or 0 if that is not stated
	Arguments   []Argument // a prompt's arguments or a template's variables
	JSON        string     // the whole entry
}

// Argument is a text that a prompt or a template takes.
type Argument struct {
	Name        string
	Description string
	Required    bool
}

// Listing returns the latest list of a kind as it is recorded, or nil.
func (s State) Listing(kind ListKind) *Listing {
	if i := slices.Index(listKinds[:], kind); i >= 0 {
		return s.listings[i]
	}
	return nil
}

// takePage folds a successful reply into its list, if it is the first page of one or the next.
func (s *State) takePage(x *Exchange) {
	kind := ListKind(x.RPC.Method)
	i := slices.Index(listKinds[:], kind)
	if i < 0 {
		return
	}
	next := Listing{Kind: kind}
	if cursor := gjson.Get(x.RPC.Params, "cursor"); cursor.Exists() {
		known := s.listings[i]
		if known == nil || !known.More || known.Next != cursor.String() {
			return
		}
		next = *known
	}
	member, _ := kind.fields()
	result := gjson.Parse(x.Call.Reply.Result)
	if entries := result.Get(member); entries.IsArray() {
		for _, entry := range entries.ForEach {
			next.Entries = append(next.Entries, readEntry(kind, entry))
		}
	}
	next.Paging = next.turn(result.Get("nextCursor"), s.Session.IsModern())
	s.listings[i] = &next
}

func readEntry(kind ListKind, listed gjson.Result) Entry {
	_, key := kind.fields()
	entry := Entry{
		Key: listed.Get(key).Str, Name: cmp.Or(listed.Get("title").Str, listed.Get("name").Str), Description: listed.Get("description").Str,
		MIMEType: listed.Get("mimeType").Str, Size: int(listed.Get("size").Int()), JSON: listed.Raw,
	}
	switch kind {
	case Templates:
		for _, name := range parse.TemplateVariables(entry.Key) {
			entry.Arguments = append(entry.Arguments, Argument{Name: name})
		}
	case Prompts:
		for _, argument := range listed.Get("arguments").Array() {
			entry.Arguments = append(entry.Arguments, Argument{argument.Get("name").Str, argument.Get("description").Str, argument.Get("required").Bool()})
		}
	}
	return entry
}

// listing is the list to which the attempt has added, as it is recorded, or nil.
func (a *Attempt) listing() *Listing {
	if a.Call == nil {
		return nil
	}
	kind := ListKind(a.Call.Method)
	if listing := a.State.Listing(kind); listing != a.before.Listing(kind) {
		return listing
	}
	return nil
}

// verbatimListing reads the entries of an attempt's list as the server gave them.
func verbatimListing(a *Attempt, entries []string) *Listing {
	recorded := a.listing()
	if recorded == nil || entries == nil {
		return nil
	}
	given := &Listing{Kind: recorded.Kind, Paging: recorded.Paging}
	for _, entry := range entries {
		given.Entries = append(given.Entries, readEntry(given.Kind, gjson.Parse(entry)))
	}
	return given
}

// Listed returns the latest list of a kind as the server gave it, and the whole list before that one. Either may be nil.
func (w *Walk) Listed(kind ListKind) (latest, earlier *Listing) {
	for _, a := range slices.Backward(w.Attempts) {
		listing := cmp.Or(a.givenListing, a.listing())
		switch {
		case listing == nil || listing.Kind != kind || a.Login != w.login:
		case latest == nil:
			latest = listing
		case !listing.More:
			return latest, listing
		}
	}
	return latest, nil
}

// Completion is what a server offers for an argument.
type Completion struct {
	Values []string
	More   bool // the server has further values
}

// ReadCompletion reads the reply to completion/complete. A refusal offers nothing.
func ReadCompletion(call *Call) Completion {
	if call == nil || call.Ending != trace.CallOK {
		return Completion{}
	}
	completion := gjson.Get(call.Reply.Result, "completion")
	values := parse.Strings(completion.Get("values"))
	return Completion{Values: values, More: completion.Get("hasMore").Bool() || completion.Get("total").Int() > int64(len(values))}
}
