version: "2"

run:
  build-tags: [interop]
  allow-parallel-runners: true

linters:
  default: standard
  enable:
    - bidichk
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - gocheckcompilerdirectives
    - gocritic
    - intrange
    - misspell
    - nilnesserr
    - nolintlint
    - nosprintfhostport
    - reassign
    - unconvert
  settings:
    gocritic:
      disabled-checks: [ifElseChain, mapKey]
    depguard:
      # Imports run cmd -> ui, flow, demo; ui -> inspect; flow -> inspect. Tests may cross.
      rules:
        demo:
          files: ["**/demo/**", "!$test"]
          deny:
            - { pkg: mcpwalk/flow, desc: "a bug shared with the client would cancel out" }
            - { pkg: mcpwalk/inspect, desc: "a bug shared with the client would cancel out" }
        inspect:
          files: ["**/inspect/**", "!$test"]
          deny:
            - { pkg: mcpwalk/flow, desc: "rules do no I/O" }
            - { pkg: mcpwalk/ui, desc: "views import rules" }
        flow:
          files: ["**/flow/**", "!$test"]
          deny:
            - { pkg: mcpwalk/ui, desc: "the flow only writes the log" }
        ui:
          files: ["**/ui/**", "!$test"]
          deny:
            - { pkg: mcpwalk/flow, desc: "ui acts through an interface that it declares" }
  exclusions:
    presets: [std-error-handling]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

formatters:
  enable: [gofmt]
