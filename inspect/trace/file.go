package trace

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"

	"mcpwalk/inspect/parse"
)

// FileVersion is the format that Save writes and the newest that Load reads.
const FileVersion = 1

// Limits of Load. A line has room for the largest reply with every byte escaped.
const (
	MaxFileSize = 1 << 30
	MaxLineSize = 400 << 20
)

// ErrNotTrace says that a file does not begin as a trace does.
var ErrNotTrace = errors.New("not an mcpwalk trace")

// frame is a file's first line, which names the format, or its last, which shows that nothing is missing.
type frame struct {
	Version int  `json:"mcpwalk_trace,omitempty"`
	End     bool `json:"end,omitempty"`
}

type saver struct {
	mu      sync.Mutex
	file    *os.File
	encoder *json.Encoder
	err     error // the first one, which also ends the writing
}

// Save writes the log to a file that only its owner can read, a line an event as each happens.
// Without overwrite, an existing file is an error that matches fs.ErrExist. Close reports write errors.
func Save(log *Log, path string, overwrite bool) (io.Closer, error) {
	flags := os.O_WRONLY | os.O_CREATE | os.O_EXCL
	if overwrite {
		flags = os.O_WRONLY | os.O_CREATE | os.O_TRUNC
	}
	file, err := os.OpenFile(path, flags, 0o600)
	if err != nil {
		return nil, err
	}
	s := &saver{file: file, encoder: json.NewEncoder(file)}
	s.encoder.SetEscapeHTML(false)
	if info, err := file.Stat(); err == nil && info.Mode().IsRegular() && overwrite {
		s.err = file.Chmod(0o600)
	}
	s.write(frame{Version: FileVersion})
	if s.err != nil {
		return nil, s.Close()
	}
	log.Listen(func(e Event) { s.write(e) })
	return s, nil
}

// CanSave gives the error that Save would meet in opening a path, and leaves what is there as it was.
func CanSave(path string, overwrite bool) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err == nil {
		return errors.Join(file.Close(), os.Remove(path))
	}
	if !overwrite || !errors.Is(err, os.ErrExist) {
		return err
	}
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() && !info.IsDir() {
		return nil // Opening would create a link's target, and closing would end a pipe for its reader.
	}
	file, err = os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	return file.Close()
}

func (s *saver) write(line any) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.err == nil {
		s.err = s.encoder.Encode(line)
	}
}

func (s *saver) Close() error {
	s.write(frame{End: true})
	s.mu.Lock()
	defer s.mu.Unlock()
	err := cmp.Or(s.err, s.file.Close())
	s.err = os.ErrClosed
	return err
}

// Begins reports whether a text starts as a trace of any version does. It consumes nothing.
func Begins(text *bufio.Reader) bool {
	head, _ := text.Peek(512) // a shorter text is all there is, and a read error comes again
	rest, isObject := bytes.CutPrefix(bytes.TrimSpace(head), []byte("{"))
	return isObject && bytes.HasPrefix(bytes.TrimSpace(rest), []byte(`"mcpwalk_trace"`))
}

// Load reads a trace. Of a damaged one it returns the events before the damage, and a sentence about it.
func Load(r io.Reader) (events []Event, damage string, err error) {
	limited := &io.LimitedReader{R: r, N: MaxFileSize}
	lines := bufio.NewScanner(parse.Text(limited))
	lines.Buffer(make([]byte, 64<<10), MaxLineSize)
	lines.Split(linearLines())
	opened, ended := false, false
	for number := 1; lines.Scan(); number++ {
		if len(bytes.TrimSpace(lines.Bytes())) == 0 {
			continue
		}
		var line struct {
			frame
			Event
		}
		unread := json.Unmarshal(lines.Bytes(), &line)
		switch {
		case !opened && line.Version > FileVersion:
			return nil, "", fmt.Errorf("trace format version %d is newer than version %d, which this mcpwalk reads: upgrade mcpwalk", line.Version, FileVersion)
		case !opened && line.Version < 1:
			return nil, "", fmt.Errorf(`%w: its first line is not {"mcpwalk_trace":%d}`, ErrNotTrace, FileVersion)
		case !opened:
			opened = true
		case ended || line.Version != 0:
			return events, fmt.Sprintf("line %d and what follows belong to something else", number), nil
		case limited.N == 0 && unread != nil:
			return events, fmt.Sprintf("line %d passes the limit of %d MiB a file", number, MaxFileSize>>20), nil
		case line.End:
			ended = true
		case unread != nil || line.At.IsZero():
			return events, fmt.Sprintf("line %d is truncated or damaged", number), nil
		default:
			events = append(events, line.Event)
		}
	}
	switch err := lines.Err(); {
	case opened && errors.Is(err, bufio.ErrTooLong):
		return events, fmt.Sprintf("a line passes the limit of %d MiB", MaxLineSize>>20), nil
	case errors.Is(err, bufio.ErrTooLong):
		return nil, "", ErrNotTrace
	case err != nil:
		return nil, "", err
	case !opened:
		return nil, "", fmt.Errorf("%w: it is empty", ErrNotTrace)
	case !ended:
		return events, "the last line is missing: the file is truncated, or its run was killed or is still going", nil
	}
	return events, "", nil
}

// linearLines is bufio.ScanLines, but does not search a long line from its start after every read.
func linearLines() bufio.SplitFunc {
	searched := 0
	return func(data []byte, atEOF bool) (int, []byte, error) {
		if !atEOF && bytes.IndexByte(data[searched:], '\n') < 0 {
			searched = len(data)
			return 0, nil, nil
		}
		searched = 0
		return bufio.ScanLines(data, atEOF)
	}
}
