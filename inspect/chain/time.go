package chain

// Samples is how often a request is repeated to find instances that disagree.
// A random balancer of two sends them all to one instance once in 2,048 times.
const Samples = 12

// Names of the notes in which a soak says what a round is, and what the whole has left unseen.
const (
	SoakMoment = "moment"
	SoakExpiry = "expired"
	SoakUnseen = "not seen"

	SoakNoLongCall     = "no long call"
	SoakLongCallFailed = "long call"
)

// NoOtherAudience names the note in which an audit says why it has no token for another audience.
const NoOtherAudience = "no other audience"
