"""The one live area of a terminal, which every job that is shown shares."""

import atexit
import sys
from functools import partial
from typing import TYPE_CHECKING

from aioyarnmr.client.display.panels import Panel
from aioyarnmr.client.display.writer import Writer

if TYPE_CHECKING:
    from rich.live import Live

FRAMES_PER_SECOND = 4


class TerminalView:
    """One panel's part of the live area."""

    def __init__(self, panel: Panel, writer: Writer) -> None:
        self._panel = panel
        self._writer = writer
        writer.call(partial(_area.add, panel))

    def say(self, text: str, *, is_warning: bool) -> None:
        self._writer.offer(partial(_area.print, text, "yellow" if is_warning else ""))

    def refresh(self) -> None:
        """The area redraws itself."""

    def close(self) -> None:
        self._writer.call(partial(_area.remove, self._panel))


class _LiveArea:
    """Only the writer's thread calls this, so not even importing rich holds the event loop."""

    def __init__(self) -> None:
        self._panels: list[Panel] = []
        self._live: Live | None = None

    def add(self, panel: Panel) -> None:
        self._panels.append(panel)
        self._live = self._live or self._start()

    def print(self, text: str, style: str) -> None:
        from rich.text import Text

        if self._live:
            self._live.console.print(Text(text, style), soft_wrap=True)

    def remove(self, panel: Panel) -> None:
        from aioyarnmr.client.display.bars import draw

        self._panels.remove(panel)
        if live := self._live:
            if self._panels:
                live.refresh()
            else:
                self._live = None
                atexit.unregister(live.stop)
                live.stop()
            live.console.print(draw([panel], live.console))

    def _start(self) -> "Live":
        from rich.console import Console
        from rich.live import Live

        from aioyarnmr.client.display.bars import draw

        console = Console(stderr=True, force_jupyter=False)
        live = Live(
            console=console,
            get_renderable=lambda: draw(self._panels.copy(), console),
            refresh_per_second=FRAMES_PER_SECOND,
            transient=True,
            # What the program prints goes above the bars, unless it is bound for a file.
            redirect_stdout=sys.stdout is not None and sys.stdout.isatty(),
        )
        live.start(refresh=True)
        # With the cursor left visible, not even a kill leaves the terminal in a bad state.
        console.show_cursor(True)
        atexit.register(live.stop)
        return live


_area = _LiveArea()  # a process has one stderr, however many clusters it talks to
