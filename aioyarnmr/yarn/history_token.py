"""The history server's delegation token. It has no REST endpoint, so this makes one RPC call.

Hadoop's RPC is packets of protobuf messages. A connection opens with SASL (RFC 4752), which proves
both ends by Kerberos and may then sign or encrypt all that follows.
"""

import os
import re
from collections import defaultdict
from io import BytesIO
from typing import Any

import anyio
import httpx
from anyio.abc import ByteStream
from anyio.streams.buffered import BufferedByteReceiveStream

from aioyarnmr.errors import AuthenticationError, RemoteError, UnreachableError
from aioyarnmr.hdfs.tokens import by_ip
from aioyarnmr.http.connections import CONNECT_SECONDS
from aioyarnmr.http.session import Session
from aioyarnmr.models.credentials import Token, read_sized, short_name, sized_fields
from aioyarnmr.text import printable

Fields = defaultdict[int, list[bytes]]

LARGEST_PACKET = 2**20

_GREETING = b"hrpc\x09\x00\xdf"  # version 9, with SASL
_PROTOCOL = b"org.apache.hadoop.mapreduce.v2.api.HSClientProtocolPB"
_SASL_CALL, _CONTEXT_CALL = -33, -3
_NEGOTIATE, _INITIATE, _RESPONSE, _WRAP = 1, 2, 4, 5
# The levels of hadoop.rpc.protection.
_AUTHENTICATION, _INTEGRITY, _PRIVACY = 1, 2, 4


async def fetch_history_token(
    session: Session, address: str, principal: str, renewer: str
) -> Token:
    """A token from the server at `host:port`, whose `principal` is `""` if it is not known."""
    connections = session.connections
    connections.check_open()
    target = connections.map_host(httpx.URL(f"//{address}"))
    try:
        with anyio.fail_after(min(connections.options.timeout, CONNECT_SECONDS)):
            stream = await anyio.connect_tcp(target.host, target.port or 0)
        async with stream:
            with anyio.fail_after(connections.options.timeout):
                connection = _Connection(stream, address)
                await connection.log_in(session, principal)
                [token] = (await connection.call("getDelegationToken", renewer, session))[1]
        (identifier,), (password,), (kind,) = (sized_fields(token)[n] for n in (1, 2, 3))
        return Token(identifier, password, kind.decode(), "")
    except UnreachableError:
        raise
    except (OSError, anyio.BrokenResourceError, anyio.IncompleteRead) as error:
        reason = "it timed out" if isinstance(error, TimeoutError) else error.__cause__ or error
        raise UnreachableError(f"no answer from {address}: {reason}") from error
    except (ValueError, IndexError):
        raise RemoteError(f"{address} does not answer as Hadoop's RPC does.", status=0) from None


