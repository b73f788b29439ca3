"""What to do about each of YARN's reasons for turning a job away."""

import re

_TOKEN_ADVICE = {
    r"Failed to renew token: Kind: S?WEBHDFS": (
        "The job carries a WebHDFS token. Its kind must be changed to HDFS_DELEGATION_TOKEN."
    ),
    r"Failed to renew token": (
        "The token's renewer must be yarn.resourcemanager.principal, the token must come from the "
        "NameNode and not from HttpFS, and the ResourceManager must know its nameservice. Only "
        "the ResourceManager's log says which of these is wrong."
    ),
    r"Client cannot authenticate via:\[TOKEN": (
        "The job has no token for HDFS under the name that the nodes look for: the NameNode's IP "
        "address and RPC port, or ha-hdfs:<nameservice>. Check auth= on the Cluster, fs.defaultFS "
        "and hadoop.security.token.service.use_ip."
    ),
}
WRONG_QUEUE = re.compile(r"unknown queue|non-leaf queue|not a leaf queue|is STOPPED", re.IGNORECASE)
_ADVICE = {
    WRONG_QUEUE.pattern: "Set queue= to a running queue that has none below it.",
    r"(?:cannot|does not have permission to) submit": (
        "Set queue= to one that cluster.get_queue_acls_for_current_user() allows."
    ),
    r"already has \d+ applications|Maximum system application limit": (
        "The queue is full. Submit fewer jobs at once, as run_jobs does, or set another queue=."
    ),
    r"Invalid (?:label )?resource request|is more than the supported max container": (
        "Lower map_memory_mb=, reduce_memory_mb= or am_memory_mb=, or correct "
        "node_label_expression=."
    ),
    r"Split metadata size exceeded": (
        "Make fewer splits, or raise mapreduce.job.split.metainfo.maxsize."
    ),
}


def token_advice(diagnostics: str) -> str:
    """How to mend the mistake with a delegation token that YARN's words show, or `""`."""
    return _first(_TOKEN_ADVICE, diagnostics)


def rejection_advice(diagnostics: str) -> str:
    """How to have the job accepted, or `""` if YARN's words show no known rejection."""
    return _first(_ADVICE, diagnostics)


def _first(advice: dict[str, str], text: str) -> str:
    return next((step for sign, step in advice.items() if re.search(sign, text, re.IGNORECASE)), "")
