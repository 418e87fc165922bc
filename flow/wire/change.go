package wire

import (
	"context"
	"time"

	"github.com/tidwall/gjson"

	"mcpwalk/inspect/parse"
	"mcpwalk/inspect/trace"
)

// Changed applies those of the changes that are for a request of this purpose.
func (r Request) Changed(changes []trace.Change) Request {
	for _, change := range changes {
		if change.In != r.Purpose {
			continue
		}
		field := parse.Field{Name: change.Name, Value: change.To}
		switch change.Kind {
		case trace.ChangeHeader:
			r = r.With(field)
		case trace.ChangeParameter:
			if r.Navigation == nil { // The authorization URL has them already, and no later page should.
				r = r.WithParams(parse.Fields{field})
			}
		case trace.ChangeCacheKey:
			r.URL = WithQuery(r.URL, parse.Query(change.To))
		case trace.ChangeURL:
			r.URL = change.To
		case trace.ChangeEncoding:
			r = r.encodedAs(change.To)
		}
	}
	return r
}

// encodedAs turns a form into JSON, or JSON into a form.
func (r Request) encodedAs(mediaType string) Request {
	if mediaType == JSON {
		members := map[string]string{}
		for _, field := range parse.Form(r.Body) {
			members[field.Name] = field.Value
		}
		r.Body = Encode(members)
	} else {
		var form parse.Fields
		for name, values := range gjson.Parse(r.Body).ForEach {
			for _, value := range values.Array() {
				form = append(form, parse.Field{Name: name.Str, Value: value.String()})
			}
		}
		r.Body = form.Encode()
	}
	return r.With(parse.Field{Name: "Content-Type", Value: mediaType})
}

// keepPace waits as long as the changes ask before each request.
func keepPace(ctx context.Context, changes []trace.Change) {
	for _, change := range changes {
		if pause, err := time.ParseDuration(change.To); change.Kind == trace.ChangePace && err == nil {
			Sleep(ctx, pause)
		}
	}
}

// Sleep reports whether the time passed before the context ended.
func Sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}
