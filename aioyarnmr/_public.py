"""The names that `aioyarnmr` exports."""

from aioyarnmr.batch import Outcome, run_jobs
from aioyarnmr.cluster import Cluster
from aioyarnmr.conf import Configuration
from aioyarnmr.errors import (
    Advice,
    AioYarnMRError,
    AuthenticationError,
    CertificateError,
    ClusterClosedError,
    ConfigurationError,
    FileSystemError,
    InvalidPathError,
    JobDefinitionError,
    JobNotFoundError,
    JobStateError,
    LimitError,
    LogNotFoundError,
    MissingToolError,
    Option,
    OutputFormatError,
    PathExistsError,
    PathIsDirectoryError,
    PathNotDirectoryError,
    PathNotFoundError,
    PathPermissionError,
    QueueNotFoundError,
    RemoteError,
    RequestError,
    SandboxError,
    SubmissionError,
    TaskNotFoundError,
    UnreachableError,
    UnsupportedError,
)
from aioyarnmr.formats import Input, Text
from aioyarnmr.hdfs import FileReader, FileSystem, escape_glob
from aioyarnmr.http.auth import Bearer, Kerberos
from aioyarnmr.http.connections import RequestEvent, RetryEvent
from aioyarnmr.jar_job import JarJob
from aioyarnmr.job import Job
from aioyarnmr.models.applications import (
    Application,
    ApplicationAttempt,
    ApplicationState,
    ApplicationSubmission,
    Container,
    LocalResource,
)
from aioyarnmr.models.cluster import ClusterInfo, ClusterMetrics, Node, Queue
from aioyarnmr.models.counters import CounterGroup, Counters
from aioyarnmr.models.credentials import Credentials, Token
from aioyarnmr.models.diagnosis import Cause, Diagnosis, JobFailedError, JobKilledError
from aioyarnmr.models.files import BlockLocation, ContentSummary, FileStatus, FsStatus
from aioyarnmr.models.ids import JobID, TaskAttemptID, TaskID, TaskType
from aioyarnmr.models.roles import Command, JavaClass
from aioyarnmr.models.status import JobPriority, JobState, JobStatus, RunState
from aioyarnmr.models.tasks import (
    LogFile,
    TaskAttempt,
    TaskCompletionEvent,
    TaskReport,
    TaskState,
    TaskStatusFilter,
)
from aioyarnmr.python import Task
from aioyarnmr.yarn.history_file import JobHistory
from aioyarnmr.yarn.resource_manager import ResourceMgrDelegate

__all__ = [
    "Advice",
    "AioYarnMRError",
    "Application",
    "ApplicationAttempt",
    "ApplicationState",
    "ApplicationSubmission",
    "AuthenticationError",
    "Bearer",
    "BlockLocation",
    "Cause",
    "CertificateError",
    "Cluster",
    "ClusterClosedError",
    "ClusterInfo",
    "ClusterMetrics",
    "Command",
    "Configuration",
    "ConfigurationError",
    "Container",
    "ContentSummary",
    "CounterGroup",
    "Counters",
    "Credentials",
    "Diagnosis",
    "FileReader",
    "FileStatus",
    "FileSystem",
    "FileSystemError",
    "FsStatus",
    "Input",
    "InvalidPathError",
    "JarJob",
    "JavaClass",
    "Job",
    "JobDefinitionError",
    "JobFailedError",
    "JobHistory",
    "JobID",
    "JobKilledError",
    "JobNotFoundError",
    "JobPriority",
    "JobState",
    "JobStateError",
    "JobStatus",
    "Kerberos",
    "LimitError",
    "LocalResource",
    "LogFile",
    "LogNotFoundError",
    "MissingToolError",
    "Node",
    "Option",
    "Outcome",
    "OutputFormatError",
    "PathExistsError",
    "PathIsDirectoryError",
    "PathNotDirectoryError",
    "PathNotFoundError",
    "PathPermissionError",
    "Queue",
    "QueueNotFoundError",
    "RemoteError",
    "RequestError",
    "RequestEvent",
    "ResourceMgrDelegate",
    "RetryEvent",
    "RunState",
    "SandboxError",
    "SubmissionError",
    "Task",
    "TaskAttempt",
    "TaskAttemptID",
    "TaskCompletionEvent",
    "TaskID",
    "TaskNotFoundError",
    "TaskReport",
    "TaskState",
    "TaskStatusFilter",
    "TaskType",
    "Text",
    "Token",
    "UnreachableError",
    "UnsupportedError",
    "escape_glob",
    "run_jobs",
]
