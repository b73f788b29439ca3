"""`doctor`: each thing that a job needs, checked in turn."""

from argparse import Namespace
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from dataclasses import dataclass
from typing import Literal

from aioyarnmr.cli.commands.checks import Caution, Checks
from aioyarnmr.cli.commands.probe import Probe
from aioyarnmr.cli.connecting import connect
from aioyarnmr.cli.output import say, show, show_json
from aioyarnmr.cli.wording import in_flags
from aioyarnmr.errors import AioYarnMRError, ConfigurationError


@dataclass(frozen=True)
class Finding:
    """The outcome of one check. The `detail` of a failure ends with its fix."""

    check: str
    result: Literal["ok", "warning", "FAILED", "skipped"]
    detail: str


class Examination:
    """Runs checks, and prints each finding as it is made."""

    def __init__(self, as_json: bool) -> None:
        self.findings: dict[str, Finding] = {}
        self._as_json = as_json

    async def check(
        self, name: str, look: Callable[[], Awaitable[str | Caution]], *needs: str
    ) -> None:
        """Run `look`, unless a check that it needs has not passed."""
        if unmet := [each for each in needs if not self.passed(each)]:
            finding = Finding(name, "skipped", f"It needs the check of {unmet[0]} to pass.")
        else:
            try:
                seen = await look()
                finding = Finding(name, "warning" if isinstance(seen, Caution) else "ok", seen)
            except AioYarnMRError as error:
                finding = Finding(name, "FAILED", in_flags(str(error)))
        self.findings[name] = finding
        if not self._as_json:
            detail = finding.detail.replace("\n", "\n" + " " * 26)
            show(f"{finding.result:9}{name:17}{detail}")

    def passed(self, name: str) -> bool:
        """Whether what depends on this check can be tried."""
        return self.findings[name].result in ("ok", "warning")


async def doctor(args: Namespace) -> int:
    if args.local:
        raise ConfigurationError("doctor checks a cluster, and --local needs none.")
    examination = Examination(args.json)
    async with AsyncExitStack() as stack:
        connected: list[Checks] = []

        async def configuration() -> str:
            cluster = await stack.enter_async_context(await connect(args, retries=1))
            connected.append(Checks(cluster, args.queue))
            return await connected[0].configuration()

        await examination.check("configuration", configuration)
        if examination.passed("configuration"):
            await _examine(examination, connected[0], args)
    findings = list(examination.findings.values())
    if args.json:
        show_json(findings)
    return int(any(finding.result == "FAILED" for finding in findings))


async def _examine(examination: Examination, checks: Checks, args: Namespace) -> None:
    check = examination.check
    await check("ResourceManager", checks.resource_manager)
    await check("identity", checks.identity, "ResourceManager")
    await check("nodes", checks.nodes, "ResourceManager")
    await check("settings", checks.settings, "ResourceManager")
    await check("queue", checks.queue, "ResourceManager", "settings")
    await check("NameNode", checks.name_node, "settings")
    await check("staging", checks.staging, "NameNode")
    await check("DataNode", checks.data_node, "staging")
    await check("history server", checks.history_server, "settings")
    if args.probe:
        probe = Probe(checks, args)
        if all(map(examination.passed, needs := ("identity", "nodes", "queue", "DataNode"))):
            say("Running a probe job. Ctrl-C kills it.")
        await check("classpath", probe.classpath, *needs)
        await check("streaming jar", probe.streaming_jar, "classpath")
        await check("Python", probe.python, "streaming jar")
