"""What to do about each of YARN's reasons for turning a job away."""

import re

from aioyarnmr.errors import Advice
from aioyarnmr.models.credentials import short_name

_TOKEN_ADVICE = {
    r"valid host:port authority: ?$|Expected authority at index 7: hdfs://": (
        "A token of the job has no service, which marks it as HttpFS's own. Fetch one from the "
        "NameNode instead."
    ),
    r"Failed to renew token: Kind: S?WEBHDFS": (
        "The job carries a WebHDFS token. Its kind must be changed to HDFS_DELEGATION_TOKEN."
    ),
    r"Failed to renew token.* owner=([^,/@]++)[^,]*, renewer=\1,": (
        "The token's renewer is its owner, as it is when none is named. Fetch one whose renewer is "
        "yarn.resourcemanager.principal."
    ),
    r"Failed to renew token": (
        "The token's renewer must be yarn.resourcemanager.principal, the token must come from the "
        "NameNode and not from HttpFS, and the ResourceManager must know its nameservice. Only "
        "the ResourceManager's log says which of these is wrong."
    ),
    r"Error while authenticating with endpoint: \S+/v1/keyversion/": (
        "The job has no token for the key server of an encryption zone that it uses. See that the "
        "client reaches that server, which the NameNode or hadoop.security.key.provider.path names."
    ),
    r"Client cannot authenticate via:\[TOKEN": (
        "The job has no token for an HDFS under the name that the nodes look for: the NameNode's "
        "IP address and RPC port, or ha-hdfs:<nameservice>. List any other HDFS that the job uses "
        "in mapreduce.job.hdfs-servers, and check hadoop.security.token.service.use_ip."
    ),
}
UNRENEWED = re.compile(
    r"Failed to renew token: Kind: HDFS_DELEGATION_TOKEN, Service: (?P<service>[^,]*),"
    r".* owner=(?P<owner>[^,/@]++)[^,]*, renewer=(?!(?P=owner),)(?P<renewer>[^,]*)"
)
WRONG_QUEUE = re.compile(r"unknown queue|non-leaf queue|not a leaf queue|is STOPPED", re.IGNORECASE)
_ADVICE = {
    WRONG_QUEUE.pattern: "Set {queue=} to a running queue that has none below it.",
    r"(?:cannot|does not have permission to) submit": (
        "Set {queue=} to one that {cluster.get_queue_acls_for_current_user()} allows."
    ),
    r"already has \d+ applications|Maximum system application limit": (
        "The queue is full. Submit fewer jobs at once, or set another {queue=}."
    ),
    r"Invalid (?:label )?resource request|is more than the supported max container": (
        "Lower {map_memory_mb=}, {reduce_memory_mb=} or {am_memory_mb=}, or correct "
        "{node_label_expression=}."
    ),
    r"default static user cannot": (
        "The ResourceManager's web server does not ask who is calling. Its "
        "hadoop.http.filter.initializers must hold AuthenticationFilterInitializer."
    ),
    r"Split metadata size exceeded": (
        "Make fewer splits, or raise mapreduce.job.split.metainfo.maxsize."
    ),
}


def token_advice(diagnostics: str) -> str:
    """How to mend the mistake with a delegation token that YARN's words show, or `""`."""
    return _first(_TOKEN_ADVICE, diagnostics)


def renewal_advice(unrenewed: re.Match[str], principal: str, nameservices: list[str]) -> str:
    """Why a token was not renewed, from the settings of the ResourceManager that tried."""
    kind, _, nameservice = unrenewed["service"].partition(":")
    # Sites whose principal is rm/... map it to the user yarn.
    if unrenewed["renewer"] not in (short_name(principal), "yarn"):
        return f"The token's renewer is {unrenewed['renewer']}. Fetch one for {principal} to renew."
    if kind == "ha-hdfs" and nameservice not in nameservices:
        return (
            f"The ResourceManager does not know the nameservice {nameservice}. Add it to its "
            "hdfs-site.xml, or list it in mapreduce.job.hdfs-servers.token-renewal.exclude."
        )
    return (
        "Its renewer and service are in order, so the NameNode is out of reach or does not know "
        "it: it is from HttpFS, has expired or was cancelled. Fetch a new one from the NameNode."
    )


def rejection_advice(diagnostics: str) -> str:
    """How to have the job accepted, or `""` if YARN's words show no known rejection."""
    return _first(_ADVICE, diagnostics)


def _first(advice: dict[str, str], text: str) -> str:
    fitting = (step for sign, step in advice.items() if re.search(sign, text, re.IGNORECASE))
    return Advice(next(fitting, ""))
