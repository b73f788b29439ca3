"""Making SPNEGO tokens with GSSAPI, which is loaded only when a server asks for one."""

import os
import re
import secrets
import threading
from base64 import b64encode
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path

import anyio

from aioyarnmr.errors import AuthenticationError, UnreachableError
from aioyarnmr.http.auth import Kerberos

_SPNEGO = "1.3.6.1.5.5.2"
# The library reads its settings from the environment, which all threads share.
_one_at_a_time = threading.Lock()


class Tickets:
    """One identity's tickets.

    Attributes:
        principal: Whose they are, once one has been used.
    """

    def __init__(self, settings: Kerberos, timeout: float) -> None:
        self.principal = ""
        self._settings = settings
        self._timeout = timeout
        self._own_cache = f"MEMORY:aioyarnmr-{secrets.token_hex(8)}"

    async def authorization(self, host: str) -> str:
        """A header's value for `host`. It is good for one request: a second is a replay."""
        with anyio.move_on_after(self._timeout):
            token = await anyio.to_thread.run_sync(self._token, host, abandon_on_cancel=True)
            return f"Negotiate {b64encode(token).decode()}"
        raise UnreachableError(f"no answer from the Kerberos KDC in {self._timeout:g} s")

    def _token(self, host: str) -> bytes:
        try:
            import gssapi
        except ImportError as error:
            raise AuthenticationError(
                f"{host} wants Kerberos. Install it with `pip install 'aioyarnmr[kerberos]'`."
            ) from error
        settings = self._settings
        server = f"HTTP@{settings.host or host}"
        spnego = gssapi.OID.from_int_seq(_SPNEGO)
        try:
            with _one_at_a_time, _configured(settings.config):
                kind = gssapi.NameType.kerberos_principal
                # Acquired anew each time, to pick up a later kinit or to replace an old ticket.
                ticket = gssapi.Credentials(
                    name=gssapi.Name(settings.principal, kind) if settings.principal else None,
                    usage="initiate",
                    mechs=[gssapi.MechType.kerberos, spnego],
                    store=self._store() or None,
                )
                self._keep_to(str(ticket.name))
                target = gssapi.Name(server, gssapi.NameType.hostbased_service)
                return gssapi.raw.init_sec_context(target, ticket, mech=spnego).token or b""
        except gssapi.raw.GSSError as error:
            is_major = not error.min_code
            reasons = error.get_all_statuses(error.min_code or error.maj_code, is_major)
            raise self._failure(host, " ".join(reasons).strip("\0.")) from error

    def _store(self) -> dict[bytes | str, bytes | str]:
        settings = self._settings
        store: dict[bytes | str, bytes | str] = {}
        if settings.keytab:
            keytab = Path(settings.keytab).expanduser()
            if not os.access(keytab, os.R_OK):
                raise AuthenticationError(f"The keytab {keytab} cannot be read. Check the path.")
            store = {"client_keytab": str(keytab), "ccache": self._own_cache}
        if settings.ccache:
            store["ccache"] = os.fspath(settings.ccache)
        return store

    def _keep_to(self, principal: str) -> None:
        if self.principal not in ("", principal):
            raise AuthenticationError(
                f"The Kerberos ticket was {self.principal}'s and is now {principal}'s. "
                f"Run `kinit {self.principal}`, or make a new Cluster."
            )
        self.principal = principal

    def _failure(self, host: str, reason: str) -> Exception:
        if "Cannot contact any KDC" in reason:
            return UnreachableError(f"no answer from the Kerberos KDC: {reason}")
        if re.search(r"^Server .*not found", reason):
            advice = "Use the server's full host name, or pass auth=Kerberos(host=<that name>)."
        elif self._settings.keytab:
            advice = "Check the principal against `klist -k` of the keytab, and krb5.conf."
        else:
            advice = "Run `kinit`, or pass auth=Kerberos(principal, keytab=...) to Cluster."
        return AuthenticationError(f"{host} wants Kerberos: {reason}. {advice}")


@contextmanager
def _configured(config: str | PathLike[str] | None) -> Iterator[None]:
    """GSSAPI has no other way to be told of a `krb5.conf`."""
    before = os.environ.get("KRB5_CONFIG")
    if config:
        os.environ["KRB5_CONFIG"] = os.fspath(config)
    try:
        yield
    finally:
        if config and before is None:
            del os.environ["KRB5_CONFIG"]
        elif config and before is not None:
            os.environ["KRB5_CONFIG"] = before
