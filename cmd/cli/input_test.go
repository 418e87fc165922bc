package cli_test

import (
	"testing"

	"mcpwalk/inspect/trace"
)

func TestInvalidResultFailsAndIsNotSentAgain(t *testing.T) {
	for _, c := range []struct {
		mock         *mock
		result, rule string
	}{
		{newMock(t).modern(), `{"resultType":"input_required"}`, "input-required-empty"},
		{newMock(t).modern(), `{"resultType":"input_required","inputRequests":{},"requestState":null}`, "input-required-empty"},
		{newMock(t).modern(), `{"resultType":"input_required","inputRequests":null,"requestState":""}`, "input-required-empty"},
		{newMock(t).modern(), `{"resultType":"task"}`, "result-type-unknown"},
		{newMock(t), `{"resultType":"input_required","requestState":"s"}`, "result-type-unknown"},
	} {
		c.mock.open().on("tools/call", answer(c.result))
		c.mock.do(t, "call", "write", "--json").endsAs(trace.CallFailed).blames("call " + c.rule)
		if calls := len(c.mock.seen("tools/call")); calls != 1 {
			t.Errorf("%s: the tool was called %d times", c.result, calls)
		}
	}
}

func TestStateAloneIsSentBack(t *testing.T) {
	m := newMock(t).open().modern().on("tools/call", inTurn(answer(`{"resultType":"input_required","requestState":"s"}`), answer(doneResult)))
	m.do(t, "call", "write", "--json").exits(0).endsAs(trace.CallOK).prints("done")
}

func TestEarlierEraMayUseTheNameResultType(t *testing.T) {
	newMock(t).open().on("tools/call", answer(`{"resultType":"table","content":[]}`)).do(t, "call", "read", "--json").exits(0).endsAs(trace.CallOK)
}
