package chain

// Names of the notes in which an audit says why it left out a test.
const (
	NotRun        = "not run"
	ToolNotCalled = "tool not called"
	NothingToTest = "nothing to test"
)
