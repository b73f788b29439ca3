"""Reads and writes Hadoop's `<configuration>` documents."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from lxml import etree

from aioyarnmr.conf.values import trim
from aioyarnmr.errors import ConfigurationError

# Control characters need XML 1.1, which libxml2 lacks. They pass through it as the 32 code
# points that Unicode reserves for a program's internal use.
_STAND_IN = 0xFDD0
_CONTROLS = {_STAND_IN + code: code for code in range(1, 32)}
_CONTROL_REFERENCE = re.compile(
    rb"<!\[CDATA\[.*?(?:]]>|\Z)|<!--.*?(?:-->|\Z)"
    rb"|&#0*([1-9]|[12][0-9]|3[01]);|&#x0*(1[0-9a-fA-F]|[1-9a-fA-F]);",
    re.DOTALL,
)

# XML 1.1 refuses these when they are raw, or reads them as a line feed.
_ESCAPES = {
    code: f"&#{code};" for code in [*range(1, 9), *range(11, 32), *range(0x7F, 0xA0), 0x2028]
} | {ord("&"): "&amp;", ord("<"): "&lt;", ord(">"): "&gt;"}
_UNWRITABLE = re.compile("[\0\ud800-\udfff\ufffe\uffff]")


class Property(NamedTuple):
    """One `<property>`. With no value it sets nothing, but can still be final."""

    name: str
    value: str | None
    final: bool
    source: str = ""


def read_file(path: Path) -> list[Property]:
    """The properties of a local file, in order, with those of the files that it includes."""
    return list(_read_file((path,)))


def read_reply(data: bytes) -> list[Property]:
    """The properties of a server's document, which may not reach for any other file."""
    root, controls = _parse(data, "The server's configuration", None)
    if root.getroottree().docinfo.doctype or root.tag != "configuration":
        raise ConfigurationError(
            "The server's reply is not a plain Hadoop <configuration>.", "Check the server's URL."
        )
    return [found for element in root.iter("property") for found in _property(element, controls)]


def write(properties: Iterable[Property]) -> bytes:
    lines = ['<?xml version="1.1" encoding="UTF-8"?>', "<configuration>"]
    for name, value, final, _ in properties:
        if character := _UNWRITABLE.search(f"{name}{value}"):
            raise ConfigurationError(
                f"The setting {name!r} holds {character[0]!r}, which XML cannot carry.",
                "Remove or encode that character.",
            )
        body = f"<name>{name.translate(_ESCAPES)}</name>"
        if value:
            body += f"<value>{value.translate(_ESCAPES)}</value>"
        if final:
            body += "<final>true</final>"
        # Hadoop ignores an empty <value>, but not an empty attribute.
        start = '<property value="">' if value == "" else "<property>"
        lines.append(f"{start}{body}</property>")
    return "\n".join([*lines, "</configuration>\n"]).encode()


def _parse(data: bytes, what: str, path: Path | None) -> tuple[etree._Element, dict[int, int]]:
    """The root, and the table that turns stand-ins back into control characters."""
    masked = _CONTROL_REFERENCE.sub(_mask, data) if b"&#" in data else data
    parser = etree.XMLParser(
        resolve_entities=path is not None, no_network=True, remove_comments=True, remove_pis=True
    )
    try:
        root = etree.fromstring(masked, parser, base_url=str(path) if path else None)
    except etree.XMLSyntaxError as error:
        raise ConfigurationError(f"{what} is not well-formed XML: {error.msg}") from error
    return root, {} if masked == data else _CONTROLS


def _mask(match: re.Match[bytes]) -> bytes:
    if not match.lastindex:
        return match[0]
    return b"&#%d;" % (_STAND_IN + (int(match[1]) if match[1] else int(match[2], 16)))


def _local_name(element: etree._Element) -> str:
    return str(element.tag).rpartition("}")[2]


def _property(element: etree._Element, controls: dict[int, int]) -> Iterator[Property]:
    fields = dict(element.items())
    sources = []
    for child in element:
        field = _local_name(child)
        if child.text and field == "source":
            sources.append(child.text)
        elif child.text:
            fields[field] = child.text
    if controls:
        fields = {field: text.translate(controls) for field, text in fields.items()}
    if name := trim(fields.get("name", "")):
        # Each copy of a configuration adds a source, so the first is the origin.
        origin = sources[0] if sources else ""
        yield Property(name, fields.get("value"), fields.get("final") == "true", origin)


def _read_file(chain: tuple[Path, ...]) -> Iterator[Property]:
    """Reads the last file of a chain of includes."""
    path = chain[-1]
    try:
        data = path.read_bytes()
    except OSError as error:
        raise ConfigurationError(f"Cannot read {path}: {error.strerror}.") from error
    root, controls = _parse(data, str(path), path)
    yield from _walk(root, controls, chain)


def _walk(
    element: etree._Element, controls: dict[int, int], chain: tuple[Path, ...]
) -> Iterator[Property]:
    kind = _local_name(element)
    if kind == "property":
        for found in _property(element, controls):
            yield found._replace(source=str(chain[-1]))
    elif kind == "include" and (target := _find_included(element, chain)):
        yield from _read_file((*chain, target))
    else:
        for child in element:
            yield from _walk(child, controls, chain)


def _find_included(include: etree._Element, chain: tuple[Path, ...]) -> Path | None:
    """The file that an XInclude names, or None if its fallback applies."""
    href = include.get("href", "")
    where = f"{chain[-1]}, line {include.sourceline}, includes"
    if href.startswith("file:"):
        href = unquote(urlsplit(href).path)
    elif "://" in href:
        raise ConfigurationError(f"{where} a URL. Only files are included: save it as one.")
    for folder in (chain[0].parent, chain[-1].parent):
        if (target := folder / href).exists():
            if any(target.samefile(earlier) for earlier in chain):
                raise ConfigurationError(
                    f"{where} {href!r}, which includes it.", "Break the cycle."
                )
            return target
    if include.find("{*}fallback") is None:
        raise ConfigurationError(f"{where} {href!r}, which does not exist and has no fallback.")
    return None