class _Connection:
    """Raises `ValueError` or `IndexError` for a reply that is malformed."""

    def __init__(self, stream: ByteStream, address: str) -> None:
        self._stream = stream
        self._replies = BufferedByteReceiveStream(stream)
        self._address = address
        self._protection = _AUTHENTICATION
        self._context: Any = None

    async def log_in(self, session: Session, principal: str) -> None:
        await self._stream.send(_GREETING)
        offers = (await self._sasl(_NEGOTIATE))[4]
        offer = next((each for each in offers if sized_fields(each)[1] == [b"KERBEROS"]), None)
        if not offer:
            raise AuthenticationError(f"{self._address} does not offer Kerberos.")
        service, host = (sized_fields(offer)[n][0].decode() for n in (3, 4))
        await self._check_server(service, host, principal)
        context, ticket = await session.login.tickets.begin_sasl(service, host)
        from gssapi.raw import GSSError  # which is installed, or there would be no ticket

        try:
            [proof] = (await self._sasl(_INITIATE, (3, ticket), (4, offer)))[3]
            [levels] = (await self._sasl(_RESPONSE, (3, context.step(proof) or b"")))[3]
            offered = context.unwrap(levels).message[0]
        except GSSError as error:
            raise AuthenticationError(
                f"{self._address} did not prove that it is {service}/{host}: {error}"
            ) from error
        self._context = context
        self._protection = max(n for n in (_AUTHENTICATION, _INTEGRITY, _PRIVACY) if offered & n)
        # The level, and in three bytes the largest message that we take.
        choice = bytes([self._protection]) + (2**16 * (self._protection > 1)).to_bytes(3)
        await self._sasl(_RESPONSE, (3, context.wrap(choice, False).message))

    async def call(self, method: str, argument: str, session: Session) -> Fields:
        real_user = session.login.tickets.principal
        is_proxy = session.named_user not in (None, session.login.user, short_name(real_user))
        user = _message((1, (session.user if is_proxy else real_user).encode()))
        client = os.urandom(16)
        packets = _packet(_CONTEXT_CALL, client, _message((2, user), (3, _PROTOCOL)))
        request = _message((1, method.encode()), (2, _PROTOCOL), (3, 1))
        packets += _packet(0, client, request, _message((1, argument.encode())))
        if self._protection == _AUTHENTICATION:
            await self._stream.send(packets)
            return await self._receive()
        wrapped = self._context.wrap(packets, self._protection == _PRIVACY).message
        [reply] = (await self._sasl(_WRAP, (3, wrapped)))[3]
        return self._parse(self._context.unwrap(reply).message[4:])

    async def _check_server(self, service: str, host: str, principal: str) -> None:
        """A server names itself, and must not be sent a ticket that is good at another."""
        wanted_service, wanted_host, *_ = [*re.split("[/@]", principal), ""]
        called = self._address.rpartition(":")[0]
        is_host = host.lower() in (called.lower(), wanted_host.lower()) or (
            (ip := await by_ip(f"{host}:")) and ip == await by_ip(f"{called}:")
        )
        if not is_host or wanted_service not in ("", service):
            raise AuthenticationError(
                printable(f"{self._address} says that it is {service}/{host}, ")
                + f"where {principal or called} was expected."
            )

    async def _sasl(self, state: int, *fields: tuple[int, bytes]) -> Fields:
        await self._stream.send(_packet(_SASL_CALL, b"", _message((2, state), *fields)))
        return await self._receive()

    async def _receive(self) -> Fields:
        size = int.from_bytes(await self._replies.receive_exactly(4))
        if size > LARGEST_PACKET:
            raise ValueError(size)
        return self._parse(await self._replies.receive_exactly(size))

    def _parse(self, packet: bytes) -> Fields:
        body = BytesIO(packet)
        header = sized_fields(read_sized(body))
        if not header[4]:
            return sized_fields(read_sized(body))
        exception = header[4][0].decode().rpartition(".")[2]
        detail = printable(b"".join(header[5]).decode(errors="replace").partition("\n")[0])
        if "is a replay" in detail:
            raise UnreachableError(f"{self._address} took a new ticket for one that it has seen")
        problem = f"{self._address} answered {exception}: {detail}"
        raise RemoteError(problem, status=0, exception=exception, detail=detail)


def _packet(call: int, client: bytes, *messages: bytes) -> bytes:
    """Messages behind a header that says protobuf, last packet, and the call's number in zigzag."""
    header = _message((1, 2), (2, 0), (3, call << 1 ^ call >> 31), (4, client))
    body = b"".join(_varint(len(each)) + each for each in (header, *messages))
    return len(body).to_bytes(4) + body


def _message(*fields: tuple[int, int | bytes]) -> bytes:
    return b"".join(
        _varint(number << 3) + _varint(value)
        if isinstance(value, int)
        else _varint(number << 3 | 2) + _varint(len(value)) + value
        for number, value in fields
    )


def _varint(value: int) -> bytes:
    return bytes([value]) if value < 0x80 else bytes([value & 0x7F | 0x80]) + _varint(value >> 7)
