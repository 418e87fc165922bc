//go:build unix

package cli_test

import "testing"

func TestScreenShowsTheExchangeAndTheProof(t *testing.T) {
	t.Parallel()
	s := onScreen(t, "demo", "--grant", "enterprise", "--quirk", "dpop-required")
	for _, next := range []string{"Connect", "Session", "Tools", "Challenge", "Resource metadata", "Server metadata", "Register", "Exchange"} {
		s.sees("Next: "+next, "enter next").press(enter)
	}
	s.sees("✓ Exchange", "ID-JAG", "Next: Token", "enter next").press(enter)
	s.sees("✓ Token", "DPoP-bound", "use_dpop_nonce", "DPoP token").neverDrew("eyJ")
	s.press("5").sees("Identity provider", "POST ID token")
}

func TestScreenShowsAnAssertionThatWasWithheld(t *testing.T) {
	t.Parallel()
	s := onScreen(t, newMock(t).endpoint, "--grant", "workload", "--assertion", unsigned(`{"aud":"https://other.test"}`))
	s.sees("enter next").press("a").sees("✗ Token", "https://other.test").neverDrew("eyJ")
}
