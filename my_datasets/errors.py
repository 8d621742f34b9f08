"""An error tells the user the file, the cause and the fix."""

import difflib
import sys
import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple


class DataError(ValueError):
    """A file or dataset is missing, damaged or ambiguous. The command exits with 1."""


class Way(NamedTuple):
    """This is one reading of a source, with the arguments of a build that choose it."""

    meaning: str
    arguments: Mapping[str, object]
    is_candidate: bool = False  # It is taken unasked, if it is the only candidate that passes the audit.
    is_final: bool = False  # Whoever chooses it has answered the audit.
    drops_labels: bool = False  # It leaves out files that hold labels.


class Undecided(DataError):
    """The build cannot go on until the user chooses. Whoever knows the whole command prints one for each way."""

    def __init__(self, problem: str, *ways: Way) -> None:
        super().__init__(problem)
        self.ways = ways


class StorageError(DataError):
    """A disk or a bucket failed. No photo is to blame."""


class Refused(StorageError):
    """A bucket was reached, and will not do this with one object."""

    cause = "access is denied"


class Archived(Refused):
    cause = "it is archived"


class UsageError(ValueError):
    """An argument is wrong. The command exits with 2."""


class MissingClient(UsageError):
    """The package for a kind of bucket is not installed."""


class DatasetWarning(UserWarning):
    """The call went through, but perhaps not on the data that the user has in mind."""


def warn(message: str) -> None:
    # With no registry of past warnings, a notebook is told at every load and not only the first.
    warnings.warn_explicit(message, DatasetWarning, "my_datasets", 0, module="my_datasets")


def say(message: str) -> None:
    """Progress goes to stderr, since stdout belongs to results."""
    print(message, file=sys.stderr, flush=True)


def suggest(word: str, known: Iterable[str]) -> str:
    """Returns a sentence that offers the closest known word, or else all of them."""
    choices = sorted(known)
    if close := difflib.get_close_matches(word.lower(), choices, n=1):
        return f"Did you mean '{close[0]}'?"
    return f"Choose from: {', '.join(choices)}."


def first_few(names: Iterable[str], most: int = 5) -> str:
    listed = list(names)
    more = f" and {len(listed) - most:,} more" if len(listed) > most else ""
    return ", ".join(listed[:most]) + more


def printable(text: str) -> str:
    """A file's name must not be able to move a terminal's cursor."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


def counted(what: str, names: Sequence[str], advice: str = "") -> str:
    """Returns a sentence for the summary, with how many there are and the first few."""
    return f"{what} ({len(names):,}): {first_few(names)}. {advice}".rstrip()


def human_size(size: float) -> str:
    for unit, scale in (("GB", 1e9), ("MB", 1e6), ("KB", 1e3)):
        if size >= scale:
            return f"{size / scale:.1f} {unit}"
    return f"{size:.0f} bytes"


_OF_CREDENTIALS = (
    "InvalidAccessKeyId",
    "SignatureDoesNotMatch",
    "ExpiredToken",
    "InvalidToken",
    "TokenRefreshRequired",
)


def s3_code(error: BaseException) -> str:
    """s3fs raises a built-in error from that of botocore, which has S3's own code."""
    response = getattr(error.__cause__, "response", None)
    return str(response.get("Error", {}).get("Code", "")) if isinstance(response, dict) else ""


def storage_error(url: str, error: Exception) -> StorageError:
    code = s3_code(error)
    said = f"{type(error).__name__}: {error}"
    if code == "InvalidObjectState":
        return Archived(
            f"{url} is archived, and cannot be read until it is restored. Restore it, or leave it out with --exclude."
        )
    if code in _OF_CREDENTIALS or "Credentials" in type(error).__name__ or getattr(error, "code", None) == 401:
        return StorageError(f"{url} cannot be reached without valid credentials ({said}). Set or renew them.")
    if isinstance(error, PermissionError) or str(error).startswith("Forbidden"):  # The second is gcsfs's.
        return Refused(
            f"{url} cannot be reached: access is denied ({said}). Ask for permission, or use another account."
        )
    return StorageError(f"{url} cannot be reached ({said}). Check the connection, and try again.")
