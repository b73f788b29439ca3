"""How many splits a cluster accepts."""

from aioyarnmr.conf import Configuration
from aioyarnmr.errors import LimitError

_MAX_MAPS = "mapreduce.job.max.map"
_MAX_META_SIZE = "mapreduce.job.split.metainfo.maxsize"
_ADVICE = "Use larger splits or CombineTextInputFormat, or raise that setting."

# Once offsets in job.split pass 65,535, which takes fewer splits than this, an entry in the meta
# file takes at least this many bytes.
_SHORT_ENTRIES = 1400
_MIN_ENTRY_SIZE = 6


class SplitLimits:
    def __init__(self, conf: Configuration) -> None:
        self._max_maps = conf.get_int(_MAX_MAPS, -1)
        self._max_meta_size = conf.get_int(_MAX_META_SIZE, 10_000_000)
        self.max_hosts = max(conf.get_int("mapreduce.job.max.split.locations", 15), 0)

    def check_count(self, at_least: int) -> None:
        """Refuses too many splits, and can do so before they are made."""
        if 0 <= self._max_maps < at_least:
            raise LimitError(
                f"The input needs at least {at_least:,} map tasks, "
                f"and {_MAX_MAPS} allows {self._max_maps:,}. {_ADVICE}"
            )
        self.check_meta_size((at_least - _SHORT_ENTRIES) * _MIN_ENTRY_SIZE, at_least)

    def check_meta_size(self, size: int, count: int) -> None:
        """Refuses a job.splitmetainfo that the ApplicationMaster would refuse."""
        if 0 < self._max_meta_size < size:
            raise LimitError(
                f"The input needs at least {count:,} map tasks, whose list is longer than the "
                f"{self._max_meta_size:,} bytes that {_MAX_META_SIZE} allows. {_ADVICE}"
            )
