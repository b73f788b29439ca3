"""Has uv choose and install a job's packages for the nodes' Python, in this user's cache folder."""

import hashlib
import os
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import AsyncIterator, Callable, Collection, Iterable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from importlib import metadata
from pathlib import Path
from typing import Self
from urllib.parse import unquote, urlsplit

import anyio
import platformdirs
import uv
from anyio.streams.text import TextReceiveStream
from anyio.to_thread import run_sync
from packaging.requirements import Requirement
from packaging.version import Version

from aioyarnmr.concurrency import spawn, wait_through_cancel
from aioyarnmr.errors import Advice, FileSystemError, JobDefinitionError
from aioyarnmr.python.installed import index_settings, installed_versions, without_passwords
from aioyarnmr.python.runtime.packages import Platform

Say = Callable[[str], None]

UV_SECONDS = 1800
# The versions of glibc that uv can aim at. Nearly every wheel is built for one of the first two.
_GLIBCS = (17, 28, *range(31, 41))
_SYSTEMS = {"musl": "unknown-linux-musl", "darwin": "apple-darwin"}
# What uv says of the way in which it is called here, which the user can do nothing about.
_OF_OUR_CALL = re.compile(r"(hint: Wheels are|warning: Requirements file|Using \w*Python) .*\n?")
_PLACES = re.compile("INDEX|FIND_LINKS")


class _UvError(Exception):
    """uv failed. The argument is what it said."""


@dataclass(frozen=True)
class Request:
    """A job's requirements, and all on the client that bears on which releases they come to.

    Attributes:
        preferred: The client's versions, which are taken wherever the nodes can have them.
        fixed: Those that the job's pickled values come from, for which no other will do.
        is_installed: Whether the client's own Python has all that is required.
        origin: Stands for the indexes and the local wheels, whose content a version does not name.
    """

    requirements: tuple[str, ...] = field(repr=False)
    preferred: tuple[str, ...]
    fixed: tuple[str, ...]
    is_installed: bool
    origin: str

    @classmethod
    def make(cls, requirements: list[Requirement], pickled: Collection[str]) -> Self:
        """`pickled` are the packages of the job's values. It reads files, so use a thread."""
        versions, is_installed = installed_versions(requirements)
        fixed = {name: metadata.version(name) for name in pickled}
        variables, flags = index_settings()
        places = sorted(item for item in variables.items() if _PLACES.search(item[0]))
        wheels = sorted(_digest_of_wheel(each.url) for each in requirements if each.url)
        return cls(
            tuple(sorted(set(map(str, requirements)))),
            _pins(versions | fixed),
            _pins(fixed),
            is_installed,
            _digest([place for place in places if "PASSWORD" not in place[0]], flags, wheels),
        )


@dataclass(frozen=True)
class Environment:
    """Exact releases for one platform. The same `digest` means the same files."""

    pins: tuple[str, ...] = field(repr=False)
    platform: Platform
    origin: str

    @property
    def digest(self) -> str:
        """A SHA-256."""
        return _digest(self.pins, self.platform.name, self.origin)


async def resolve(request: Request, nodes: Platform, say: Say) -> Environment:
    """Choose the releases. The choice is kept, so that the same request needs no index again."""
    name = _digest(request.requirements, request, nodes.name)
    kept = anyio.Path(await run_sync(_cache_folder), f"{name}.txt")
    if not await kept.exists():
        names = ", ".join(request.requirements)
        say(without_passwords(f"Choosing releases of {names} for {nodes}"))
        async with _scratch() as scratch:
            platform, pins = await _choose(request, nodes, scratch)
            await (scratch / "kept").write_text("\n".join([platform.name, *pins]))
            await (scratch / "kept").replace(kept)
    chosen_for, *pins = (await kept.read_text()).splitlines()
    return Environment(tuple(pins), Platform.parse(chosen_for), request.origin)


async def install(environment: Environment, say: Say) -> str:
    """The folder that holds the packages. It appears whole or not at all."""
    folder = anyio.Path(await run_sync(_cache_folder), environment.digest)
    if not await folder.exists():
        async with _scratch() as scratch:
            await _install(environment, scratch, say)
            try:
                await (scratch / "packages").rename(folder)
            except OSError:
                if not await folder.exists():  # otherwise another process was first
                    raise
    return str(folder)


@asynccontextmanager
async def archive(environment: Environment, say: Say) -> AsyncIterator[Path]:
    """A temporary `.tar.gz` of the packages."""

    def pack(folder: Path) -> Path:
        def unless_cancelled(member: tarfile.TarInfo) -> tarfile.TarInfo:
            anyio.from_thread.check_cancelled()
            return member

        path = folder / "packages.tar.gz"
        with tarfile.open(path, "w:gz", compresslevel=1, dereference=True) as tar:
            tar.add(folder / "packages", ".", filter=unless_cancelled)
        return path

    async with _scratch() as scratch:
        await _install(environment, scratch, say)
        yield await run_sync(pack, Path(scratch))


