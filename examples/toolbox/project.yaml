# One pipeline for each type of task. Those that use only "local" run anywhere:
#   tideway run examples/toolbox check
# The others need their tool, and these connections pointed at your own servers.
name: toolbox
connections:
  local: {url: "sqlite:toolbox.db"}
  warehouse: {url: "${secret:warehouse_url}"}   # postgres://user:password@host/database
  shop: {url: "mysql://etl:${secret:shop_password}@shop.example.com/shop"}
  hiveserver: {url: "hive://etl:${secret:hive_password}@hive.example.com/ods"}
  bus: {url: "${secret:kafka_url}"}             # kafka://host:9092
defaults: {connection: local}
environments:
  spark:
    env: {SPARK_LOCAL_IP: 127.0.0.1}
    setup: "[ ! -e /etc/profile.d/spark.sh ] || . /etc/profile.d/spark.sh"
repositories:
  jobs: {url: "${secret:jobs_url}", ref: main}  # any address that git can fetch
templates:
  count_visits:
    description: Counts a day's visits to one page in a table of its own, and checks the count.
    params: {page: null, rules: [{row_count: {min: 1}}]}
    tasks:
      - name: load
        sql:
          before: CREATE TABLE IF NOT EXISTS visits_${page} (day TEXT, page TEXT, hits INTEGER)
          script: |
            DELETE FROM visits_${page} WHERE day = ${date};
            INSERT INTO visits_${page} (day, page, hits) VALUES (${date}, ${page}, 45);
      - name: verify
        needs: load
        check: {table: "visits_${page}", where: "day = ${date}", rules: "${rules}"}
