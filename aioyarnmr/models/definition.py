"""Everything that can be said of a job before it is submitted."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import Annotated

from pydantic import (
    AfterValidator,
    InstanceOf,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    StringConstraints,
)

from aioyarnmr.models.credentials import Credentials
from aioyarnmr.models.python_settings import PythonSettings
from aioyarnmr.models.roles import JavaClass, Role
from aioyarnmr.models.setting import Setting, flag, number, rank, text, words
from aioyarnmr.models.validation import Conf, Validated

Filled = Annotated[str, StringConstraints(min_length=1)]
Location = Filled | InstanceOf[PurePath]
ClassName = str | JavaClass
# YARN takes tags of printable ASCII, and joins them with commas.
Tag = Annotated[str, StringConstraints(pattern=r"^[ -+\--~]+$")]
Variable = Annotated[str, StringConstraints(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")]
OwnCredentials = Annotated[InstanceOf[Credentials], AfterValidator(Credentials.copy)]


@dataclass(kw_only=True, eq=False, repr=False)
class JobDefinition(Validated, PythonSettings):
    """The settings of a job. Each is a keyword of `Job`, and an attribute until it is submitted.

    A setting that names a Hadoop key lives in `conf`. Left unset, the cluster's value applies.
    """

    conf: Conf = Conf()
    """Any other Hadoop settings. Once submitted, the whole configuration that the job runs with."""

    name: Setting[str] = text("mapreduce.job.name", "")
    """The name shown in YARN."""

    inputs: Sequence[Location] = ()
    """Files, folders and globs to read."""

    output: Setting[Location | None] = text("mapreduce.output.fileoutputformat.outputdir")
    """The folder to write, which must not exist."""

    overwrite: bool = False
    """Replace an existing output. It is kept until the job succeeds, and put back if it fails."""

    mapper: Role | None = None
    """A Python callable, a `Command` or a `JavaClass`. Left out, records pass through."""

    combiner: Role | None = None
    """Folds a map's output before it is sent. It may run any number of times, or never."""

    reducer: Role | None = None
    """Is given each key with its values."""

    num_reduce_tasks: Setting[NonNegativeInt] = number("mapreduce.job.reduces", 1)
    """0 makes a job map-only, which a Python job with nothing but a mapper is by default."""

    idempotency_key: Filled | None = None
    """Submits with the same key give one application, to which all attach."""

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

    output_key_class: Setting[ClassName | None] = text("mapreduce.job.output.key.class")
    """The classes of `org.apache.hadoop.io` go by their short names, such as `Text`."""

    output_value_class: Setting[ClassName | None] = text("mapreduce.job.output.value.class")
    """The class of the output's values."""

    map_output_key_class: Setting[ClassName | None] = text("mapreduce.map.output.key.class")
    """The class of the mapper's keys, if it is not the output's."""

    map_output_value_class: Setting[ClassName | None] = text("mapreduce.map.output.value.class")
    """The class of the mapper's values, if it is not the output's."""

    sort_comparator_class: Setting[ClassName | None] = text(
        "mapreduce.job.output.key.comparator.class"
    )
    """Orders the keys that reach a reducer."""

    grouping_comparator_class: Setting[ClassName | None] = text(
        "mapreduce.job.output.group.comparator.class"
    )
    """Decides which keys share one call of the reducer."""

    combiner_key_grouping_comparator_class: Setting[ClassName | None] = text(
        "mapreduce.job.combiner.group.comparator.class"
    )
    """Decides which keys share one call of the combiner."""

    queue: Setting[Filled] = text("mapreduce.job.queuename", "default")
    """The YARN queue."""

    priority: Setting[int | str | None] = rank("mapreduce.job.priority")
    """A `JobPriority`, its name, or any integer."""

    tags: Setting[Sequence[Tag]] = words("mapreduce.job.tags")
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

    max_map_attempts: Setting[PositiveInt] = number("mapreduce.map.maxattempts", 4)
    """How often a map may fail before the job does."""

    max_reduce_attempts: Setting[PositiveInt] = number("mapreduce.reduce.maxattempts", 4)
    """How often a reduce may fail before the job does."""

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

    working_directory: Setting[Location | None] = text("mapreduce.job.working.dir")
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
