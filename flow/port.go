package flow

// FreePort closes the callback listener, so that another login can have a fixed redirect URI's port.
func (w *Walker) FreePort() {
	w.listener.Close()
	w.listener = nil
}
