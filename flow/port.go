package flow

import (
	"mcpwalk/flow/oauth"
	"mcpwalk/inspect/trace"
)

// redirectURI opens the callback's port, unless no browser will come to it.
func (w *Walker) redirectURI() (string, error) {
	switch {
	case w.config.ClientCredentials:
		return "", nil
	case w.config.RedirectURI != "" && w.config.Mode != Browser:
		return w.config.RedirectURI, nil
	}
	if err := w.listen(w.config.RedirectURI); err != nil {
		return "", err
	}
	return w.listener.RedirectURI, nil
}

func (w *Walker) listen(redirectURI string) (err error) {
	if w.listener == nil {
		if w.listener, err = oauth.Listen(redirectURI); err != nil {
			return &trace.Halt{Kind: trace.HaltSettings, Detail: err.Error()}
		}
	}
	return nil
}

// FreePort closes the callback listener, so that another login can have a fixed redirect URI's port.
func (w *Walker) FreePort() {
	w.listener.Close()
	w.listener = nil
}
