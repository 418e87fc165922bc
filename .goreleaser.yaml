# .ci/release runs this. See docs/release.md.
version: 2
project_name: mcpwalk

before:
  hooks:
    - go run ./internal/manuals v{{ .Version }} build
    - rm -rf build/man/compressed
    - cp -R build/man/man1 build/man/compressed
    - gzip --best --no-name --recursive build/man/compressed

builds:
  - main: ./cmd/mcpwalk
    env: [CGO_ENABLED=0]
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    ldflags: ["-s -w -X mcpwalk/cmd/cli.release=v{{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - name_template: "{{ .ProjectName }}_{{ .Version }}_{{ .Os }}_{{ .Arch }}"
    wrap_in_directory: true
    formats: [tar.gz]
    format_overrides:
      - goos: windows
        formats: [zip]
    files:
      - README.md
      - docs # The README links to them.
      - { src: build/completions/*, dst: completions }
      - { src: build/man/man1/*, dst: man/man1 }

nfpms:
  - formats: [deb, rpm]
    file_name_template: "{{ .ConventionalFileName }}"
    description: Terminal debugger for logging in to remote MCP servers
    maintainer: The mcpwalk authors
    section: devel
    recommends: [ca-certificates]
    contents:
      - { src: build/man/compressed/*, dst: /usr/share/man/man1/ }
      - { src: build/completions/mcpwalk.bash, dst: /usr/share/bash-completion/completions/mcpwalk }
      - { src: build/completions/mcpwalk.fish, dst: /usr/share/fish/vendor_completions.d/mcpwalk.fish }
      - { src: build/completions/_mcpwalk, dst: /usr/share/zsh/vendor-completions/_mcpwalk, packager: deb }
      - { src: build/completions/_mcpwalk, dst: /usr/share/zsh/site-functions/_mcpwalk, packager: rpm }
      - { dst: /usr/share/doc/mcpwalk, type: dir }
      - { src: README.md, dst: /usr/share/doc/mcpwalk/README.md }
      - { src: docs, dst: /usr/share/doc/mcpwalk/docs, type: tree }

checksum:
  name_template: checksums.txt

snapshot:
  version_template: '{{ envOrDefault "MCPWALK_VERSION" (printf "%s-dev.%s" (incpatch .Version) .ShortCommit) }}'

# Nothing is published.
release:
  disable: true
changelog:
  disable: true
