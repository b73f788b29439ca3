"""Hadoop's configuration: site files, their rules, and the addresses that they hold."""

from aioyarnmr.conf.configuration import Configuration
from aioyarnmr.conf.values import is_sensitive

__all__ = ["Configuration", "is_sensitive"]
