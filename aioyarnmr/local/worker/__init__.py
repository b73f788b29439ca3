"""The process that stands in for a task's JVM: it feeds a command, and sorts or stores its output.

It imports no installed package, and little of this one, so that it starts in milliseconds.
"""
