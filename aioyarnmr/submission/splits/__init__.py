"""Input splits, as Hadoop's own input formats would compute and write them."""

from aioyarnmr.models.files import FileRange, Split
from aioyarnmr.submission.splits.compute import compute_splits
from aioyarnmr.submission.splits.encoding import encode_splits
from aioyarnmr.submission.splits.formats import check_input_format, input_format_name
from aioyarnmr.submission.splits.inputs import list_inputs

__all__ = [
    "FileRange",
    "Split",
    "check_input_format",
    "compute_splits",
    "encode_splits",
    "input_format_name",
    "list_inputs",
]
