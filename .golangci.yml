version: "2"
run:
  timeout: 30m
linters:
  default: standard
  enable: [depguard, errorlint, misspell, nolintlint, revive, unconvert, usestdlibvars]
  settings:
    errcheck:
      # A failed write to the terminal leaves nowhere to report it.
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln]
    revive:
      rules:
        - name: context-as-argument
          arguments: [{allowTypesBefore: "*testing.T,testing.TB,*testing.B"}]
        - name: error-return
        - name: indent-error-flow
        - name: package-comments
        - name: receiver-naming
        - name: var-naming
          arguments: [[], [], [{skip-package-name-checks: true}]]
    depguard:
      rules:
        engine:
          files: ["!**/internal/engine/**"]
          deny:
            - {pkg: go.temporal.io/server, desc: only internal/engine embeds Temporal}
            - {pkg: github.com/temporalio/ui-server, desc: only internal/engine embeds Temporal}
        storage:
          files: ["!**/models/**"]
          deny:
            - {pkg: gorm.io, desc: queries belong in models}
        http:
          files: ["!**/server/**"]
          deny:
            - {pkg: github.com/gin-gonic, desc: routes belong in server}
        below-control:
          files: ["**/workflows/**", "**/activities/**", "!$test"]
          deny:
            - {pkg: github.com/tideway-dev/tideway/models, desc: workflows and task workers have no database}
            - {pkg: github.com/tideway-dev/tideway/internal/control, desc: imports point down}
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
