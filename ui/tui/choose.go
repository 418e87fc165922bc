package tui

// when is the value if the condition holds, and else zero.
func when[T any](condition bool, value T) (zero T) { return either(condition, value, zero) }

func either[T any](condition bool, ifTrue, ifFalse T) T {
	if condition {
		return ifTrue
	}
	return ifFalse
}

// orZero stands a zero value in for nil, so that a field can be read.
func orZero[T any](p *T) *T { return either(p != nil, p, new(T)) }
