package teach

func (s scene) replicas() lesson {
	return lesson{
		title:   "Replicas: is the answer the same every time?",
		source:  "RFC 9110 §3.2",
		asked:   say("mcpwalk repeats cheap requests, each on a connection of its own, and compares the replies."),
		why:     say("Behind a balancer, one login that works may only have been lucky."),
		learned: s.answers("Each request should get the same answer every time."),
		next:    say("Where they differ, it asks again one by one, and reports what differs by turns."),
		wrong:   say("Each instance makes its own signing keys, or keeps clients and sessions in its own memory."),
	}
}

func (s scene) refusals() lesson {
	return lesson{
		title:   "Refusals: can a client recover?",
		source:  "RFC 6749 §5.2; MCP 2025-11-25 Transports, Session Management",
		asked:   say("mcpwalk sends a refresh token, a client id and a session id that the server does not know."),
		why:     say("Every client sends these one day, and only the right refusal tells it to start again."),
		learned: s.answers("The answers should be invalid_grant, invalid_client and 404."),
		next:    say("Each refusal that would leave a client stuck becomes a warning."),
		wrong:   say("The server answers 500, or with a page, and the client tries the same dead credential for ever."),
	}
}

func (s scene) soak() lesson {
	return lesson{
		title:   "Soak: does the login last?",
		source:  "MCP Authorization, Token Handling; RFC 6749 §6",
		asked:   say("After ever longer pauses, mcpwalk makes a read-only request. When the token has expired, it sends that too, and refreshes."),
		why:     say("A refresh straight after the login shows nothing about one an hour later."),
		learned: s.answers("The expired token should get 401, and all else should pass."),
		next:    say("It goes on until the time is up, or something fails."),
		wrong:   say("The refresh token dies before the access token, or the server forgets an idle session."),
	}
}
