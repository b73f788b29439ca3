"""Keeps the manual current: writes the reference, copies included files in, and checks links."""

import argparse
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote, urlsplit

from markdown_it import MarkdownIt

from scripts import reference

ROOT = Path(__file__).parents[1]
# The marker, and the fenced block under it if there is one yet.
INCLUDE = re.compile(r"^(<!-- include (\S+) -->\n)(?:```\w*\n.*?^```\n)?", re.MULTILINE | re.DOTALL)
LANGUAGES = {".py": "python", ".sh": "sh"}


def with_includes(page: Path, text: str) -> str:
    def block(marker: re.Match[str]) -> str:
        file = page.parent / marker[2]
        return f"{marker[1]}```{LANGUAGES.get(file.suffix, 'text')}\n{file.read_text()}```\n"

    return INCLUDE.sub(block, text)


def outline(text: str) -> tuple[set[str], list[str]]:
    """A page's anchors, as git hosts make them from its headings, and its links."""
    anchors: set[str] = set()
    links = []
    tokens = MarkdownIt().enable("table").parse(text)
    for before, token in zip([None, *tokens], tokens, strict=False):
        parts = token.children or []
        links += [str(to) for part in parts if (to := part.attrGet("href") or part.attrGet("src"))]
        if before and before.type == "heading_open":
            anchor = name = reference.anchor("".join(part.content for part in parts))
            repeats = 0
            while anchor in anchors:
                repeats += 1
                anchor = f"{name}-{repeats}"
            anchors.add(anchor)
    return anchors, links


def broken_links(pages: dict[Path, str]) -> Iterator[str]:
    outlines = {page: outline(text) for page, text in pages.items()}
    for page, (_, links) in outlines.items():
        for link in links:
            scheme, _, path, _, anchor = urlsplit(link)
            if scheme:
                continue
            target = (page.parent / unquote(path)).resolve() if path else page
            if target in pages:
                is_there = not anchor or anchor in outlines[target][0]
            else:
                is_there = target.exists()
            if not is_there:
                yield f"{page.relative_to(ROOT)}: the link to {link} is broken."


def main(only_check: bool) -> int:
    found = {page: page.read_text() for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]}
    current = {
        page: with_includes(page, text)
        for page, text in found.items()
        if page.parent != reference.FOLDER
    }
    current |= reference.pages()
    faults = list(broken_links(current))
    for page in sorted(found.keys() | current.keys()):
        if found.get(page) == current.get(page):
            continue
        if only_check:
            faults.append(f"{page.relative_to(ROOT)} is out of date. Run scripts/docs.")
        elif page in current:
            page.parent.mkdir(exist_ok=True)
            page.write_text(current[page])
        else:
            page.unlink()
    for fault in faults:
        print(fault, file=sys.stderr)
    return bool(faults)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="scripts/docs", description=__doc__)
    parser.add_argument("--check", action="store_true", help="fail if a page would change")
    sys.exit(main(parser.parse_args().check))
