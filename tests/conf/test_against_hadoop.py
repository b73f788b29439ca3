"""The same site files are read by `Configuration` and by Hadoop's own class."""

import json
import re
from pathlib import Path

import pytest

from aioyarnmr.conf import Configuration
from aioyarnmr.conf.deprecated import RENAMED
from aioyarnmr.errors import ConfigurationError
from tests.support.java import run_java

ENVIRONMENT = {"SITE_FULL": "full", "SITE_EMPTY": ""}


def site(*parts, head=""):
    namespace = 'xmlns:xi="http://www.w3.org/2001/XInclude"'
    return f"{head}<configuration {namespace}>{''.join(parts)}</configuration>"


def prop(name, value, more=""):
    return f"<property><name>{name}</name><value>{value}</value>{more}</property>"


def include(href, fallback):
    return f'<xi:include href="{href}"><xi:fallback>{fallback}</xi:fallback></xi:include>'


def values(*texts, **named):
    pairs = {f"k{number}": text for number, text in enumerate(texts)} | named
    return {"core-site.xml": site(*(prop(*pair) for pair in pairs.items()))}


FINAL = "<final>true</final>"
SITES = {
    "later files win unless final": {
        "core-site.xml": site(
            *(prop("a", 1), prop("b", 1, FINAL), prop("b", 2), prop("c", 1), prop("d", "", FINAL)),
            prop("e", 1, "<final> true</final>"),
        ),
        "yarn-site.xml": site(
            prop("a", 3), prop("b", 3), prop("c", ""), prop("d", 3), prop("e", 3)
        ),
    },
    "spellings": {
        "core-site.xml": site(
            prop("\n  a\n", " spaced\r\n "),
            prop("b", "<![CDATA[<&#1;>]]>x<!-- no -->y &amp; é"),
            '<property name="c" value="" final="true"/><property><name>d</name></property>',
            f"<group>{prop('e', 1, '<description>f</description>')}</group><!--{prop('f', 1)}-->",
            head='\ufeff<?xml version="1.0"?><?xml-stylesheet href="configuration.xsl"?>',
        )
    },
    "includes": {
        "core-site.xml": site(
            prop("a", 1),
            include("more/one.xml", fallback=prop("c", 1)),
            include("no.xml", fallback=prop("d", 1)),
            prop("b", 3),
        ),
        "more/one.xml": site(prop("a", 2), prop("b", 2), '<xi:include href="more/two.xml"/>'),
        "more/two.xml": site(prop("e", 2)),
    },
    "entities": {
        "core-site.xml": site(
            prop("a", "&host;:1"), head='<!DOCTYPE configuration [<!ENTITY host "nn">]>'
        )
    },
    "a missing include": {"core-site.xml": site('<xi:include href="no.xml"/>')},
    "broken XML": {"core-site.xml": "<configuration><property>"},
    "expansion": values(
        *["${x}${nope}${x}", "${${name}}", "${user.name}", "${k3}!", "${x}" * 19, "${x}" * 20],
        *[
            "${}",
            "$${x}}",
            "${ x}",
            "${x:-d}",
            "${env.}",
            "${env.SITE_NONE:-a b}",
            "${k13}",
            "${k12}",
        ],
        *[
            f"${{env.SITE_{name}{default}}}"
            for name in ("FULL", "EMPTY", "NONE")
            for default in ("", "-d", ":-d", ":-${x}")
        ],
        x="X",
        name="x",
    ),
    "numbers": values(
        *[" 10\n", "010", "+5", "-5", "0x1F", "-0X1f", "1_000", "1,000", "1.5", "1e3", ".5f", " "],
        *["128m", "2G", "128mb", "1.5g", "30s", "2H", "1d", "5ms", "10 s", "1.5s", "3000000ns"],
    ),
    "booleans and lists": values(
        "true", " TRUE ", "False", "yes", "a, b,,c", "\n a,\n b\nc ,\n", ",a"
    ),
    "renamed keys": {"mapred-site.xml": site(*(prop(old, old) for old in RENAMED))},
    "our own XML": {
        "core-site.xml": Configuration(
            {
                "a": "".join(map(chr, range(1, 0xA1))) + "\u2028😀]]>",
                "b": "",
                "c": "\t",
                "d": "\r\n",
            }
        )
        .to_xml()
        .decode()
    },
}


def keys_of(files):
    names = re.findall(r"<name>\s*(.*?)\s*</name>", "".join(files.values()))
    return sorted({*"abcdef", *names, *(RENAMED[name] for name in names if name in RENAMED)})


def attempt(call, *arguments):
    try:
        return call(*arguments)
    except ConfigurationError:
        return "refused"


def read(folder, keys):
    conf = Configuration.from_dir(folder)
    conf.variables["user.name"] = "alice"
    getters = {
        "raw": conf.get_raw,
        "final": conf.is_final,
        "text": conf.get,
        "int": lambda key: conf.get_int(key, -7),
        "float": lambda key: conf.get_float(key, -7),
        "bool": lambda key: conf.get_bool(key, False),
        "bytes": lambda key: conf.get_long_bytes(key, -7),
        "ms": lambda key: round(conf.get_time_duration(key, -7) * 1000),
        "strings": conf.get_strings,
        "trimmed": conf.get_trimmed_strings,
    }
    return {key: {name: attempt(get, key) for name, get in getters.items()} for key in keys}


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("sites")
    for case, files in SITES.items():
        for name, text in {**files, "keys.json": json.dumps(keys_of(files))}.items():
            path = root / case.replace(" ", "-") / name
            path.parent.mkdir(exist_ok=True)
            path.write_bytes(text.encode())
    return root


@pytest.fixture(scope="module")
async def answered(sandbox, root):
    await run_java(sandbox, Path(__file__).with_name("ReadSites.java"), root, env=ENVIRONMENT)
    return root


@pytest.mark.parametrize("case", SITES)
def test_every_getter_agrees_with_hadoop(answered, case, monkeypatch):
    for name, value in ENVIRONMENT.items():
        monkeypatch.setenv(name, value)
    folder = answered / case.replace(" ", "-")
    hadoops = json.loads((folder / "answer.json").read_bytes())
    assert attempt(read, folder, keys_of(SITES[case])) == hadoops
