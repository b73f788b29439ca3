"""Hadoop's MapReduce `Job` API for async Python, with no JVM on the client."""

from aioyarnmr.client.cluster import Cluster
from aioyarnmr.client.job import Job
from aioyarnmr.client.orchestration import Outcome, run_jobs
from aioyarnmr.conf import Configuration
from aioyarnmr.errors import (
    AioYarnMRError,
    AuthenticationError,
    ClusterClosedError,
    ConfigurationError,
    FileSystemError,
    InvalidPathError,
    JobDefinitionError,
    JobFailedError,
    JobKilledError,
    JobNotFoundError,
    JobStateError,
    LimitError,
    MissingToolError,
    OutputFormatError,
    PathExistsError,
    PathIsDirectoryError,
    PathNotDirectoryError,
    PathNotFoundError,
    PathPermissionError,
    RemoteError,
    RequestError,
    SandboxError,
    SubmissionError,
    UnreachableError,
    UnsupportedError,
)
from aioyarnmr.hdfs import FileSystem, escape_glob
from aioyarnmr.http.connections import RequestEvent, RetryEvent
from aioyarnmr.models.applications import (
    Application,
    ApplicationState,
    ApplicationSubmission,
    LocalResource,
)
from aioyarnmr.models.files import FileStatus
from aioyarnmr.models.ids import JobID
from aioyarnmr.models.roles import Command, JavaClass
from aioyarnmr.models.status import JobPriority, JobState, JobStatus, RunState
from aioyarnmr.python import Task
from aioyarnmr.yarn.resource_manager import ResourceMgrDelegate

__all__ = [
    "AioYarnMRError",
    "Application",
    "ApplicationState",
    "ApplicationSubmission",
    "AuthenticationError",
    "Cluster",
    "ClusterClosedError",
    "Command",
    "Configuration",
    "ConfigurationError",
    "FileStatus",
    "FileSystem",
    "FileSystemError",
    "InvalidPathError",
    "JavaClass",
    "Job",
    "JobDefinitionError",
    "JobFailedError",
    "JobID",
    "JobKilledError",
    "JobNotFoundError",
    "JobPriority",
    "JobState",
    "JobStateError",
    "JobStatus",
    "LimitError",
    "LocalResource",
    "MissingToolError",
    "Outcome",
    "OutputFormatError",
    "PathExistsError",
    "PathIsDirectoryError",
    "PathNotDirectoryError",
    "PathNotFoundError",
    "PathPermissionError",
    "RemoteError",
    "RequestError",
    "RequestEvent",
    "ResourceMgrDelegate",
    "RetryEvent",
    "RunState",
    "SandboxError",
    "SubmissionError",
    "Task",
    "UnreachableError",
    "UnsupportedError",
    "escape_glob",
    "run_jobs",
]
