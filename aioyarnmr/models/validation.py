"""Checking each assignment to a job's settings, and refusing them once it is submitted."""

import dataclasses
import functools
from collections.abc import Iterable, Mapping, Sequence
from pathlib import PurePath
from types import MappingProxyType
from typing import Any, cast, get_args, get_origin

from pydantic import ConfigDict, TypeAdapter, ValidationError

from aioyarnmr.conf import Configuration
from aioyarnmr.errors import JobDefinitionError, JobStateError
from aioyarnmr.models.setting import Setting
from aioyarnmr.models.status import to_priority


class Conf:
    """The `conf` attribute: takes any mapping, and holds a `Configuration` of its own."""

    def __get__(self, job: object, owner: object = None) -> Configuration:
        conf: Configuration = vars(job)["conf"] if job is not None else None  # type: ignore[assignment]
        return conf

    def __set__(self, job: object, values: Mapping[str, object] | None) -> None:
        conf, before = Configuration(values), vars(job).get("conf", {})
        # Replacing `conf` must not unset the attributes that are stored in it.
        for field in _fields(cast(Any, type(job))).values():
            if isinstance(field.default, Setting) and field.default.key in before:
                conf.setdefault(field.default.key, before[field.default.key])
        vars(job)["conf"] = conf


class Validated:
    """The base of a dataclass whose keyword fields are checked against their annotations."""

    _locked = False

    def __setattr__(self, name: str, value: Any) -> None:
        field = _fields(cast(Any, type(self))).get(name)
        if field is None:
            if not (name.startswith("_") or name in self.__dataclass_fields__):  # type: ignore[attr-defined]
                raise AttributeError(f"A job has no setting {name!r}.", name=name, obj=self)
        elif self._locked:
            raise JobStateError(f"The job is submitted, so `{name}` cannot change. Use job.copy().")
        elif value is field.default:
            if isinstance(value, Setting):
                return
        elif field.type is not Conf:
            value = _validate(field, value)
        super().__setattr__(name, value)


@functools.cache
def _fields(owner: Any) -> dict[str, dataclasses.Field[Any]]:
    return {field.name: field for field in dataclasses.fields(owner) if field.kw_only}


@functools.cache
def _adapter(annotation: Any) -> TypeAdapter[Any]:
    return TypeAdapter(annotation, config=ConfigDict(arbitrary_types_allowed=True))


def _validate(field: dataclasses.Field[Any], value: Any) -> Any:
    name, annotation = field.name, cast(Any, field.type)
    if isinstance(field.default, Setting):
        if value is None:
            return None
        annotation = get_args(annotation)[0]
    if name in ("mapper", "combiner", "reducer") and isinstance(value, str):
        raise JobDefinitionError(
            f"{name}={value!r} could be a program or a class. "
            f"Write {name}=Command({value!r}) or {name}=JavaClass({value!r})."
        )
    if name == "priority":
        return int(to_priority(value))
    if get_origin(annotation) is Sequence:
        several = isinstance(value, Iterable) and not isinstance(value, str | PurePath)
        value = tuple(value) if several else () if value is None else (value,)
    try:
        value = _adapter(annotation).validate_python(value)
    except ValidationError as error:
        # Only the offending item is shown: an environment may hold a password beside it.
        fault = error.errors()[0]
        shown = "the value" if name == "credentials" else repr(fault["input"])
        raise JobDefinitionError(f"{name}: {shown} is wrong. {fault['msg']}.") from None
    return MappingProxyType(value) if isinstance(value, dict) else value


# Pydantic's first validator searches the disk for plugins, which must not happen in the event loop.
_adapter(bool)
