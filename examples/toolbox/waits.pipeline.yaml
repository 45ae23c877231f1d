description: Waits for a file, a row and a script.
defaults: {timeout: 1m}
tasks:
  - name: deliver
    shell: mkdir -p inbox && echo 1,home > "inbox/visits-$[yyyyMMdd].csv"
  - name: file
    wait_file: {path: "inbox/visits-$[yyyyMMdd]*.csv", settle: 200ms, every: 200ms}
  - name: rows
    wait_sql: {script: SELECT 1 AS ready, every: 1s}
  - name: script
    needs: file
    wait_shell: {script: 'grep -q home "${file:path}"', every: 1s}
