"""Hadoop's MapReduce Job API for async Python."""
