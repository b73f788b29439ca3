"""The process that stands in for a task's JVM: it feeds a command, and sorts or stores its output.

It is imported by path as the package `worker`, and uses only the standard library, so that it
starts in milliseconds.
"""
