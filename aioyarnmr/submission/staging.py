"""The user's private folders on the cluster: one for each job, and one that outlives them."""

from dataclasses import dataclass

from aioyarnmr.conf import Configuration
from aioyarnmr.errors import PathPermissionError
from aioyarnmr.hdfs import FileSystem
from aioyarnmr.models.files import FileStatus
from aioyarnmr.models.ids import JobID

STAGING_DIR = "yarn.app.mapreduce.am.staging-dir"
_HISTORY_DIR = "mapreduce.jobhistory.intermediate-done-dir"
_DEFAULT = "/tmp/hadoop-yarn/staging"


def _prefix(conf: Configuration) -> str:
    return conf.get(STAGING_DIR, _DEFAULT).strip().rstrip("/")


def staging_root(conf: Configuration, user: str) -> str:
    """Where the user's jobs are staged. The ApplicationMaster works out the same path."""
    return f"{_prefix(conf)}/{user}/.staging"


def store_folder(conf: Configuration, user: str) -> str:
    """Where the user's large uploads and idempotency records are kept."""
    return conf.get("aioyarnmr.store.dir", f"{_prefix(conf)}/{user}/.aioyarnmr")


def history_folder(conf: Configuration) -> str:
    """Where ApplicationMasters leave their history files for the history server."""
    return conf.get(_HISTORY_DIR, f"{_prefix(conf)}/history/done_intermediate")


@dataclass(frozen=True)
class Staging:
    """Where one job's files go."""

    job_id: JobID
    root: FileStatus
    store: str

    @property
    def folder(self) -> str:
        """The job's own folder, which its ApplicationMaster deletes at the end."""
        return f"{self.root.path}/{self.job_id}"

    async def create(self, fs: FileSystem, conf: Configuration, site: Configuration) -> None:
        """Make the folder, and name it in `conf`."""
        await fs.mkdir(self.folder, permission=0o700)
        if self.root.erasure_coded and not conf.get_bool(
            f"{STAGING_DIR}.erasurecoding.enabled", False
        ):
            await fs.set_replicated(self.folder)
        conf["mapreduce.job.dir"] = self.folder
        if _prefix(conf) != _prefix(site):
            # Or the history would follow the staging folder, out of the history server's sight.
            conf.setdefault(_HISTORY_DIR, history_folder(site))
        conf[STAGING_DIR] = _prefix(conf)


async def prepare_root(fs: FileSystem, root: str, user: str | None) -> FileStatus:
    """Make the staging root if need be, and see that it is `user`'s alone."""
    try:
        try:
            status = await fs.stat(root)
        except FileNotFoundError:
            await fs.mkdir(root, permission=0o700)
            status = await fs.stat(root)
    except PermissionError as error:
        raise PathPermissionError(
            f"Jobs are staged in {root}, which this user may not write. Have it made for them, or "
            f"set {STAGING_DIR} to a folder that they may write. ({error})"
        ) from error
    if user and status.owner != user:
        raise PathPermissionError(
            f"The staging folder {root} belongs to {status.owner}, who could tamper with the jobs "
            f"of {user}. Have its owner changed, or set {STAGING_DIR} to another folder."
        )
    if status.permission != 0o700:
        await fs.set_permission(root, 0o700)
    return status
