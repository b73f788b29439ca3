"""What a file system says about its files, and the parts of them that tasks read."""

import re
import stat
from collections.abc import Mapping
from dataclasses import dataclass, field

from aioyarnmr.errors import ConfigurationError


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
        access_time: When it was last read, like `modification_time`. HDFS notes that once an hour.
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
    access_time: int = field(default=0, compare=False)

    @property
    def name(self) -> str:
        """The last part of the path."""
        return self.path.rpartition("/")[2]

    def permission_after(self, change: str) -> int:
        """Its mode once `chmod` has been given `change`, such as `640` or `u+x,go-w`."""
        if re.fullmatch(r"\s*\+?[01]?[0-7]{3}\s*", change):
            return int(change, 8)
        return change_mode(self.permission, change, is_dir=self.is_dir)


def change_mode(mode: int, change: str, *, is_dir: bool = False) -> int:
    """A mode after a change in `chmod`'s letters. As in Hadoop, no umask applies."""
    can_run = is_dir or mode & 0o111
    letters = {"r": 0o444, "w": 0o222, "x": 0o111, "X": 0o111 if can_run else 0}
    for clause in change.split(","):
        if not (parts := re.fullmatch(r"([ugoa]*)([-+=])([rwxXt]*)", clause.strip())):
            raise ConfigurationError(f"{change!r} is not a mode.", "Write it as 640 or u+x,go-w.")
        who, sign, what = parts.groups()
        classes = sum(7 << 3 * "ogu".index(each) for each in set((who or "a").replace("a", "ugo")))
        bits = classes & sum({letters.get(each, 0) for each in what}) | stat.S_ISVTX * ("t" in what)
        mode &= ~(classes if sign == "=" else bits)
        mode |= 0 if sign == "-" else bits
    return mode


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
        type_quotas: For each type of storage that is limited, such as `SSD`, its quota and its use.
        erasure_coding_policy: The policy's name, `Replicated` for a file with none, or `""`.
        in_snapshots: The part of the totals that only snapshots hold, if the server tells.
    """

    length: int
    file_count: int
    directory_count: int
    space_consumed: int
    quota: int | None = None
    space_quota: int | None = None
    type_quotas: Mapping[str, tuple[int, int]] = field(default_factory=dict, compare=False)
    erasure_coding_policy: str = field(default="", compare=False)
    in_snapshots: "ContentSummary | None" = field(default=None, compare=False)


@dataclass(frozen=True, slots=True)
class FsStatus:
    """The room on a file system, in bytes.

    Attributes:
        capacity: The size of all its disks.
        used: What its files take, with every replica counted.
        remaining: What is left for them.
    """

    capacity: int
    used: int
    remaining: int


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
