package cli_test

import (
	"testing"

	"mcpwalk/inspect/trace"
)

func TestStateAloneIsSentBack(t *testing.T) {
	m := newMock(t).open().modern().on("tools/call", inTurn(answer(`{"resultType":"input_required","requestState":"s"}`), answer(doneResult)))
	m.do(t, "call", "write", "--json").exits(0).endsAs(trace.CallOK).prints("done")
}

func TestInvalidResultFailsTheCall(t *testing.T) {
	m := newMock(t).open().modern().on("tools/call", answer(`{"resultType":"task"}`))
	m.do(t, "call", "write", "--json").exits(1).endsAs(trace.CallFailed)
}
