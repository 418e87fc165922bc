package chain

import (
	"github.com/tidwall/pretty"
)

// ListChange is what has become of an entry from one list to the next.
type ListChange string

// The changes, worded to be shown.
const (
	Added   ListChange = "new"
	Changed ListChange = "changed"
	Removed ListChange = "gone"
)

// ChangesSince maps the key of each entry that differs to its change. It is empty unless both lists are whole.
func (l *Listing) ChangesSince(earlier *Listing) map[string]ListChange {
	if l == nil || earlier == nil || l.More || earlier.More {
		return nil
	}
	keyed := func(entry Entry) (string, string) { return entry.Key, entry.JSON }
	return changesBetween(earlier.Entries, l.Entries, keyed)
}

// ChangesSince maps the name of each tool that differs to its change. It is empty unless both lists are whole.
func (t *Tools) ChangesSince(earlier *Tools) map[string]ListChange {
	if t == nil || earlier == nil || t.More || earlier.More {
		return nil
	}
	keyed := func(tool Tool) (string, string) { return tool.Name, tool.JSON }
	return changesBetween(earlier.List, t.List, keyed)
}

func changesBetween[T any](before, after []T, keyed func(T) (key, json string)) map[string]ListChange {
	index := func(entries []T) map[string]string {
		byKey := make(map[string]string, len(entries))
		for _, entry := range entries {
			key, json := keyed(entry)
			byKey[key] = json
		}
		return byKey
	}
	olds, news, changes := index(before), index(after), map[string]ListChange{}
	for key, now := range news {
		old, known := olds[key]
		if !known {
			changes[key] = Added
		} else if old != now && sortedJSON(old) != sortedJSON(now) {
			changes[key] = Changed
		}
	}
	for key := range olds {
		if _, kept := news[key]; !kept {
			changes[key] = Removed
		}
	}
	return changes
}

func sortedJSON(json string) string {
	return pretty.PrettyOptions(json, &pretty.Options{SortKeys: true})
}
