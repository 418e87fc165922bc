// Release builds mcpwalk's archives into dist. Run it from the root of the repository:
//
//	go run ./cmd/release VERSION [OS/ARCH ...]
package main

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra/doc"

	"mcpwalk/cmd/cli"
)

var platforms = []string{"linux/amd64", "linux/arm64", "darwin/amd64", "darwin/arm64", "windows/amd64", "windows/arm64"}

func main() {
	if err := run("dist", os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "release:", err)
		os.Exit(1)
	}
}

func run(dist string, args []string) error {
	if len(args) == 0 || !regexp.MustCompile(`^v?\d+\.\d+\.\d+([-+][\w.+-]+)?$`).MatchString(args[0]) {
		return errors.New("usage: go run ./cmd/release VERSION [OS/ARCH ...], with a version such as v1.2.3")
	}
	version, chosen := args[0], args[1:]
	if len(chosen) == 0 {
		chosen = platforms
	}
	for _, platform := range chosen {
		if !slices.Contains(platforms, platform) {
			return fmt.Errorf("unknown platform %q: use %s", platform, strings.Join(platforms, ", "))
		}
	}
	if _, err := os.Stat("cmd/mcpwalk"); err != nil {
		return fmt.Errorf("run this from the root of the repository: %w", err)
	}
	if err := os.MkdirAll(dist, 0o755); err != nil {
		return err
	}
	var checksums []byte
	for _, platform := range chosen {
		name, archive, err := release(version, platform)
		if err != nil {
			return fmt.Errorf("%s: %w", platform, err)
		}
		if err := os.WriteFile(filepath.Join(dist, name), archive, 0o644); err != nil {
			return err
		}
		checksums = fmt.Appendf(checksums, "%x  %s\n", sha256.Sum256(archive), name)
		fmt.Println(filepath.Join(dist, name))
	}
	return os.WriteFile(filepath.Join(dist, "checksums.txt"), checksums, 0o644)
}

// release makes one platform's archive, which unpacks into a folder of the same name.
func release(version, platform string) (name string, archive []byte, err error) {
	stage, err := os.MkdirTemp("", "mcpwalk-release")
	if err != nil {
		return "", nil, err
	}
	defer os.RemoveAll(stage)
	system, arch, _ := strings.Cut(platform, "/")
	name = strings.Join([]string{"mcpwalk", strings.TrimPrefix(version, "v"), system, arch}, "_")
	folder := filepath.Join(stage, name)
	if err := writeManuals(folder, version); err != nil {
		return "", nil, err
	}
	build := exec.Command("go", "build", "-trimpath", "-ldflags", "-s -w -X mcpwalk/cmd/cli.release="+version, "-o", folder, "./cmd/mcpwalk")
	build.Env, build.Stderr = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+system, "GOARCH="+arch), os.Stderr
	if err := build.Run(); err != nil {
		return "", nil, err
	}
	pack, extension := tarball, ".tar.gz"
	if system == "windows" {
		pack, extension = zipFile, ".zip"
	}
	archive, err = pack(os.DirFS(stage))
	return name + extension, archive, err
}

// writeManuals writes all of an archive but the program.
func writeManuals(folder, version string) error {
	root, completions, man := cli.Command(nil, nil, nil), filepath.Join(folder, "completions"), filepath.Join(folder, "man", "man1")
	root.DisableAutoGenTag = true
	return cmp.Or(
		os.MkdirAll(completions, 0o755),
		root.GenBashCompletionFileV2(filepath.Join(completions, "mcpwalk.bash"), true),
		root.GenZshCompletionFile(filepath.Join(completions, "_mcpwalk")),
		root.GenFishCompletionFile(filepath.Join(completions, "mcpwalk.fish"), true),
		root.GenPowerShellCompletionFileWithDesc(filepath.Join(completions, "mcpwalk.ps1")),
		os.MkdirAll(man, 0o755),
		doc.GenManTree(root, &doc.GenManHeader{Section: "1", Source: "mcpwalk " + version, Manual: "mcpwalk manual"}, man),
		os.CopyFS(filepath.Join(folder, "docs"), os.DirFS("docs")), // the README links to them
		copyIfPresent("README.md", folder),
		copyIfPresent("LICENSE", folder),
	)
}

func copyIfPresent(name, folder string) error {
	content, err := os.ReadFile(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return cmp.Or(err, os.WriteFile(filepath.Join(folder, name), content, 0o644))
}
