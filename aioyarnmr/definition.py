"""Everything that can be said of a job before it is submitted."""

import dataclasses
import functools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePath
from types import MappingProxyType
from typing import Annotated, Any, Literal, cast, get_args, get_origin

from pydantic import (
    AfterValidator,
    ConfigDict,
    InstanceOf,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    StringConstraints,
    TypeAdapter,
    ValidationError,
)

from aioyarnmr.conf import Configuration
from aioyarnmr.errors import JobDefinitionError
from aioyarnmr.formats import EarlierJob, Format, Input, ReadName, WriteName
from aioyarnmr.models.credentials import Credentials
from aioyarnmr.models.roles import JavaClass, Role, check_role
from aioyarnmr.models.setting import Conf, Setting, attempts, flag, number, rank, text, words
from aioyarnmr.models.status import to_priority

NonEmpty = Annotated[str, StringConstraints(min_length=1)]
Location = NonEmpty | InstanceOf[PurePath]
ClassName = str | JavaClass
# YARN takes tags of printable ASCII, and joins them with commas.
Tag = Annotated[str, StringConstraints(pattern=r"^[ -+\--~]+$")]
Variable = Annotated[str, StringConstraints(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")]
OwnCredentials = Annotated[InstanceOf[Credentials], AfterValidator(Credentials.copy)]


@dataclass(kw_only=True, eq=False, repr=False)
class JobDefinition:
    """The settings of a job. Each is a keyword of `Job`, and an attribute until it is submitted.

    A setting that names a Hadoop key lives in `conf`. Left unset, the cluster's value applies.
    """

    inputs: Sequence[Location | InstanceOf[Input] | InstanceOf[EarlierJob]] = ()
    """Files, folders and globs to read. A `Job` that has succeeded stands for its output, and an
    `Input` has a format or a mapper of its own."""

    output: Setting[Location, str | Any] = text("mapreduce.output.fileoutputformat.outputdir")
    """The folder to write, which must not exist."""

    mapper: Role | None = None
    """A Python callable, a `Command` or a `JavaClass`. Left out, records pass through."""

    combiner: Role | None = None
    """Folds a map's output before it is sent. It may run any number of times, or never."""

    reducer: Role | None = None
    """Is given each key with its values."""

    name: Setting[str] = text("mapreduce.job.name", "")
    """The name shown in YARN."""

    overwrite: bool = False
    """Replace an existing output. It is kept until the job succeeds, and put back if it fails."""

    conf: Conf = Conf()
    """Any other Hadoop settings. Once submitted, the whole configuration that the job runs with."""

    num_reduce_tasks: Setting[NonNegativeInt] = number("mapreduce.job.reduces", 1)
    """0 makes a job map-only, which a Python job with nothing but a mapper is by default."""

    idempotency_key: NonEmpty | None = None
    """Submits with the same key give one application, to which all attach."""

    read_as: ReadName | InstanceOf[Format] = "text"
    """What the mapper is given for each line: a `str`, `bytes`, a parsed JSON value, or the
    `key, value` that an earlier job wrote. A format, such as `Text(skip_lines=1)`, has options.
    From a table (`Parquet`, `Orc`, `Avro` or `Csv`) it is given a dict for each row."""

    write_as: WriteName | InstanceOf[Format] = "pairs"
    """How pairs are written: as a JSON key, a tab and a JSON value, as plain text, or as the rows
    of a table (`Parquet`, `Orc` or `Csv`)."""

    batch_size: PositiveInt | None = None
    """The mapper is given a list of up to so many records of one file at a call; from a table, a
    `pyarrow.RecordBatch`."""

    decode_errors: Literal["fail", "replace", "skip"] = "fail"
    """What a line that cannot be decoded does: fail the task, have its bad UTF-8 replaced with
    U+FFFD, or be skipped and counted."""

    secondary_sort: bool = False
    """Whether the mapper's keys are `(key, order)`: the reducer is called once for each `key`,
    with its values sorted by `order`."""

    total_order: bool = False
    """Whether the part files follow each other in the order of the mapper's keys, with any number
    of reduces. To sample the keys, the submit first runs the mapper in a small job of its own."""

    modules: Sequence[str] = ()
    """Names of modules and packages to send as source, besides the ones that are found."""

    requirements: Sequence[Location] = ()
    """Packages for the tasks, as pip spells them; or the paths of wheels or `.txt` files."""

    python: str | None = None
    """The interpreter on the nodes: a program name or a path, inside `python_archive` if there is
    one. By default, the node's closest match for this Python."""

    python_archive: str | Path | None = None
    """A packed environment (conda-pack, venv-pack) whose interpreter runs the tasks."""

    jar: Location | None = None
    """The job's own jar."""

    files: Sequence[Location] = ()
    """Files for each task's working directory: local, or `hdfs://` URIs. `#name` renames one."""

    archives: Sequence[Location] = ()
    """Like `files`, but unpacked: `.zip`, `.jar`, `.tar`, `.tar.gz` or `.tgz`."""

    libjars: Sequence[Location] = ()
    """Like `files`, but on the classpath. `folder/*` stands for the jars in a local folder."""

    classpath_archives: Sequence[Location] = ()
    """Like `archives`, but on the classpath."""

    streaming_jar: Location | None = None
    """Hadoop Streaming's jar, for nodes that lack it or keep it in an unusual place."""

    env: Mapping[Variable, str] = field(default_factory=dict)
    """Environment variables for the tasks."""

    credentials: OwnCredentials = field(default_factory=Credentials)
    """Tokens and secrets for the tasks, besides HDFS's token. They stay out of job.xml."""

    input_format_class: ClassName | None = None
    """Hadoop's own formats go by their short names, such as `NLineInputFormat`. Text by default."""

    output_format_class: ClassName | None = None
    """Such as `SequenceFileOutputFormat`. Text by default."""

    partitioner_class: ClassName | None = None
    """Chooses each key's reducer."""

    output_key_class: Setting[ClassName, str | None] = text("mapreduce.job.output.key.class")
    """The classes of `org.apache.hadoop.io` go by their short names, such as `Text`."""

    output_value_class: Setting[ClassName, str | None] = text("mapreduce.job.output.value.class")
    """The class of the output's values."""

    map_output_key_class: Setting[ClassName, str | None] = text("mapreduce.map.output.key.class")
    """The class of the mapper's keys, if it is not the output's."""

    map_output_value_class: Setting[ClassName, str | None] = text(
        "mapreduce.map.output.value.class"
    )
    """The class of the mapper's values, if it is not the output's."""

    sort_comparator_class: Setting[ClassName, str | None] = text(
        "mapreduce.job.output.key.comparator.class"
    )
    """Orders the keys that reach a reducer."""

    grouping_comparator_class: Setting[ClassName, str | None] = text(
        "mapreduce.job.output.group.comparator.class"
    )
    """Decides which keys share one call of the reducer."""

    combiner_key_grouping_comparator_class: Setting[ClassName, str | None] = text(
        "mapreduce.job.combiner.group.comparator.class"
    )
    """Decides which keys share one call of the combiner."""

    queue: Setting[NonEmpty] = text("mapreduce.job.queuename", "default")
    """The YARN queue."""

    priority: Setting[int | str, int | None] = rank("mapreduce.job.priority")
    """A `JobPriority`, its name, or any integer."""

    tags: Setting[Sequence[Tag], tuple[str, ...]] = words("mapreduce.job.tags")
    """Labels to find the job by: ASCII with no commas. YARN lower-cases them."""

    lifetime: PositiveFloat | None = None
    """Seconds from submission after which YARN kills the job."""

    reservation_id: Setting[str | None] = text("mapreduce.job.reservation.id")
    """The YARN reservation to run in."""

    node_label_expression: Setting[str | None] = text("mapreduce.job.node-label-expression")
    """Which nodes may run the job."""

    map_memory_mb: Setting[PositiveInt | None] = number("mapreduce.map.memory.mb")
    """The size of a map's container."""

    reduce_memory_mb: Setting[PositiveInt | None] = number("mapreduce.reduce.memory.mb")
    """The size of a reduce's container."""

    am_memory_mb: Setting[PositiveInt] = number("yarn.app.mapreduce.am.resource.mb", 1536)
    """The size of the ApplicationMaster's container."""

    max_map_attempts: Setting[PositiveInt] = attempts("mapreduce.map.maxattempts", 4)
    """How often a map may fail before the job does. A small job that leaves it unset may run in
    uber mode, and then reads 1 once it is submitted."""

    max_reduce_attempts: Setting[PositiveInt] = attempts("mapreduce.reduce.maxattempts", 4)
    """The same for a reduce."""

    map_speculative_execution: Setting[bool] = flag("mapreduce.map.speculative", True)
    """Whether a slow map is raced by a second attempt."""

    reduce_speculative_execution: Setting[bool] = flag("mapreduce.reduce.speculative", True)
    """Whether a slow reduce is raced by a second attempt."""

    speculative_execution: bool | None = None
    """Stands for whichever of the two settings above is unset."""

    profile_enabled: Setting[bool] = flag("mapreduce.task.profile", False)
    """Whether some task JVMs run under a profiler."""

    profile_params: Setting[str | None] = text("mapreduce.task.profile.params")
    """The profiler's JVM options, in which `%s` is its output file."""

    profile_map_range: Setting[str] = text("mapreduce.task.profile.maps", "0-2")
    """Which maps are profiled."""

    profile_reduce_range: Setting[str] = text("mapreduce.task.profile.reduces", "0-2")
    """Which reduces are profiled."""

    working_directory: Setting[Location, str | Any] = text("mapreduce.job.working.dir")
    """Where relative inputs and outputs start. By default the user's home."""

    job_setup_cleanup_needed: Setting[bool] = flag(
        "mapreduce.job.committer.setup.cleanup.needed", True
    )
    """Whether the output committer's set-up and clean-up run."""

    cancel_delegation_token_upon_job_completion: Setting[bool] = flag(
        "mapreduce.job.complete.cancel.delegation.tokens", True
    )
    """Whether YARN cancels the job's tokens when it ends."""

    tuning: Setting[bool] = flag("aioyarnmr.tuning", True)
    """Whether the settings that speed up small jobs are applied."""

    def __post_init__(self) -> None:
        self._is_initialised = True

    def __setattr__(self, name: str, value: Any) -> None:
        setting = settings_of(self).get(name)
        if setting is None:
            if not (name.startswith("_") or name in self.__dataclass_fields__):
                raise AttributeError(f"A job has no setting {name!r}.", name=name, obj=self)
        elif name == "conf":
            value = self._with_attributes(Configuration(value))
        elif value is not setting.default:
            value = _validate(setting, value)
        elif isinstance(value, Setting):
            return  # the keyword was left out
        super().__setattr__(name, value)

    def add_cache_file(self, file: Location) -> None:
        """Add to `files`."""
        self.files = (*self.files, file)

    def add_cache_archive(self, archive: Location) -> None:
        """Add to `archives`."""
        self.archives = (*self.archives, archive)

    def add_file_to_class_path(self, file: Location) -> None:
        """Add to `libjars`."""
        self.libjars = (*self.libjars, file)

    def add_archive_to_class_path(self, archive: Location) -> None:
        """Add to `classpath_archives`."""
        self.classpath_archives = (*self.classpath_archives, archive)

    def _with_attributes(self, conf: Configuration) -> Configuration:
        """Replacing `conf` must not unset the attributes in it, nor beat an earlier keyword."""
        for setting in settings_of(self).values():
            key = setting.default.key if isinstance(setting.default, Setting) else ""
            if key in self.conf and not (key in conf and hasattr(self, "_is_initialised")):
                conf[key] = self.conf.get_raw(key)
        return conf


@dataclass(frozen=True)
class Driver:
    """A jar's `main`, and how to call it: what a `JarJob` adds to a definition."""

    main_class: str | None
    args: tuple[str, ...]
    heap_mb: int


def settings_of(job: JobDefinition) -> dict[str, dataclasses.Field[Any]]:
    """The keywords of this kind of job, by name."""
    return _keywords(cast(Any, type(job)))


@functools.cache
def _keywords(owner: Any) -> dict[str, dataclasses.Field[Any]]:
    return {field.name: field for field in dataclasses.fields(owner) if field.kw_only}


@functools.cache
def _adapter(annotation: Any) -> TypeAdapter[Any]:
    return TypeAdapter(annotation, config=ConfigDict(arbitrary_types_allowed=True))


def _validate(field: dataclasses.Field[Any], value: Any) -> Any:
    name, annotation = field.name, cast(Any, field.type)
    if isinstance(field.default, Setting):
        if value is None:
            return None
        annotation = get_args(annotation)[0]
    if name in ("mapper", "combiner", "reducer"):
        return check_role(name, value)
    if name == "priority":
        return int(to_priority(value))
    if get_origin(annotation) is Sequence:
        several = isinstance(value, Iterable) and not isinstance(value, str | PurePath)
        value = tuple(value) if several else () if value is None else (value,)
    try:
        value = _adapter(annotation).validate_python(value)
    except ValidationError as error:
        # Only the offending item is shown: an environment may hold a password beside it.
        fault = error.errors()[0]
        shown = "the value" if name == "credentials" else repr(fault["input"])
        raise JobDefinitionError(f"{name}: {shown} is wrong. {fault['msg']}.") from None
    return MappingProxyType(value) if isinstance(value, dict) else value


# Pydantic's first validator searches the disk for plugins, which must not happen in the event loop.
_adapter(bool)
