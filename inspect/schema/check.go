// Package schema holds values to the JSON Schemas that a server gives, and writes values to start from.
// It does no I/O, so a $ref is never fetched.
package schema

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/google/jsonschema-go/jsonschema"

	"mcpwalk/inspect/parse"
)

const (
	maxProblems = 10
	maxSchema   = 1 << 20
	maxValue    = 8 << 20
	timeLimit   = 2 * time.Second
)

// Problem is one way in which a value breaks a schema. It names members, but never quotes a value.
type Problem struct {
	Path string // such as owner.email or tags[]; empty for the whole value
	What string // such as "must be of type string, not integer"
}

func (p Problem) String() string {
	if p.Path == "" {
		return "the value " + p.What
	}
	return p.Path + " " + p.What
}

// Sentence joins problems, without a full stop.
func Sentence(problems []Problem) string {
	var parts []string
	for _, problem := range problems {
		parts = append(parts, problem.String())
	}
	return strings.Join(parts, "; ")
}

// Check lists up to ten problems of a JSON value, in the order of their paths. The error says why the value
// could not be checked, such as a reference to another document. That is no fault of the value.
func Check(schema, value string) ([]Problem, error) {
	if len(schema) > maxSchema || len(value) > maxValue {
		return nil, fmt.Errorf("the schema is over %d MiB, or the value over %d MiB", maxSchema>>20, maxValue>>20)
	}
	if parse.TooDeep(schema) || parse.TooDeep(value) {
		return nil, parse.ErrTooDeep
	}
	var problems []Problem
	ended := make(chan error, 1)
	go func() {
		var err error
		defer func() {
			if failure := recover(); failure != nil { // The library asserts what a server's schema need not keep to.
				err = fmt.Errorf("the validator failed: %v", failure)
			}
			ended <- err
		}()
		problems, err = check(schema, value)
	}()
	select {
	case err := <-ended:
		return problems, err
	case <-time.After(timeLimit): // References can make the work exponential, and the library cannot be stopped.
		return nil, fmt.Errorf("it takes longer than %s", timeLimit)
	}
}

// check finds each further problem by taking the keyword that failed out of the schema, since the library stops at the first.
func check(schema, value string) (problems []Problem, err error) {
	var instance any
	if err := json.Unmarshal([]byte(value), &instance); err != nil {
		return nil, parse.ErrNotJSON
	}
	document, err := readDocument(schema)
	if err != nil {
		return nil, err
	}
	for round := range maxProblems {
		resolved, err := document.compile()
		if err != nil && round == 0 {
			return nil, err
		}
		if err != nil {
			break // A reference led into what has been taken out.
		}
		failure := resolved.Validate(instance)
		if failure == nil {
			break
		}
		broken := readFailure(failure)
		rule, removed := document.remove(broken.pointer, broken.keyword)
		mayFollowFromRemoval := round > 0 && strings.HasPrefix(broken.detail, "validated against both")
		if !mayFollowFromRemoval {
			problems = append(problems, broken.problem(rule))
		}
		if !removed {
			break
		}
	}
	slices.SortFunc(problems, func(a, b Problem) int { return strings.Compare(a.Path+" "+a.What, b.Path+" "+b.What) })
	return slices.Compact(problems), nil
}

// document is a schema as free-form JSON.
type document map[string]any

// readDocument goes through the library's type, so that the document is just what the library will see.
func readDocument(schema string) (document, error) {
	var typed jsonschema.Schema
	if err := json.Unmarshal([]byte(schema), &typed); err != nil {
		return nil, fmt.Errorf("the schema is not valid: %w", err)
	}
	typed.ID = "" // The library would name it in place of the path.
	isOldDraft := strings.Contains(typed.Schema, "draft-0")
	typed.Schema = "https://json-schema.org/draft/2020-12/schema"
	if isOldDraft {
		typed.Schema = "http://json-schema.org/draft-07/schema#"
	}
	plain, err := json.Marshal(&typed)
	if err != nil {
		return nil, fmt.Errorf("the schema is not valid: %w", err)
	}
	var d document
	err = errors.Join(checkReferences(string(plain)), json.Unmarshal(plain, &d))
	if err == nil && !patternsFit(map[string]any(d), parse.NewPatternRoom()) {
		err = errors.New("the schema's patterns are too large to compile")
	}
	return d, err
}

// patternsFit reports whether there is room for all the patterns within a value. The library compiles and keeps each of them.
func patternsFit(value any, room *parse.PatternRoom) bool {
	list, _ := value.([]any)
	object, _ := value.(map[string]any)
	pattern, _ := object["pattern"].(string)
	byPattern, _ := object["patternProperties"].(map[string]any)
	isTooLarge := func(pattern string) bool { return pattern != "" && !room.Take(pattern) }
	if isTooLarge(pattern) || slices.ContainsFunc(slices.Collect(maps.Keys(byPattern)), isTooLarge) {
		return false
	}
	children := slices.AppendSeq(list, maps.Values(object))
	return !slices.ContainsFunc(children, func(child any) bool { return !patternsFit(child, room) })
}

func (d document) compile() (*jsonschema.Resolved, error) {
	var typed jsonschema.Schema
	plain, err := json.Marshal(d)
	if err := errors.Join(err, json.Unmarshal(plain, &typed)); err != nil {
		return nil, err
	}
	return typed.Resolve(nil) // With no loader, nothing is fetched.
}
