"""The words of file errors, the same for every file system."""

from collections.abc import Iterator
from contextlib import contextmanager

from aioyarnmr.errors import (
    FileSystemError,
    InvalidPathError,
    PathExistsError,
    PathIsDirectoryError,
    PathNotDirectoryError,
    PathNotFoundError,
    PathPermissionError,
)

_MESSAGES = {
    PathNotFoundError: "{path} does not exist{detail}. Check the path.",
    PathExistsError: "{path} already exists{detail}. Choose another name, or remove it first.",
    PathPermissionError: "Access to {path} is denied{detail}. Check its permissions and the user.",
    PathIsDirectoryError: "{path} is a folder{detail}. Give the full path of a file.",
    PathNotDirectoryError: "{path} cannot be used: a file is where a folder must be{detail}.",
    InvalidPathError: "{path!r} is not a valid path{detail}.",
    FileSystemError: "The operation on {path} failed{detail}.",
}


def path_error(kind: type[FileSystemError], path: str, detail: str = "") -> FileSystemError:
    """An error of `kind` that names `path`, with the cause in the file system's own words."""
    detail = detail.strip().rstrip(".")
    return kind(_MESSAGES[kind].format(path=path, detail=detail and f" ({detail})"))


def not_empty(path: str) -> FileSystemError:
    """The refusal to delete a folder that holds something."""
    return FileSystemError(f"{path} is not empty. Pass recursive=True to delete all that it holds.")


def changed(path: str) -> FileSystemError:
    """The refusal to join parts of two versions of a file."""
    return FileSystemError(f"{path} changed while it was being read. Read it again.")


def taken(path: str) -> FileSystemError:
    """The refusal to write over something."""
    return PathExistsError(f"{path} already exists. Choose another name, or pass overwrite=True.")


@contextmanager
def spoken_of_as(temporary: str, path: str) -> Iterator[None]:
    """Have errors name the path that the user knows, in place of a temporary one."""
    try:
        yield
    except FileSystemError as error:
        error.args = (str(error).replace(temporary, path),)
        raise
