package scenario

import _ "embed"

// Example is the scenario that the demo runs.
//
//go:embed revocation.yaml
var Example string
