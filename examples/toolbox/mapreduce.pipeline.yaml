description: Counts words with the examples that come with Hadoop.
tasks:
  - name: count
    mapreduce:
      jar: /opt/hadoop/share/hadoop/mapreduce/hadoop-mapreduce-examples.jar
      class: wordcount
      queue: etl
      args: ["/logs/${date}", "/counts/${date}"]
    reads: ["hdfs:/logs"]
    writes: ["hdfs:/counts"]
