"""The base of typed replies, which reads the JSON shapes of every Hadoop version."""

import json
from datetime import UTC, datetime
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict
from pydantic.alias_generators import to_camel


def as_list(holder: Any, key: str) -> list[Any]:
    """The list under `key`. Hadoop writes none as null, `{}` or `""`, and one as a bare object."""
    items = holder.get(key) if holder else None
    if isinstance(items, list):
        return items
    return [] if items in (None, "", {}) else [items]


def as_text(value: Any) -> str:
    """A text field. Hadoop 3.5's history server writes a job named "123" as a number."""
    return value if isinstance(value, str) else "" if value is None else json.dumps(value)


def as_moment(milliseconds: int) -> datetime | None:
    """A time field. Hadoop writes 0 or -1 for one that has not come."""
    return datetime.fromtimestamp(milliseconds / 1000, UTC) if milliseconds > 0 else None


def _moment(value: Any) -> Any:
    return as_moment(value) if isinstance(value, int) else value


Text = Annotated[str, BeforeValidator(as_text)]
Moment = Annotated[datetime | None, BeforeValidator(_moment)]


class Reply(BaseModel):
    """Part of a server's reply. Fields are Hadoop's, in snake_case; unknown ones are dropped."""

    model_config = ConfigDict(
        alias_generator=to_camel, populate_by_name=True, frozen=True, defer_build=True
    )
