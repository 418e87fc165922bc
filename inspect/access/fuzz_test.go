package access_test

import (
	"slices"
	"testing"

	"mcpwalk/inspect/access"
)

func FuzzIDs(f *testing.F) {
	f.Add("# the notes\r\n\"a-1\",\r\n{0f-1}\n// more\nb")
	f.Add(`/* c */ ["a", 7, "a", "[token:0a1b2c]",]`)
	f.Fuzz(func(t *testing.T, typed string) {
		ids, _ := access.IDs(typed) // Any error will do.
		distinct := slices.Compact(slices.Sorted(slices.Values(ids)))
		if len(ids) > access.MaxIDs || len(distinct) != len(ids) || slices.Contains(ids, "") {
			t.Errorf("%q gave %q", typed, ids)
		}
	})
}
