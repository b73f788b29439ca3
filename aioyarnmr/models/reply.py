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


def _text(value: Any) -> str:
    # Hadoop 3.5's history server writes a job named "123" as a number.
    return value if isinstance(value, str) else "" if value is None else json.dumps(value)


def _moment(value: Any) -> Any:
    if isinstance(value, int):
        return datetime.fromtimestamp(value / 1000, UTC) if value > 0 else None
    return value


Text = Annotated[str, BeforeValidator(_text)]
Moment = Annotated[datetime | None, BeforeValidator(_moment)]


class Reply(BaseModel):
    """Part of a server's reply. Fields are Hadoop's, in snake_case; unknown ones are dropped."""

    model_config = ConfigDict(
        alias_generator=to_camel, populate_by_name=True, frozen=True, defer_build=True
    )
