"""The present name of each key that Hadoop has renamed."""

RENAMED = {
    "fs.default.name": "fs.defaultFS",
    "mapred.job.name": "mapreduce.job.name",
    "mapred.job.queue.name": "mapreduce.job.queuename",
    "mapred.map.tasks": "mapreduce.job.maps",
    "mapred.reduce.tasks": "mapreduce.job.reduces",
}
