"""HTML for notebooks. Whatever comes from a job stays text."""

from __future__ import annotations

import html
from collections.abc import Iterable
from typing import TYPE_CHECKING

from aioyarnmr.models.text import one_line, percent, printable

if TYPE_CHECKING:
    from aioyarnmr.models.counters import Counters
    from aioyarnmr.models.diagnosis import Diagnosis
    from aioyarnmr.models.status import JobStatus

# Each can be read on a light page and on a dark one.
_COLOURS = {"RUNNING": "#2b7de9", "SUCCEEDED": "#23934a", "FAILED": "#e0443e", "KILLED": "#c77700"}
_HEADLINE = ("MAP_INPUT_RECORDS", "MAP_OUTPUT_RECORDS", "REDUCE_OUTPUT_RECORDS")
_HEADLINE_LENGTH = 12
_HADOOPS_GROUPS = ("org.apache.hadoop.mapreduce.", "Shuffle Errors")


def escape(text: object) -> str:
    """`text` as HTML that shows just that."""
    return html.escape(printable(str(text)))


def block(*parts: str) -> str:
    """Pieces of HTML, each on a line of its own, in which MathJax leaves dollar signs alone."""
    lines = "".join(f'<div style="margin:.3em 0">{part}</div>' for part in parts if part)
    return f'<div class="tex2jax_ignore mathjax_ignore">{lines}</div>'


def folded(title: str, body: str) -> str:
    """`body`, hidden until `title` is clicked."""
    return f'<details><summary style="cursor:pointer">{escape(title)}</summary>{body}</details>'


def log_html(text: str) -> str:
    """Lines in a box that scrolls."""
    style = "max-height:24em;overflow:auto;margin:0;padding:.5em;background:#8881"
    # A browser drops the newline that follows the tag, and so keeps the text's own.
    return block(f'<pre style="{style}">\n{escape(text)}</pre>') if text else ""


def status_html(status: JobStatus, *, failure_info: bool = True) -> str:
    """One job: who it is, how far it has got, and why it waits or failed."""
    facts = [_link(status), escape(status.user), escape(status.queue)]
    bars = [("map", _bar(status.map_progress)), ("reduce", _bar(status.reduce_progress))]
    return block(
        f"<b>{escape(status.name)}</b> {_state(status)} {' · '.join(filter(None, facts))}",
        "" if status.is_complete else " &emsp; ".join(f"{phase} {bar}" for phase, bar in bars),
        escape(status.scheduling_info),
        log_html(status.failure_info if failure_info else ""),
    )


def statuses_html(statuses: Iterable[JobStatus]) -> str:
    """Several jobs, a row each."""
    rows = [
        [
            escape(one_line(status.name, 60)),
            _link(status),
            _state(status),
            _bar(status.map_progress),
            _bar(status.reduce_progress),
        ]
        for status in statuses
    ]
    return _table(["Name", "Job", "State", "Map", "Reduce"], rows)


def counters_html(counters: Counters) -> str:
    """A table for each group, side by side."""
    tables = "".join(
        _table(
            [group.display_name, ""],
            [
                [escape(shown), f'<div style="text-align:right">{group[name]:,}</div>']
                for name, shown in group.display_names.items()
            ],
        )
        for group in counters.values()
    )
    style = "display:flex;flex-wrap:wrap;align-items:flex-start;gap:0 2em"
    return block(f'<div style="{style}">{tables or "No counters"}</div>')


def headline_html(counters: Counters) -> str:
    """The few counters that tell how a job is going: its records, and its own."""
    chosen = [
        f"{escape(shown)} <b>{group[name]:,}</b>"
        for group in counters.values()
        for name, shown in group.display_names.items()
        if name in _HEADLINE or not group.name.startswith(_HADOOPS_GROUPS)
    ]
    return " · ".join(chosen[:_HEADLINE_LENGTH])


def diagnosis_html(diagnosis: Diagnosis) -> str:
    """The cause, where it struck, the evidence and the cure."""
    place = [diagnosis.attempt, diagnosis.input_file]
    return block(
        f'<b style="color:{_COLOURS["FAILED"]}">{escape(diagnosis.summary)}</b>',
        " · ".join(map(escape, filter(None, place))),
        log_html(diagnosis.details.strip("\n")),
        escape(diagnosis.advice),
    )


def _table(titles: list[str], rows: list[list[str]]) -> str:
    def row(tag: str, cells: Iterable[str]) -> str:
        inner = "".join(f'<{tag} style="text-align:left">{cell}</{tag}>' for cell in cells)
        return f"<tr>{inner}</tr>"

    head, body = row("th", map(escape, titles)), "".join(row("td", cells) for cells in rows)
    table = f'<table style="margin:0 0 1em"><thead>{head}</thead><tbody>{body}</tbody></table>'
    return table if rows else ""


def _bar(progress: float) -> str:
    return f'<progress max="100" value="{percent(progress)}"></progress> {percent(progress)}%'


def _state(status: JobStatus) -> str:
    return f'<b style="color:{_COLOURS.get(status.state, "#888")}">{status.state}</b>'


def _link(status: JobStatus) -> str:
    # An application chooses its own tracking URL, and so could name a script.
    if not status.tracking_url.lower().startswith(("http://", "https://")):
        return escape(status.id)
    url = escape(status.tracking_url)
    return f'<a href="{url}" target="_blank" rel="noopener noreferrer">{escape(status.id)}</a>'
