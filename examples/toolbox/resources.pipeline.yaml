description: Runs a script from a Git repository, at the commit that the run began with.
tasks:
  - name: run
    resources: [{repository: jobs, path: etl}]
    dir: etl
    command: [sh, run.sh, "${date}"]
