"""The program that runs a job's Python functions on a node, under Hadoop Streaming.

It travels in one zip as the package `aioyarnmr_runtime`, so its imports are relative. It needs
Python 3.8, the standard library and the cloudpickle that is zipped with it.

    python aioyarnmr-tasks.pyz map|reduce

    task                  stdin                    stdout
    map                   see framing.py           records
    map, with no reduces  see framing.py           lines of output
    reduce                records, sorted by key   lines of output

A record is Streaming's `rawbytes`: a key and a value, each after its length as a big-endian i32.
Keys sort as unsigned bytes, and their last four bytes choose the partition.

Stderr carries Streaming's `reporter:` lines and all that the user's code prints. A failure ends it
with a traceback and the line `aioyarnmr:failure:<json>`. The shell command around this program
writes that line if Python dies without one, and exits with 0 only if the task finished.

The job's configuration is read from the environment, where Streaming puts it.
"""
