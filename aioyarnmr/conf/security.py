"""What a configuration says of the cluster's security."""

from aioyarnmr.conf.configuration import Configuration

AUTHENTICATION = "hadoop.security.authentication"


def is_secure(conf: Configuration) -> bool:
    """Whether the settings say that the cluster runs under Kerberos."""
    return conf.get(AUTHENTICATION, "").strip().lower() == "kerberos"
