version: "2"

run:
  allow-parallel-runners: true

linters:
  default: standard # errcheck, govet, ineffassign, staticcheck, unused
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - misspell
    - nolintlint
    - revive
    - unconvert
    - usestdlibvars
  settings:
    errcheck:
      exclude-functions: # a failed write to standard error has nowhere to be reported
        - fmt.Fprint
        - fmt.Fprintf
        - fmt.Fprintln
    revive:
      rules:
        - name: context-as-argument
        - name: error-naming
        - name: error-return
        - name: exported
          arguments: [disableStutteringCheck]
        - name: indent-error-flow
        - name: package-comments
        - name: receiver-naming
        - name: superfluous-else
        - name: var-naming
    depguard:
      # Imports point only down:
      # cmd > corpus > decoder > schemas > mask > fsm > grammar > tokenizer > internal.
      # Tests may look up, to try a layer through the ones above it.
      rules:
        decoder:
          files: ["${config-path}/decoder/**", "!$test"]
          deny:
            - pkg: github.com/tokenjig/tokenjig/corpus
        schemas:
          files: ["${config-path}/schemas/**", "!$test"]
          deny:
            - pkg: github.com/tokenjig/tokenjig/corpus
            - pkg: github.com/tokenjig/tokenjig/decoder
        mask:
          files: ["${config-path}/mask/**", "!$test"]
          deny:
            - pkg: github.com/tokenjig/tokenjig/corpus
            - pkg: github.com/tokenjig/tokenjig/decoder
            - pkg: github.com/tokenjig/tokenjig/schemas
        fsm:
          files: ["${config-path}/fsm/**", "!$test"]
          deny:
            - pkg: github.com/tokenjig/tokenjig/corpus
            - pkg: github.com/tokenjig/tokenjig/decoder
            - pkg: github.com/tokenjig/tokenjig/schemas
            - pkg: github.com/tokenjig/tokenjig/mask
        grammar:
          files: ["${config-path}/grammar/**", "!$test"]
          deny:
            - pkg: github.com/tokenjig/tokenjig/corpus
            - pkg: github.com/tokenjig/tokenjig/decoder
            - pkg: github.com/tokenjig/tokenjig/schemas
            - pkg: github.com/tokenjig/tokenjig/mask
            - pkg: github.com/tokenjig/tokenjig/fsm
        tokenizer:
          files: ["${config-path}/tokenizer/**", "!$test"]
          deny:
            - pkg: github.com/tokenjig/tokenjig/corpus
            - pkg: github.com/tokenjig/tokenjig/decoder
            - pkg: github.com/tokenjig/tokenjig/schemas
            - pkg: github.com/tokenjig/tokenjig/mask
            - pkg: github.com/tokenjig/tokenjig/fsm
            - pkg: github.com/tokenjig/tokenjig/grammar
        internal:
          files: ["${config-path}/internal/**", "!$test"]
          deny:
            - pkg: github.com/tokenjig/tokenjig/corpus
            - pkg: github.com/tokenjig/tokenjig/decoder
            - pkg: github.com/tokenjig/tokenjig/schemas
            - pkg: github.com/tokenjig/tokenjig/mask
            - pkg: github.com/tokenjig/tokenjig/fsm
            - pkg: github.com/tokenjig/tokenjig/grammar
            - pkg: github.com/tokenjig/tokenjig/tokenizer
  exclusions:
    presets: [std-error-handling]

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
