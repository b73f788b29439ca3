"""`doctor` names each of a site's settings that somebody has to deal with."""

import asyncio
import shutil

import pytest

from tests.support.sites import AM, site_files

FRAMEWORK = "mapreduce.application.framework.path"
COMPRESS = "mapreduce.output.fileoutputformat.compress"
ON_CLASSPATH = {"mapreduce.application.classpath": "$PWD/mr/*"}


@pytest.mark.parametrize(
    ("values", "result", "words"),
    [
        ({f"{AM}.command-opts": "-Dv=${hdp.version}"}, "FAILED", "Set hdp.version with -D"),
        (
            {FRAMEWORK: "/no/mr.tgz#mr", **ON_CLASSPATH},
            "FAILED",
            "/no/mr.tgz, which does not exist",
        ),
        ({"mapreduce.job.ubertask.enable": False}, "warning", "final: mapreduce.job.ubertask"),
        ({"mapreduce.job.reduces": 12}, "warning", "-D mapreduce.job.reduces=1"),
        ({"mapreduce.am.max-attempts": 1}, "warning", "mapreduce.am.max-attempts is 1"),
        ({COMPRESS: True, f"{COMPRESS}.codec": "a.LzoCodec"}, "warning", "with LzoCodec"),
    ],
)
async def test_a_sites_setting_is_named(cli, sandbox, tmp_path, values, result, words):
    def write_site_files():
        shutil.copytree(sandbox.conf_dir, tmp_path, dirs_exist_ok=True)
        mapred = site_files(values, final=["mapreduce.job.ubertask.enable"])
        mapred.add_resource(tmp_path / "mapred-site.xml")
        (tmp_path / "mapred-site.xml").write_bytes(mapred.to_xml())

    await asyncio.to_thread(write_site_files)
    done = await cli("doctor", "--json", "--conf-dir", tmp_path, code=int(result == "FAILED"))
    [finding] = [each for each in done.json if each["result"] != "ok"]
    assert (finding["check"], finding["result"]) == ("MapReduce", result)
    assert words in finding["detail"]
