"""nginx in Knox's layout: TLS, a path prefix, passwords, and redirects that lead back to it."""

import base64
import hashlib
import shutil
import socket
import subprocess
from contextlib import ExitStack, asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

import anyio
import pytest

from aioyarnmr import Configuration
from tests.support.jobs import until

PASSWORD = "sésame: open/1"
JWT = "eyJhbGciOi.J9-of_alice.c2lnbmVk"

# As Knox does, it says who the caller is itself. Hadoop takes the first user.name.
_CONF = r"""
daemon off;
master_process off;
pid nginx.pid;
events {}
http {
  access_log off;
  client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .;
  uwsgi_temp_path .; scgi_temp_path .;
  client_max_body_size 0;
  ssl_certificate server.pem; ssl_certificate_key server.key;
  map $http_authorization $realm { "Bearer %(jwt)s" off; default knox; }
  map $remote_user $caller { "" %(user)s; default $remote_user; }
  map $request_uri $upstream {
    ~^/gateway/default/webhdfs/data(/v1[^?]*) %(datanode)s/webhdfs$1;
    ~^/gateway/default(/webhdfs/v1[^?]*) %(namenode)s$1;
    ~^/gateway/default/resourcemanager(/v1/cluster[^?]*) %(resourcemanager)s/ws$1;
    ~^/gateway/default/resourcemanager(/proxy/[^?]*) %(proxy)s$1;
    ~^/gateway/default/jobhistory(/ws/[^?]*) %(history)s$1;
    ~^/gateway/default/jobhistory(/jobhistory/logs/[^?]*) %(history)s$1;
    ~^/plain/yarn(/[^?]*) %(resourcemanager)s$1;
  }
  proxy_http_version 1.1;
  proxy_set_header Authorization "";
  proxy_redirect ~^http://[^/]+/webhdfs/v1(.*) /gateway/default/webhdfs/data/v1$1;
  server {
    listen 127.0.0.1:%(port)d ssl;
    auth_basic $realm; auth_basic_user_file passwords;
    location / {
      if ($upstream = "") { return 404; }
      proxy_pass $upstream?user.name=$caller&$args;
    }
  }
  server {
    listen 127.0.0.1:%(mutual_port)d ssl;
    ssl_verify_client on; ssl_client_certificate client.pem;
    location / { proxy_pass %(resourcemanager)s; }
  }
}
"""


@dataclass
class Gateway:
    """`url` asks for a password or a bearer token, and `mutual_url` for a client certificate."""

    folder: Path
    url: str
    mutual_url: str

    @property
    def topology(self):
        return f"{self.url}/gateway/default"

    @property
    def ca_file(self):
        return self.folder / "server.pem"


async def make_certificate(folder, name, host="localhost"):
    if not shutil.which("openssl"):
        pytest.skip("openssl is not installed")
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2"
    command += f" -subj /CN={name} -addext subjectAltName=DNS:{host}"
    await anyio.run_process(f"{command} -keyout {name}.key -out {name}.pem".split(), cwd=folder)


@asynccontextmanager
async def nginx_before(sandbox, folder):
    """A gateway to a sandbox that has neither TLS nor Kerberos."""
    nginx = shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin")
    if not nginx:
        pytest.skip("nginx is not installed (apt install nginx-light)")
    for name in ("server", "client"):
        await make_certificate(folder, name)
    site = Configuration.from_dir(sandbox.conf_dir)
    proxy = site.get("yarn.web-proxy.address")
    upstreams = {
        "namenode": sandbox.webhdfs_url,
        "datanode": f"http://{site['dfs.datanode.http.address']}",
        "resourcemanager": sandbox.url,
        "proxy": f"http://{proxy}" if proxy else sandbox.url,
        "history": sandbox.history_url,
    }
    values = {name: url.replace("localhost", "127.0.0.1") for name, url in upstreams.items()}
    with ExitStack() as sockets:
        for name in ("port", "mutual_port"):
            free = sockets.enter_context(socket.create_server(("127.0.0.1", 0)))
            values[name] = free.getsockname()[1]
    (folder / "nginx.conf").write_text(_CONF % {**values, "jwt": JWT, "user": sandbox.user})
    accounts = "".join(
        f"{user}:{{SHA}}{_digest()}\n" for user in (sandbox.user, sandbox.proxy_user)
    )
    (folder / "passwords").write_text(accounts)

    command = [nginx, "-p", folder, "-c", "nginx.conf", "-e", "stderr"]
    async with await anyio.open_process(command, stdout=subprocess.DEVNULL, stderr=None) as process:

        async def listens():
            assert process.returncode is None, "nginx did not start"
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", values["mutual_port"])) == 0

        try:
            await until(listens)
            urls = (f"https://localhost:{values[name]}" for name in ("port", "mutual_port"))
            yield Gateway(folder, *urls)
        finally:
            if process.returncode is None:
                process.terminate()


def _digest():
    return base64.b64encode(hashlib.sha1(PASSWORD.encode()).digest()).decode()
