"""A service's login. Usage: python service_login.py <principal> <keytab>"""

import asyncio
import sys

from aioyarnmr import Cluster, Credentials, Kerberos


async def main(principal: str, keytab: str) -> None:
    async with Cluster(auth=Kerberos(principal, keytab=keytab)) as service:
        print(await service.fs.resolve("."))

        alice = service.as_user("alice")  # the principal must be a proxy user
        print(await alice.fs.resolve("."))

        credentials = await alice.get_credentials()
        await asyncio.to_thread(credentials.to_file, "alice.tokens")

    # Elsewhere, with no ticket and no keytab:
    credentials = await asyncio.to_thread(Credentials.from_file, "alice.tokens")
    async with Cluster(auth=credentials) as worker:
        print(await worker.fs.resolve("."))


asyncio.run(main(*sys.argv[1:]))
