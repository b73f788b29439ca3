from aioyarnmr import Configuration

conf = Configuration({"data.root": "/data", "data.today": "${data.root}/today"})
conf["mapred.reduce.tasks"] = 4  # an old name for mapreduce.job.reduces
conf["dfs.blocksize"] = "256m"

print(conf["data.today"])  # /data/today
print(conf.get_int("mapreduce.job.reduces", 1))  # 4
print(conf.get_long_bytes("dfs.blocksize", 0))  # 268435456
