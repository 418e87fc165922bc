package flow

import (
	"cmp"
	"time"

	"mcpwalk/inspect/chain"
	"mcpwalk/inspect/trace"
)

// DefaultTaskTimeout is how long a task is followed, unless the user says otherwise.
const DefaultTaskTimeout = 10 * time.Minute

// extensions lists those that the walk uses. No host's profile is known to follow tasks.
func (c Config) extensions() (ids []string) {
	if c.As == nil {
		ids = append(ids, chain.TasksExtension)
	}
	switch c.Grant { // Workload identity has no extension id, and neither has DPoP.
	case trace.ClientCredentials:
		ids = append(ids, chain.ClientCredentialsExtension)
	case trace.Enterprise:
		ids = append(ids, chain.EnterpriseExtension)
	}
	return ids
}

func (c Config) taskTimeout() time.Duration {
	if c.TaskTimeout == nil {
		return DefaultTaskTimeout
	}
	return *c.TaskTimeout
}

// noteOwnCapabilities records that the user has declared capabilities for a call, in place of mcpwalk's.
func noteOwnCapabilities(a *attempt) {
	declared := chain.CapabilitiesIn(a.request.Params)
	if declared != "" {
		a.Note(chain.NoteOwnCapabilities, string(declared), "your _meta")
	}
}

// concludeCall lets a call of mcpwalk's own pass if the server has taken it, and only needs time or a person.
func concludeCall(a *attempt, err error) chain.Conclusion {
	if err == nil {
		return a.Conclude()
	}
	halted, task := haltedBy(err), a.Attempt().Task
	switch {
	case halted.Halt.Kind == trace.HaltVisit:
		halted.Summary = "needs a visit to a page"
	case task != nil:
		halted.Summary = task.LastSeen()
	default:
		return halted
	}
	halted.Summary = cmp.Or(a.request.Tool(), a.request.Method) + ": " + halted.Summary
	isTaken := halted.Halt.Kind == trace.HaltVisit || halted.Halt.Kind == trace.HaltTaskTimeout
	if a.request.own && isTaken {
		return chain.Passed(halted.Summary)
	}
	return halted
}
