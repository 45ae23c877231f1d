description: Runs a batch script on a Windows worker.
tasks:
  - name: archive
    worker_group: windows
    env: {DAY: "$[yyyyMMdd]"}
    cmd: |
      if not exist archive mkdir archive
      echo done> "archive\%DAY%.txt"
