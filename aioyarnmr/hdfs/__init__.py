"""`cluster.fs`: the same file operations over WebHDFS and on the local disk."""

from aioyarnmr.hdfs.filesystem import FileSystem
from aioyarnmr.hdfs.globbing import escape_glob
from aioyarnmr.hdfs.local import LocalStorage
from aioyarnmr.hdfs.storage import FileReader, Storage
from aioyarnmr.hdfs.webhdfs import WebHdfs

__all__ = ["FileReader", "FileSystem", "LocalStorage", "Storage", "WebHdfs", "escape_glob"]
