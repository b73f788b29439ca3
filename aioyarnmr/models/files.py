"""What a file system says about its files, and the parts of them that tasks read."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class FileStatus:
    """A file or a folder.

    Attributes:
        path: Its absolute path, with no scheme.
        is_dir: Whether it is a folder.
        length: Its size in bytes.
        modification_time: Milliseconds since the epoch.
        block_size: The size of its blocks, which bounds a split.
        owner: The owner's name.
        group: The group's name.
        permission: The mode, such as `0o644`.
        replication: How many copies are kept.
        file_id: Its inode, which a rename keeps.
        encrypted: Whether it is in an encryption zone.
        erasure_coded: Whether it is stored with erasure coding in place of replicas.
        is_link: Whether it is a symbolic link on the local disk. The rest describes its target.
    """

    path: str
    is_dir: bool
    length: int
    modification_time: int
    block_size: int
    owner: str = ""
    group: str = ""
    permission: int = 0o644
    replication: int = 1
    file_id: int = 0
    encrypted: bool = False
    erasure_coded: bool = False
    is_link: bool = False

    @property
    def name(self) -> str:
        """The last part of the path."""
        return self.path.rpartition("/")[2]


@dataclass(frozen=True, slots=True)
class BlockLocation:
    """Where the copies of one block are."""

    offset: int
    length: int
    hosts: tuple[str, ...]
    topology_paths: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class ContentSummary:
    """Totals for a path and all that is below it.

    Attributes:
        length: The bytes in its files.
        file_count: How many files there are.
        directory_count: How many folders there are, itself included.
        space_consumed: The bytes on disk, with every replica counted.
        quota: How many names it may hold, if that is limited.
        space_quota: How much space it may consume, if that is limited.
    """

    length: int
    file_count: int
    directory_count: int
    space_consumed: int
    quota: int | None = None
    space_quota: int | None = None


@dataclass(frozen=True, slots=True)
class FileRange:
    """Bytes of one file. The path is a fully qualified URI, and is not percent-encoded."""

    path: str
    start: int
    length: int


@dataclass(frozen=True, slots=True)
class Split:
    """What one map task reads, and the hosts that hold it. Only combined input has many ranges."""

    ranges: tuple[FileRange, ...]
    hosts: tuple[str, ...] = ()

    @property
    def length(self) -> int:
        return sum(part.length for part in self.ranges)
