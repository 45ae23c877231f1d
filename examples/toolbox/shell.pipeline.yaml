description: Passes a value from a script to a program, and on to Python.
params: {region: eu}
tasks:
  - name: count
    shell: |
      echo "counting ${region} on ${date}"
      echo "rows=42" >> "$TIDEWAY_OUTPUT"
  - name: show
    needs: count
    command: [printf, '%s rows\n', "${count:rows}"]
  - name: double
    needs: show
    params: {rows: "${count:rows}"}
    python: |
      import os
      print(2 * int(os.environ["rows"]))
  - name: empty
    needs: count
    when: ${count:rows} == 0
    fail: there are no rows for ${region}
