"""Where the parts of a running sandbox are: its addresses, accounts and files."""

from pathlib import Path

from aioyarnmr.errors import SandboxError
from aioyarnmr.http.auth import Kerberos

from . import files
from .daemons import daemon_names
from .plan import Options, Plan, principal


class Layout:
    """The part of `Sandbox` that only tells what is where."""

    _options: Options
    _running: Plan | None

    def kerberos(self, user: str | None = None) -> Kerberos:
        """Return the `auth` with which a `Cluster` logs in as an account, by default as `user`."""
        return Kerberos(self.principal(user), keytab=self.keytab, config=self.krb5_conf)

    def principal(self, user: str | None = None) -> str:
        """Return the Kerberos principal of an account, by default of `user`."""
        plan = self._plan_with("kerberos")
        return principal(user or plan.user)

    @property
    def user(self) -> str:
        """The ordinary account that `cluster` and `run` act as."""
        return self._options.user

    @property
    def version(self) -> str:
        """The version of the Hadoop that is running."""
        return self._plan.version

    @property
    def daemons(self) -> list[str]:
        """The names that `stop_daemon` and `start_daemon` take."""
        return daemon_names(self._plan)

    @property
    def url(self) -> str:
        """The web address of the ResourceManager; under HA, of the one that starts active."""
        return self.urls[0]

    @property
    def urls(self) -> list[str]:
        """The web address of each ResourceManager."""
        return [self._plan.url(name) for name in self._plan.replicas("resourcemanager")]

    @property
    def webhdfs_url(self) -> str:
        """The web address of the NameNode; under HA, of the one that starts active."""
        return self.webhdfs_urls[0]

    @property
    def webhdfs_urls(self) -> list[str]:
        """The web address of each NameNode."""
        return [self._plan.url(name) for name in self._plan.replicas("namenode")]

    @property
    def history_url(self) -> str:
        """The web address of the history server."""
        return self._plan.url("history")

    @property
    def httpfs_url(self) -> str:
        """The web address of the HttpFS gateway."""
        return self._plan_with("httpfs").url("httpfs")

    @property
    def web_proxy_url(self) -> str:
        """The web address of the separate web proxy."""
        return self._plan_with("web_proxy").url("proxy")

    @property
    def folder(self) -> Path:
        """The temporary folder. The daemons' logs are in its `logs`."""
        return self._plan.folder

    @property
    def conf_dir(self) -> Path:
        """The daemons' site files, fit to be a `HADOOP_CONF_DIR`."""
        return self._plan.conf_dir

    @property
    def bin_dir(self) -> Path:
        """The folder of the `hadoop` and `mapred` commands."""
        return self.folder / "bin"

    @property
    def hadoop_home(self) -> Path:
        """The Hadoop installation, with its jars under `share/hadoop`."""
        return self._plan.hadoop_home

    @property
    def classpath(self) -> str:
        """The classpath of a Java client, to compile or run against."""
        return files.classpath(self._plan, "client")

    @property
    def examples_jar(self) -> Path:
        """Hadoop's jar of example jobs."""
        return self._plan.examples_jar

    @property
    def streaming_jar(self) -> Path:
        """Hadoop Streaming's jar."""
        return self._plan.streaming_jar

    @property
    def krb5_conf(self) -> Path:
        """The Kerberos settings for clients, to be named in `KRB5_CONFIG`."""
        return self._plan_with("kerberos").folder / "krb5.conf"

    @property
    def keytab(self) -> Path:
        """The keys of every account."""
        return self._plan_with("kerberos").keytab

    @property
    def ca_file(self) -> Path:
        """The certificate that clients must trust, in PEM."""
        return self._plan_with("tls").ca_file

    @property
    def _plan(self) -> Plan:
        if not self._running:
            raise SandboxError("The sandbox is not running: use `async with`, or await start().")
        return self._running

    def _plan_with(self, option: str) -> Plan:
        if not getattr(self._options, option):
            raise SandboxError(f"This needs Sandbox({option}=True).")
        return self._plan
