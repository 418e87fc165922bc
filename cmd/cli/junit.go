package cli

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"
)

func junitFlag(cmd *cobra.Command, path *string) {
	cmd.Flags().StringVar(path, "junit", "", "also write JUnit XML to `FILE`, or only that to - for stdout")
}

// checkJUnit finds out, before anything is sent, whether the report can be written without destroying another file.
func (a *app) checkJUnit(path string) error {
	if path == "" || path == "-" {
		return nil
	}
	if a.save != "" && filepath.Clean(path) == filepath.Clean(a.save) {
		return errors.New("--junit and --save name the same file")
	}
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return fmt.Errorf("--junit: %w", err)
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil && info.Size() > 0 && !a.overwrite {
		if head, _ := io.ReadAll(io.LimitReader(file, 512)); !bytes.Contains(head, []byte("<testsuite")) {
			return fmt.Errorf("--junit: %s exists and is no JUnit report; choose another name, or add --overwrite", path)
		}
	}
	return nil
}

// writeJUnit writes to the file of a --junit flag, if there is one.
func (a *app) writeJUnit(path string, write func(io.Writer) error) error {
	switch path {
	case "":
		return nil
	case "-":
		return write(a.out)
	}
	var xml bytes.Buffer
	if err := cmp.Or(write(&xml), os.WriteFile(path, xml.Bytes(), 0o600)); err != nil {
		return fmt.Errorf("--junit: %w", err)
	}
	return nil
}
