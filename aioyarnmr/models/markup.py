"""Pieces of HTML for notebooks. Whatever comes from a job stays text."""

import html
from collections.abc import Iterable

from aioyarnmr.text import percent, printable

# Each can be read on a light page and on a dark one.
COLOURS = {"RUNNING": "#2b7de9", "SUCCEEDED": "#23934a", "FAILED": "#e0443e", "KILLED": "#c77700"}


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


def table_html(titles: list[str], rows: list[list[str]]) -> str:
    """Rows of HTML under plain titles, or `""` if there are no rows."""

    def row(tag: str, cells: Iterable[str]) -> str:
        inner = "".join(f'<{tag} style="text-align:left">{cell}</{tag}>' for cell in cells)
        return f"<tr>{inner}</tr>"

    head, body = row("th", map(escape, titles)), "".join(row("td", cells) for cells in rows)
    table = f'<table style="margin:0 0 1em"><thead>{head}</thead><tbody>{body}</tbody></table>'
    return table if rows else ""


def bar_html(progress: float) -> str:
    """A progress bar with its percentage."""
    return f'<progress max="100" value="{percent(progress)}"></progress> {percent(progress)}%'
