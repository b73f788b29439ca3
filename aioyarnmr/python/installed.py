"""The packages on the client: which a job's `requirements` stand for, and where pip finds more."""

import configparser
import functools
import os
import re
import sys
from collections.abc import Iterable
from importlib import metadata
from pathlib import Path

import platformdirs
from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import InvalidWheelFilename, canonicalize_name, parse_wheel_filename

from aioyarnmr.errors import Advice, JobDefinitionError

_PIP_TO_UV = {
    "index-url": "UV_INDEX_URL",
    "extra-index-url": "UV_EXTRA_INDEX_URL",
    "trusted-host": "UV_INSECURE_HOST",
    "keyring-provider": "UV_KEYRING_PROVIDER",
    "cert": "SSL_CERT_FILE",
    "client-cert": "SSL_CLIENT_CERT",
    "proxy": "ALL_PROXY",
}


def without_passwords(text: str) -> str:
    """`text` with no user or password in any of its URLs."""
    return re.sub(r"(?<=://)[^/\s]*@", "", text)


def parse_requirements(texts: Iterable[str]) -> list[Requirement]:
    """Each text is a requirement, or the path of a wheel or of a requirements file."""
    found: list[Requirement] = []
    for text in filter(None, map(str.strip, texts)):
        if text.startswith("-r") or text.endswith(".txt"):
            found += map(_parse, _read_lines(text.removeprefix("-r").strip()))
        else:
            found.append(_parse(text))
    return found


def _read_lines(path: str) -> list[str]:
    try:
        text = Path(path).expanduser().read_text("utf-8-sig")
    except (OSError, UnicodeError) as error:
        raise JobDefinitionError(
            f"Cannot read the requirements in {path}: {error}.", "Name a file in UTF-8."
        ) from None
    text = re.sub(r"(^|\s)#.*|--hash[= ]\S+", "", text.replace("\\\n", " "))
    return [line.strip() for line in text.splitlines() if line.strip()]


def _parse(text: str) -> Requirement:
    try:
        if text.endswith(".whl") and "@" not in text:
            name = parse_wheel_filename(text.rpartition("/")[2])[0]
            url = text if "://" in text else Path(text).expanduser().absolute().as_uri()
            return Requirement(f"{name} @ {url}")
        return Requirement(text)
    except (InvalidRequirement, InvalidWheelFilename):
        raise JobDefinitionError(
            f"{without_passwords(text)!r} is not a requirement.",
            Advice(
                'List each package by itself in {requirements=}, such as "pandas>=2". An index '
                "belongs in pip's or uv's own settings."
            ),
        ) from None


def installed_versions(requirements: Iterable[Requirement]) -> tuple[dict[str, str], bool]:
    """The client's versions of these and all that they need, and whether they satisfy them."""
    versions: dict[str, str] = {}
    is_satisfied = True
    waiting = [(requirement, "") for requirement in requirements]
    seen: set[tuple[str, str]] = set()
    while waiting:
        wanted, for_extra = waiting.pop()
        if wanted.marker and not wanted.marker.evaluate({"extra": for_extra}):
            continue
        name = canonicalize_name(wanted.name)
        try:
            found = metadata.distribution(name)
        except metadata.PackageNotFoundError:
            is_satisfied = False
            continue
        version = versions[name] = versions.get(name) or found.version
        is_satisfied &= not wanted.url and wanted.specifier.contains(version, prereleases=True)
        for extra in ("", *wanted.extras):
            if (name, extra) not in seen:
                seen.add((name, extra))
                waiting += [(need, extra) for need in _needs(name, version)]
    return versions, is_satisfied


@functools.cache
def _needs(name: str, version: str) -> list[Requirement]:
    try:
        return [Requirement(text) for text in metadata.requires(name) or ()]
    except InvalidRequirement:  # some old releases break the rules, and uv still reads them
        return []


def packages_of(modules: Iterable[str]) -> dict[str, str]:
    """For each module that an installed package holds, that package's name."""
    changed = tuple(Path(path).stat().st_mtime_ns for path in sys.path if Path(path).is_dir())
    return {module: package for module in modules if (package := _package_of(module, changed))}


@functools.lru_cache(maxsize=4096)
def _package_of(module: str, changed: object) -> str | None:
    """`changed` stands for the state of `sys.path`, since a notebook may install more."""
    outer, dot, _ = module.rpartition(".")
    stem = "\n" + module.replace(".", "/")
    # Packages may share an outer name, as `google` is shared, so the whole name comes first.
    for package, files in _holders(module.partition(".")[0], changed):
        if f"{stem}/" in files or f"{stem}." in files:
            return canonicalize_name(package.name)
    return _package_of(outer, changed) if dot else None


@functools.lru_cache(maxsize=1024)
def _holders(top: str, changed: object) -> list[tuple[metadata.Distribution, str]]:
    return [each for each in _listings(changed) if f"\n{top}" in each[1]]


@functools.lru_cache(maxsize=1)
def _listings(changed: object) -> list[tuple[metadata.Distribution, str]]:
    """Each package's files. `metadata.packages_distributions` takes many times as long."""
    return [(each, f"\n{each.read_text('RECORD')}") for each in metadata.distributions()]


def index_settings() -> tuple[dict[str, str], list[str]]:
    """pip's settings for finding packages, as uv's variables and flags. uv reads only its own."""
    pip = _pip_settings()
    variables = {uv: " ".join(pip[name].split()) for name, uv in _PIP_TO_UV.items() if name in pip}
    # pip passes over a folder that does not exist, and uv would stop at it.
    places = map(os.path.expanduser, pip.get("find-links", "").split())
    links = [place for place in places if "://" in place or Path(place).exists()]
    if links:
        variables["UV_FIND_LINKS"] = ",".join(links)
    no_index = pip.get("no-index", "").lower() in ("1", "true", "yes", "on")
    own = {name: value for name, value in os.environ.items() if name.startswith("UV_")}
    return variables | own, ["--no-index"] if no_index else []


def _pip_settings() -> dict[str, str]:
    named = os.environ.get("PIP_CONFIG_FILE", "")
    folders = platformdirs.PlatformDirs("pip", multipath=True)
    of_site = [*folders.site_config_dir.split(os.pathsep), "/etc"]
    of_user = [Path.home() / ".pip", Path.home() / ".config/pip", folders.user_config_dir]
    places = [*of_site, *([] if Path(named).is_file() else of_user), sys.prefix]
    files = configparser.RawConfigParser()
    try:
        if named != os.devnull:
            files.read([*(f"{place}/pip.conf" for place in places), named], "utf-8-sig")
    except (configparser.Error, UnicodeError) as error:
        raise JobDefinitionError(
            f"Cannot read pip's settings: {without_passwords(str(error))}"
        ) from None
    given = [item for part in ("global", "install") if part in files for item in files.items(part)]
    given += [(name[4:], value) for name, value in os.environ.items() if name.startswith("PIP_")]
    return {name.lower().replace("_", "-"): value for name, value in given if value}
