"""Counters: a mapping of groups, each a mapping of names to integers."""

from collections.abc import Iterable, Iterator, Mapping

from aioyarnmr.models.counter_names import counter_display_name, group_display_name
from aioyarnmr.models.markup import counters_html
from aioyarnmr.models.text import printable


class CounterGroup(Mapping[str, int]):
    """The counters of one group, by name."""

    def __init__(self, name: str, values: Mapping[str, int]) -> None:
        self.name = name
        self._values = dict(values)

    @property
    def display_name(self) -> str:
        """What Hadoop prints for the group, such as `Map-Reduce Framework`."""
        return group_display_name(self.name)

    @property
    def display_names(self) -> dict[str, str]:
        """What Hadoop prints for each counter, by its name."""
        return {name: counter_display_name(self.name, name) for name in self}

    def __getitem__(self, name: str) -> int:
        return self._values[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def __repr__(self) -> str:
        return repr(self._values)


class Counters(Mapping[str, CounterGroup]):
    """The counters of a job or a task: `counters[group][name]` is an integer.

    Hadoop's own groups go by their class's name, such as
    `org.apache.hadoop.mapreduce.TaskCounter`. `str()` gives the text that Java prints.
    """

    def __init__(self, groups: Mapping[str, Mapping[str, int]] | None = None) -> None:
        self._groups = {name: CounterGroup(name, values) for name, values in (groups or {}).items()}

    @classmethod
    def total(cls, parts: Iterable[Mapping[str, Mapping[str, int]]]) -> "Counters":
        """The sum of several sets of counters."""
        sums: dict[str, dict[str, int]] = {}
        for part in parts:
            for group, values in part.items():
                into = sums.setdefault(group, {})
                for name, value in values.items():
                    into[name] = into.get(name, 0) + value
        return cls(sums)

    def find_counter(self, group: str, name: str) -> int:
        """A counter's value, or 0 if it was never touched.

        Display names work too, as does a class's name without its package: `"TaskCounter"`.
        """
        for each in self.values():
            if group in (each.name, each.display_name) or each.name.endswith(f".{group}"):
                for key, shown in each.display_names.items():
                    if name in (key, shown):
                        return each[key]
        return 0

    def __getitem__(self, group: str) -> CounterGroup:
        return self._groups[group]

    def __iter__(self) -> Iterator[str]:
        return iter(self._groups)

    def __len__(self) -> int:
        return len(self._groups)

    def __repr__(self) -> str:
        return f"Counters({self._groups!r})"

    def _repr_html_(self) -> str:
        return counters_html(self)

    def __str__(self) -> str:
        lines = [f"Counters: {sum(map(len, self.values()))}"]
        for group in self.values():
            lines.append(f"\t{group.display_name}")
            lines += [f"\t\t{shown}={group[name]}" for name, shown in group.display_names.items()]
        return printable("\n".join(lines))
