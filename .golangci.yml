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
        parse:
          files: ["**/inspect/parse/*.go", "!$test"]
          deny:
            - { pkg: mcpwalk/, desc: "parsers know nothing of the record" }
        trace:
          files: ["**/inspect/trace/*.go", "!$test"]
          list-mode: lax
          allow: [mcpwalk/inspect/parse]
          deny:
            - { pkg: mcpwalk/, desc: "the record holds events, and does not interpret or mask them" }
        redact:
          files: ["**/inspect/redact/*.go", "!$test"]
          list-mode: lax
          allow: [mcpwalk/inspect/parse, mcpwalk/inspect/trace]
          deny:
            - { pkg: mcpwalk/, desc: "masking does not depend on what a reply means" }
        chain:
          files: ["**/inspect/chain/*.go", "!$test"]
          list-mode: lax
          allow: [mcpwalk/inspect/parse, mcpwalk/inspect/trace, mcpwalk/inspect/redact]
          deny:
            - { pkg: mcpwalk/, desc: "the interpreter knows no rule, source or view" }
        diagnose:
          files: ["**/inspect/diagnose/**", "**/inspect/har/*.go", "!$test"]
          deny:
            - { pkg: mcpwalk/inspect/observe, desc: "rules and decoders do not depend on how traffic is sorted" }
        har:
          files: ["**/inspect/har/*.go", "!$test"]
          deny:
            - { pkg: mcpwalk/inspect/diagnose, desc: "har only decodes" }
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
