"""The label that a token needs, on sites that the sandbox does not resemble."""

import pytest

from aioyarnmr import Configuration, Token
from aioyarnmr.hdfs.tokens import TokenService

BY_NAME = {"hadoop.security.token.service.use_ip": False}


@pytest.mark.parametrize(
    ("default_fs", "more", "given", "needed"),
    [
        ("hdfs://localhost:9000", {}, "10.1.2.3:9000", "10.1.2.3:9000"),
        ("hdfs://localhost:9000", {}, "0.0.0.0:9000", "127.0.0.1:9000"),
        ("hdfs://localhost", {}, "localhost:8020", "127.0.0.1:8020"),
        ("hdfs://LocalHost:9000", BY_NAME, "127.0.0.1:9000", "localhost:9000"),
        (
            "hdfs://ns",
            {"dfs.nameservices": "ns", "dfs.namenode.rpc-address.ns": "localhost:1"},
            "127.0.0.1:1",
            "ha-hdfs:ns",
        ),
        ("hdfs://warehouse", {}, "10.1.2.3:8020", "ha-hdfs:warehouse"),
    ],
)
async def test_a_token_is_labelled_as_the_nodes_look_for_it(default_fs, more, given, needed):
    conf = Configuration({"fs.defaultFS": default_fs, **more})
    names = await TokenService.of(conf, ["http://localhost:9870"])
    token = names.relabel(Token(b"", b"", "WEBHDFS delegation", given))
    assert (token.kind, token.service) == ("HDFS_DELEGATION_TOKEN", needed)
