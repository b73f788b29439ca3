"""The names of a table's `name=value` folders, as Hive spells them."""

from __future__ import annotations

import re
from urllib.parse import unquote

NULL = "__HIVE_DEFAULT_PARTITION__"
_ESCAPED = re.compile(r"""[\x00-\x1f"#%'*/:=?\\\x7f{\[\]^]""")


def folder_name(column: str, value: str | None) -> str:
    """Hive has one folder for both null and the empty string."""
    text = "%5F" + NULL[1:] if value == NULL else _escape(value) if value else NULL
    return f"{_escape(column)}={text}"


def parse_folder(name: str) -> tuple[str, str | None] | None:
    """The column and its value, if the folder is a partition."""
    column, equals, value = name.partition("=")
    if not (column and equals):
        return None
    return unquote(column), None if value == NULL else unquote(value)


def _escape(text: str) -> str:
    return _ESCAPED.sub(lambda match: f"%{ord(match[0]):02X}", text)
