"""YARN applications: what is sent to start one, and what the ResourceManager reports of it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from aioyarnmr.models.reply import Moment, Reply, Text


class ApplicationState(StrEnum):
    """Where an application is in its life. `FINISHED` does not mean that it succeeded."""

    NEW = "NEW"
    NEW_SAVING = "NEW_SAVING"
    SUBMITTED = "SUBMITTED"
    ACCEPTED = "ACCEPTED"
    RUNNING = "RUNNING"
    FINISHED = "FINISHED"
    FAILED = "FAILED"
    KILLED = "KILLED"


ENDED = (ApplicationState.FINISHED, ApplicationState.FAILED, ApplicationState.KILLED)
LIVE = tuple(state for state in ApplicationState if state not in ENDED)


def _split_tags(tags: object) -> object:
    return [tag for tag in tags.split(",") if tag] if isinstance(tags, str) else tags


class Application(Reply):
    """The ResourceManager's report of an application."""

    id: str
    user: Text
    name: Text
    queue: Text
    state: ApplicationState
    final_status: str
    progress: float = 0.0
    tracking_url: str = ""
    diagnostics: Text = ""
    application_type: Text = ""
    application_tags: Annotated[tuple[str, ...], BeforeValidator(_split_tags)] = ()
    priority: int = 0
    started_time: Moment = None
    launch_time: Moment = None
    finished_time: Moment = None
    elapsed_time: int = 0
    am_container_logs: str = ""
    am_host_http_address: str = ""
    allocated_mb: int = Field(0, alias="allocatedMB")
    allocated_vcores: int = Field(0, alias="allocatedVCores")
    running_containers: int = 0
    memory_seconds: int = 0
    vcore_seconds: int = 0
    log_aggregation_status: str = ""
    reserved_mb: int = Field(0, alias="reservedMB")
    preempted_memory_seconds: int = 0
    preempted_vcore_seconds: int = 0
    am_rpc_address: str = Field("", alias="amRPCAddress")
    unmanaged_application: bool = False
    app_node_label_expression: Text = ""
    am_node_label_expression: Text = ""

    @property
    def has_ended(self) -> bool:
        """Whether the application is in one of its final states."""
        return self.state in ENDED


class ApplicationAttempt(Reply):
    """One try at running an application's master. Its container is `""` until it has one."""

    id: str = Field(alias="appAttemptId")
    state: str = Field("", alias="appAttemptState")
    start_time: Moment = None
    finished_time: Moment = None
    container_id: str = ""
    node_id: str = ""
    node_http_address: str = ""
    logs_link: str = ""


class Container(Reply):
    """A running container."""

    id: str = Field(alias="containerId")
    state: str = Field(alias="containerState")
    allocated_mb: int = Field(0, alias="allocatedMB")
    allocated_vcores: int = Field(0, alias="allocatedVCores")
    assigned_node_id: str = ""
    node_http_address: str = ""
    started_time: Moment = None
    log_url: str = ""


@dataclass(frozen=True, kw_only=True, slots=True)
class ContainerLog:
    """One log of one container of an application.

    Attributes:
        container_id: The container that wrote it.
        name: Such as `stderr`, `stdout` or `syslog`.
        size: Its length in bytes so far.
        modified: When it was last written, in the server's words.
        node: The id of the node that the container ran on.
        node_http_address: That node's `host:port`, if the log was found there.
        is_aggregated: Whether it has been moved from the node to HDFS.
    """

    container_id: str
    name: str
    size: int
    modified: str
    node: str
    node_http_address: str
    is_aggregated: bool


class Resource(Reply):
    """Memory in MB, and virtual cores."""

    memory: int = 0
    vcores: int = Field(0, alias="vCores")


class NewApplication(Reply):
    """An unused application id, and the largest container that the cluster gives."""

    id: str = Field(alias="application-id")
    maximum: Resource = Field(alias="maximum-resource-capability")


@dataclass(frozen=True)
class LocalResource:
    """A file that YARN puts in a container's working directory.

    Attributes:
        uri: Where it is, percent-encoded.
        size: Its length in bytes.
        timestamp: Its modification time in milliseconds, which must be exact.
        type: Whether it is unpacked.
        visibility: Who may share the node's copy.
    """

    uri: str
    size: int
    timestamp: int
    type: Literal["FILE", "ARCHIVE", "PATTERN"] = "FILE"
    visibility: Literal["APPLICATION", "PRIVATE", "PUBLIC"] = "APPLICATION"


@dataclass(frozen=True, kw_only=True)
class ApplicationSubmission:
    """What starts an application: Java's `ApplicationSubmissionContext`.

    `command` and the values of `environment` are read by a shell on the node.
    """

    id: str
    command: str
    name: str = "N/A"
    type: str = "YARN"
    queue: str = "default"
    memory_mb: int = 1024
    vcores: int = 1
    priority: int | None = None
    max_attempts: int = 2
    tags: Sequence[str] = ()
    resources: Mapping[str, LocalResource] = field(default_factory=dict)
    environment: Mapping[str, str] = field(default_factory=dict, repr=False)
    acls: Mapping[str, str] = field(default_factory=dict)
    node_label_expression: str | None = None
    am_node_label_expression: str | None = None
    reservation_id: str | None = None
    cancel_tokens_when_complete: bool = True
    tokens: Mapping[str, bytes] = field(default_factory=dict, repr=False)
    secrets: Mapping[str, bytes] = field(default_factory=dict, repr=False)
