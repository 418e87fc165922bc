package cli

import (
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"time"
)

// finalExit is an exit code that stands even after a signal, such as a wrapped command's.
type finalExit int

func (e finalExit) Error() string { return exit(e).Error() }

// runWrapped runs a command on this process's streams, with more variables. It returns the exit code as a shell gives it.
func (a *app) runWrapped(command, variables []string, started func()) (code int, err error) {
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = a.in, a.out, a.errOut
	cmd.Env = append(os.Environ(), variables...)
	cmd.WaitDelay = time.Second // A child that it leaves behind may hold its streams.

	signals := make(chan os.Signal, 4)
	for _, kind := range []os.Signal{os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT} {
		if !signal.Ignored(kind) {
			signal.Notify(signals, kind) // These stay caught, so that a second one cannot cut the clearing up short.
		}
	}
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) // A closed stderr must not take the proxy from under the command.
	if err := cmd.Start(); err != nil {
		return 0, fmt.Errorf("cannot run the command: %w", err)
	}
	started()
	ended := make(chan struct{})
	go func() {
		_ = cmd.Wait() // Its state says how it ended.
		close(ended)
	}()
	for {
		select {
		case received := <-signals:
			if !a.cameFromKeyboard(received) {
				_ = cmd.Process.Signal(received) // It may have ended just now.
			}
		case <-ended:
			return exitCodeOf(cmd.ProcessState), nil
		}
	}
}

// cameFromKeyboard reports whether the terminal has sent a signal to the command as well. A second Ctrl-C often means "at once".
func (a *app) cameFromKeyboard(received os.Signal) bool {
	return (received == os.Interrupt || received == syscall.SIGQUIT) && (isTerminal(a.in) || isTerminal(a.errOut))
}

func exitCodeOf(state *os.ProcessState) int {
	if status, ok := state.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return 128 + int(status.Signal())
	}
	return state.ExitCode()
}
