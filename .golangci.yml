version: "2"

linters:
  default: standard
  enable:
    - bidichk
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errname
    - errorlint
    - gocheckcompilerdirectives
    - gocritic
    - intrange
    - makezero
    - nilnesserr
    - nolintlint
    - reassign
    - revive
    - unconvert
    - usestdlibvars
    - wastedassign
  settings:
    # Imports run one way: capture, apply -> their internal/ -> pkg/ -> schema/.
    depguard:
      rules:
        schema:
          files: ["${base-path}/schema/**"]
          list-mode: lax
          allow: [github.com/millrace-cdc/millrace/schema]
          deny:
            - pkg: github.com/millrace-cdc/millrace
              desc: schema is the lowest layer
        product:
          files: ["${base-path}/pkg/**", "${base-path}/capture/**", "${base-path}/apply/**"]
          list-mode: lax
          deny:
            - pkg: github.com/millrace-cdc/millrace/integration
              desc: integration tests sit above the product
        shipped:
          files: ["${base-path}/pkg/**", "${base-path}/capture/**", "${base-path}/apply/**", "!$test"]
          list-mode: lax
          deny:
            - pkg: github.com/millrace-cdc/millrace/deploy
              desc: the local stack is for the demo and for tests
        not-capture:
          files: [$all, "!${base-path}/capture/**"]
          list-mode: lax
          deny:
            - pkg: github.com/millrace-cdc/millrace/capture
              desc: move what others need to pkg/
        not-apply:
          files: [$all, "!${base-path}/apply/**"]
          list-mode: lax
          deny:
            - pkg: github.com/millrace-cdc/millrace/apply
              desc: move what others need to pkg/
    gocritic:
      disabled-checks: [appendAssign] # encoders chain appends across buffers on purpose
    staticcheck:
      checks: [all, -ST1000, -ST1003, -QF1008] # revive covers the first two; naming an embedded field can be clearer
    nolintlint:
      require-explanation: true
      require-specific: true
    revive:
      rules:
        - name: context-as-argument
          arguments: [{allowTypesBefore: "*testing.T,*testing.B,testing.TB"}]
        - name: dot-imports
        - name: error-return
        - name: indent-error-flow
        - name: package-comments
        - name: receiver-naming
        - name: superfluous-else
        - name: var-naming
  exclusions:
    presets: [std-error-handling]

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/millrace-cdc/millrace]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
