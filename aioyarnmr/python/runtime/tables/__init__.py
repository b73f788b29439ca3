"""Reads and writes tables in a task, with pyarrow. Their rows never pass through the JVM.

Only jobs that use a table import this package. The client reads tables with the same code.
"""
