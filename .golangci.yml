version: "2"
run:
  timeout: 30m
# Exceptions go here and not in comments: the cache of findings keeps the paths of whichever checkout filled it,
# and a comment cannot be read back once that checkout is gone.
linters:
  default: standard
  enable: [depguard, errorlint, misspell, revive, unconvert, usestdlibvars]
  settings:
    errcheck:
      # A failed write to the terminal leaves nowhere to report it.
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln]
    misspell:
      ignore-rules: [doub] # part of SQLite's rule for type names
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
        # The server's packages, from the lowest to the highest. Each imports only those before it.
        txn:
          files: ["**/internal/txn/*.go", "!$test"]
          deny:
            - &auth {pkg: github.com/tideway-dev/tideway/internal/auth, desc: imports point down}
            - &projects {pkg: github.com/tideway-dev/tideway/internal/projects, desc: imports point down}
            - &notify {pkg: github.com/tideway-dev/tideway/internal/notify, desc: imports point down}
            - &runs {pkg: github.com/tideway-dev/tideway/internal/runs, desc: imports point down}
            - &schedules {pkg: github.com/tideway-dev/tideway/internal/schedules, desc: imports point down}
            - &catalog {pkg: github.com/tideway-dev/tideway/internal/catalog, desc: imports point down}
            - &repairs {pkg: github.com/tideway-dev/tideway/internal/repairs, desc: imports point down}
            - &publish {pkg: github.com/tideway-dev/tideway/internal/publish, desc: imports point down}
            - &cluster {pkg: github.com/tideway-dev/tideway/internal/cluster, desc: imports point down}
            - &control {pkg: github.com/tideway-dev/tideway/internal/control, desc: imports point down}
            - &server {pkg: github.com/tideway-dev/tideway/server, desc: imports point down}
        auth:
          files: ["**/internal/auth/*.go", "!$test"]
          deny: [*projects, *notify, *runs, *schedules, *catalog, *repairs, *publish, *cluster, *control, *server]
        projects:
          files: ["**/internal/projects/*.go", "!$test"]
          deny: [*notify, *runs, *schedules, *catalog, *repairs, *publish, *cluster, *control, *server]
        notify:
          files: ["**/internal/notify/*.go", "!$test"]
          deny: [*runs, *schedules, *catalog, *repairs, *publish, *cluster, *control, *server]
        runs:
          files: ["**/internal/runs/*.go", "!$test"]
          deny: [*schedules, *catalog, *repairs, *publish, *cluster, *control, *server]
        schedules:
          files: ["**/internal/schedules/*.go", "!$test"]
          deny: [*catalog, *repairs, *publish, *cluster, *control, *server]
        catalog:
          files: ["**/internal/catalog/*.go", "!$test"]
          deny: [*repairs, *publish, *cluster, *control, *server]
        repairs:
          files: ["**/internal/repairs/*.go", "!$test"]
          deny: [*publish, *cluster, *control, *server]
        publish:
          files: ["**/internal/publish/*.go", "!$test"]
          deny: [*cluster, *control, *server]
        cluster:
          files: ["**/internal/cluster/*.go", "!$test"]
          deny: [*control, *server]
        control:
          files: ["**/internal/control/*.go", "!$test"]
          deny: [*server]
        below-the-server:
          files: ["**/workflows/**", "**/activities/**", "!$test"]
          deny:
            - {pkg: github.com/tideway-dev/tideway/models, desc: workflows and task workers have no database}
            - {pkg: github.com/tideway-dev/tideway/internal/txn, desc: imports point down}
            - *auth
            - *projects
            - *notify
            - *runs
            - *schedules
            - *catalog
            - *repairs
            - *publish
            - *cluster
            - *control
            - *server
        task-types:
          files:
            - "**/internal/txn/*.go"
            - "**/internal/auth/*.go"
            - "**/internal/projects/*.go"
            - "**/internal/notify/*.go"
            - "**/internal/runs/*.go"
            - "**/internal/schedules/*.go"
            - "**/internal/catalog/*.go"
            - "**/internal/repairs/*.go"
            - "**/internal/publish/*.go"
            - "**/internal/cluster/*.go"
            - "**/internal/control/*.go"
            - "**/server/**"
            - "**/activities/*.go"
            - "!$test"
          deny:
            - {pkg: github.com/tideway-dev/tideway/activities/tasks, desc: the registry of task types is handed in}
            - {pkg: github.com/tideway-dev/tideway/internal/database, desc: only task types reach users' databases}
            - {pkg: github.com/beltran/gohive, desc: drivers belong in models and internal/database}
            - {pkg: github.com/go-sql-driver, desc: drivers belong in models and internal/database}
            - {pkg: github.com/jackc, desc: drivers belong in models and internal/database}
            - {pkg: github.com/microsoft/go-mssqldb, desc: drivers belong in models and internal/database}
            - {pkg: github.com/sijms/go-ora, desc: drivers belong in models and internal/database}
            - {pkg: github.com/trinodb, desc: drivers belong in models and internal/database}
            - {pkg: modernc.org/sqlite, desc: drivers belong in models and internal/database}
formatters:
  enable: [gofmt, golines]
  settings:
    golines: {max-len: 140, tab-len: 2, reformat-tags: false, chain-split-dots: true}
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
