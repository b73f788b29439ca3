"""Text from jobs and users: making it safe to show, and reading it as Hadoop does."""

import re

_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
# Control characters but tab and newline, those that reorder text, and lone surrogates.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """`text` without colours, and with whatever else a terminal would obey spelt out."""
    plain = _COLOUR.sub("", text.replace("\r\n", "\n"))
    return _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], plain)


def one_line(text: str, width: int) -> str:
    """`text` as one printable line of at most `width` characters."""
    line = " ".join(printable(text).split())
    return line if len(line) <= width else f"{line[: width - 3]}..."


def percent(progress: float) -> int:
    """A fraction as Java prints it: halves round up."""
    return int(progress * 100 + 0.5)


def streaming_words(line: str) -> list[str]:
    """A command's words as Streaming splits them: at spaces and quotes, with no escapes."""
    found = re.findall(r"""'([^']*)'?|"([^"]*)"?|([^ '"]+)""", line)
    return [word for forms in found if (word := "".join(forms))]
