"""argparse, taught Hadoop's single-dash flags."""

import re
import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace, RawDescriptionHelpFormatter
from collections.abc import Mapping
from typing import Any, NoReturn

_LOOKS_LIKE_A_FLAG = re.compile(r"--?[A-Za-z][\w.-]*")


class Parser(ArgumentParser):
    """Takes a flag only by its whole name, and refuses any other by that name.

    Args:
        prog: The words that lead to this parser, after `aioyarnmr`.
        about: What the command does.
        refused: For each flag of Hadoop's that is not supported, why, or what to use.
    """

    def __init__(
        self, prog: str, about: str, refused: Mapping[str, str] | None = None, **options: Any
    ) -> None:
        super().__init__(
            f"aioyarnmr {prog}".strip(),
            description=about,
            formatter_class=RawDescriptionHelpFormatter,
            add_help=False,
            allow_abbrev=False,
            **options,
        )
        self._refused = refused or {}
        self._takes_value: dict[str, bool] = {}
        self._section: Any = self
        self.add("--help", "-help", action="help", help="show this help")

    def section(self, title: str) -> None:
        """Start a section of the help."""
        self._section = self.add_argument_group(title)

    def add(self, *names: str, **options: Any) -> None:
        """Add a flag or an operand."""
        action = self._section.add_argument(*names, **options)
        self._takes_value |= dict.fromkeys(action.option_strings, action.nargs != 0)

    def switch(self, *names: str, **options: Any) -> None:
        """Add a flag that takes no value."""
        self.add(*names, action="store_true", **options)

    def repeated(self, *names: str, **options: Any) -> None:
        """Add a flag whose values add up."""
        self.add(*names, **{"action": "append", "default": [], **options})

    def read(self, words: list[str], so_far: Namespace | None = None) -> Namespace:
        """Parse `words`, in any order."""
        split: list[str] = []
        for index, word in enumerate(words):
            if word == "--":
                return self.parse_args(split + words[index:], so_far)
            parts = self._parts(word)
            name = parts[0].partition("=")[0]
            if _LOOKS_LIKE_A_FLAG.fullmatch(name) and name not in self._takes_value:
                self.refuse(name)
            split += parts
        return self.parse_intermixed_args(split, so_far)

    def read_leading(
        self, words: list[str], so_far: Namespace | None = None
    ) -> tuple[Namespace, list[str]]:
        """Parse the flags that `words` begin with, and return the rest untouched."""
        end = 0
        while end < len(words):
            name, *value = self._parts(words[end])[0].split("=", 1)
            if name not in self._takes_value:
                break
            end += 2 if self._takes_value[name] and words[end] == name and not value else 1
        return self.read(words[:end], so_far), words[end:]

    def refuse(self, name: str) -> NoReturn:
        """Exit, naming a flag or a command that is not supported."""
        self.error(f"{name} is not supported. {self._refused.get(name, '')}".strip())

    def error(self, message: str) -> NoReturn:
        print(f"{self.prog}: {message}\nSee `{self.prog} --help`.", file=sys.stderr)
        sys.exit(2)

    @staticmethod
    def _parts(word: str) -> list[str]:
        return ["-D", word[2:]] if word.startswith("-D") and word != "-D" else [word]


def pair(text: str) -> tuple[str, str]:
    """An argument of the form `name=value`."""
    name, equals, value = text.partition("=")
    if not (name and equals):
        raise ArgumentTypeError(f"write name=value, not {text!r}")
    return name, value


def commas(text: str) -> list[str]:
    """An argument that lists several things."""
    return [item for item in text.split(",") if item]


def count(text: str) -> int:
    """An argument that is 0 or more."""
    if not text.isdecimal():
        raise ArgumentTypeError(f"give a whole number, not {text!r}")
    return int(text)


def listing(title: str, entries: Mapping[str, str]) -> str:
    """A section of a help that lists commands."""
    width = max(map(len, entries))
    return "\n".join(
        [f"{title}:", *(f"  {name:{width}}  {what}" for name, what in entries.items())]
    )
