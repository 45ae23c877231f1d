description: Replaces a day's rows in one transaction, and reads a total back.
tasks:
  - name: load
    retries: 2
    sql:
      before: CREATE TABLE IF NOT EXISTS visits (day TEXT, page TEXT, hits INTEGER)
      script: |
        DELETE FROM visits WHERE day = ${date};
        INSERT INTO visits (day, page, hits) VALUES (${date}, 'home', 120), (${date}, 'pricing', 45);
  - name: total
    needs: load
    sql: {script: "SELECT sum(hits) AS hits FROM visits WHERE day = ${date}"}
