schedule: {cron: "0 22 * * *", timezone: Asia/Shanghai}
deadline: "+2d 06:00"
timeout: 30d
notify: {group: team, events: [failure, timeout, deadline, approval, task_failure]}
outputs: {mark: "${load:mark}"}
tasks:
  - {name: arrival, timeout: 7d, wait_file: {path: "in/${date}.csv", every: 1m}}
  - name: load
    needs: arrival
    delay: 1h
    pool: db
    retries: 3
    retry_delay: 1h
    retry_backoff: 2
    timeout: 5h
    command: [load, "${prev:mark|default=0}", "$[yyyyMMdd]", "${secret:password}"]
  - {name: sign, needs: load, approval: "Publish ${load:mark}?"}
  - name: export
    needs: sign
    foreach: {values: {region: [eu, us, asia]}, parallel: 2}
    command: [export, "${item:region}"]