async def _choose(
    request: Request, nodes: Platform, scratch: anyio.Path
) -> tuple[Platform, list[str]]:
    async def attempt(platform: Platform, fixed: Iterable[str]) -> list[str]:
        # uv takes what its output file holds already as its first choices.
        files = {"in": request.requirements, "fixed": fixed, "out": request.preferred}
        for name, lines in files.items():
            await (scratch / name).write_text("\n".join(lines))
        paths = [f"{scratch}/in", f"--constraints={scratch}/fixed", f"--output-file={scratch}/out"]
        await _uv(platform, ["compile", "--no-header", "--no-annotate", *paths], lambda _: None)
        return (await (scratch / "out").read_text()).splitlines()

    # An older glibc than the node's is tried first, since other nodes may not have the newer one.
    usable = [glibc for glibc in _GLIBCS if glibc <= nodes.glibc] or [nodes.glibc]
    for glibc in dict.fromkeys([usable[:2][-1], usable[-1]]):
        with suppress(_UvError):
            platform = nodes._replace(glibc=glibc)
            return platform, await attempt(platform, request.fixed)
    try:
        possible = await attempt(platform, ())
    except _UvError as error:
        raise JobDefinitionError(
            f"The job's requirements cannot be met for the nodes, which have {nodes}.\n{error}",
            Advice(
                "Check the names in {requirements=}. Only wheels are used: build one with `pip "
                "wheel` and give its path, or send pure Python in {modules=}."
            ),
        ) from None
    chosen = {pin.partition("==")[0]: pin for pin in possible}
    differing = [pin for pin in request.fixed if chosen.get(pin.partition("==")[0], pin) != pin]
    if not differing:
        return platform, possible
    instead = " ".join(chosen[pin.partition("==")[0]] for pin in differing)
    raise JobDefinitionError(
        f"The job's functions hold values that were made with {', '.join(differing)}, and no "
        f"other release is sure to read them right. With these requirements the nodes, which have "
        f"{nodes}, would get {instead}.",
        Advice(
            "Install {} here and make the values again, make them inside the task with "
            "task.once(), or name a Python like this one in {python=}.",
            instead,
        ),
    )


async def _install(environment: Environment, scratch: anyio.Path, say: Say) -> None:
    await (scratch / "pins").write_text("\n".join(environment.pins))
    await (scratch / "packages").mkdir()
    paths = [f"--requirements={scratch}/pins", f"--target={scratch}/packages"]
    say(f"Installing the job's packages for {environment.platform}")
    try:
        await _uv(environment.platform, ["install", "--no-deps", *paths], say)
    except _UvError as error:
        raise JobDefinitionError(
            f"The job's packages could not be installed.\n{error}",
            f"If a release has been withdrawn, delete {scratch.parent} to have them chosen anew.",
        ) from None


async def _uv(platform: Platform, arguments: list[str], say: Say) -> None:
    variables, flags = await run_sync(index_settings)
    machine = "aarch64" if platform.machine == "arm64" else platform.machine
    system = _SYSTEMS.get(platform.system, f"manylinux_2_{platform.glibc}")
    command = [
        *(await run_sync(uv.find_uv_bin), "pip", *arguments, *flags),
        *(f"--python={sys.executable}", "--only-binary=:all:", "--color=never"),
        *(f"--python-version={platform.python}", f"--python-platform={machine}-{system}"),
    ]
    said = ""
    with anyio.move_on_after(UV_SECONDS):
        async with await anyio.open_process(
            command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, env=os.environ | variables
        ) as process:
            assert process.stderr
            try:
                async for text in TextReceiveStream(process.stderr, errors="replace"):
                    unfinished = said.rpartition("\n")[2]
                    said += text
                    for news in re.findall(r"^((?:Downloading| \+) .*)\n", unfinished + text, re.M):
                        say(without_passwords(news))
            except BaseException:  # leaving the block would wait for it to finish
                with suppress(ProcessLookupError):
                    process.kill()
                raise
        if process.returncode == 0:
            return
        raise _UvError(without_passwords(_OF_OUR_CALL.sub("", said)).strip())
    raise _UvError(f"uv had not finished after {UV_SECONDS} s.")


def _cache_folder() -> Path:
    return platformdirs.user_cache_path("aioyarnmr") / "environments"


@asynccontextmanager
async def _scratch() -> AsyncIterator[anyio.Path]:
    """A private folder beside the kept files, so that what is made in it can be renamed."""
    cache = await run_sync(_cache_folder)
    try:
        await anyio.Path(cache).mkdir(0o700, parents=True, exist_ok=True)
        folder = await run_sync(partial(tempfile.mkdtemp, prefix="unfinished-", dir=cache))
    except OSError as error:
        raise FileSystemError(
            f"The job's packages are prepared in {cache}: {error.strerror}.",
            "Set XDG_CACHE_HOME to a folder that this user may write.",
        ) from error
    try:
        yield anyio.Path(folder)
    finally:
        await wait_through_cancel([spawn(run_sync(shutil.rmtree, folder, True))])


def _pins(versions: dict[str, str]) -> tuple[str, ...]:
    # An index has no local version such as 2.1+cpu, and `==2.1` takes one that has it.
    return tuple(f"{name}=={Version(versions[name]).public}" for name in sorted(versions))


def _digest(*parts: object) -> str:
    return hashlib.sha256(without_passwords(repr(parts)).encode()).hexdigest()


def _digest_of_wheel(url: str) -> str:
    """A wheel on this machine is often rebuilt under the same name."""
    if not url.startswith("file:"):
        return ""
    path = Path(unquote(urlsplit(url).path))
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise JobDefinitionError(
            f"Cannot read the wheel {path}: {error.strerror}.", Advice("Correct {requirements=}.")
        ) from None
