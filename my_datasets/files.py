"""This is the one layer over files.

A local one is a `Path`, and one in a bucket is a `Remote`, which has the same methods.
"""

import contextlib
import errno
import functools
import hashlib
import io
import itertools
import json
import os
import posixpath
import re
import shutil
import sys
import tempfile
import urllib.parse
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, NamedTuple

from my_datasets.errors import DataError, MissingClient, StorageError, UsageError, s3_code, storage_error

PathLike = str | os.PathLike[str]
Json = dict[str, Any]  # An object, as the json module gives it.

MOST_NESTING = 64
REQUESTS_AT_ONCE = 16
_EXTRAS = {"s3": "s3", "s3a": "s3", "gs": "gcs", "gcs": "gcs"}
_VERSION_KEYS = ("ETag", "etag", "generation", "LastModified", "updated", "mtime", "created")
_ANY_HOME = re.compile(
    r"^(?:file:)?(?:(?i:/*[a-z]:|/mnt/[a-z])[/\\]+(?i:users)|/+Users|/+home)[/\\]+([^/\\\n]+)(?=[/\\])"
)


class Listed(NamedTuple):
    """This is an object, as the listing of its bucket gives it."""

    path: str  # Below the folder that was listed.
    size: int
    stamp: int  # Changes when the content does.


@functools.cache
def _file_system(protocol: str, process: int) -> Any:
    """Returns the client of this process, since a client does not survive a fork."""
    import fsspec

    try:
        return fsspec.filesystem(protocol, use_listings_cache=False, skip_instance_cache=True)
    except ImportError as error:
        extra = _EXTRAS.get(protocol)
        fix = f"Install the `{extra}` extra, as in pip install '.[{extra}]'." if extra else str(error)
        raise MissingClient(f"{protocol}:// paths need a package that is not installed. {fix}") from error
    except ValueError as error:
        raise UsageError(f"{protocol}:// is no known kind of storage. Use a local path, s3:// or gs://.") from error


@dataclass(frozen=True, order=True)
class Remote:
    """This is an object in a bucket, or the prefix of some. An object appears whole or not at all."""

    url: str

    def __str__(self) -> str:
        return self.url

    def __truediv__(self, name: str) -> "Remote":
        return Remote(f"{self.url}/{name}")

    @property
    def name(self) -> str:
        return posixpath.basename(self.url)

    @property
    def parent(self) -> "Remote":
        return Remote(self.url.rpartition("/")[0])

    def with_name(self, name: str) -> "Remote":
        return self.parent / name

    @contextlib.contextmanager
    def _client(self) -> Iterator[Any]:
        """The clients retry passing errors themselves, so whatever reaches us is final."""
        try:
            yield _file_system(self.url.partition("://")[0], os.getpid())
        except (FileNotFoundError, UsageError, StorageError, MemoryError):
            raise
        except Exception as error:  # Each client fails with exceptions of its own.
            raise storage_error(self.url, error) from error

    def _info(self) -> Json:
        try:
            with self._client() as client:
                return dict(client.info(self.url))
        except FileNotFoundError:
            return {}

    def exists(self) -> bool:
        return bool(self._info())

    def _type(self) -> str:
        """Some tools mark a folder with an object of its name."""
        found = str(self._info().get("type", ""))
        return "directory" if found == "file" and self.walk() else found

    def is_dir(self) -> bool:
        return self._type() == "directory"

    def is_file(self) -> bool:
        return self._type() == "file"

    def status(self) -> Listed:
        with self._client() as client:
            return _listed(self.name, client.info(self.url))

    def iterdir(self) -> list["Remote"]:
        with self._client() as client:
            own = client._strip_protocol(self.url)
            names = [name.rstrip("/") for name in client.ls(self.url, detail=False)]
        return [self / posixpath.basename(name) for name in dict.fromkeys(names) if name != own]

    def walk(self) -> list[Listed]:
        """Returns every object below this prefix, in order, with one request for each thousand.

        Folder markers are left out.
        """
        with contextlib.suppress(FileNotFoundError), self._client() as client:
            prefix = client._strip_protocol(self.url).rstrip("/") + "/"
            found = sorted(
                _listed(name.removeprefix(prefix), info)
                for name, info in client.find(self.url, detail=True).items()
                if name.startswith(prefix) and not name.endswith("/") and info["type"] == "file"
            )
            folders = {folder for one in {posixpath.dirname(one.path) for one in found} for folder in with_parents(one)}
            return [one for one in found if one.size or one.path not in folders]
        return []

    def read_bytes(self) -> bytes:
        with self._client() as client:
            return bytes(client.cat_file(self.url))

    def read_range(self, offset: int, size: int) -> bytes:
        with self._client() as client:
            try:
                return bytes(client.cat_file(self.url, start=offset, end=offset + size)) if size else b""
            except Exception as error:
                # These are the answers of S3 and of Google's storage to a read from the end, as of an empty object.
                if s3_code(error) != "InvalidRange" and getattr(error, "code", None) != 416:
                    raise
                return b""

    def write_bytes(self, data: bytes) -> None:
        with self._client() as client:
            client.pipe_file(self.url, data)

    def upload(self, path: Path) -> None:
        with self._client() as client:
            client.put_file(os.fspath(path), self.url)

    def open(self, mode: str = "rb") -> IO[bytes]:
        """Opens the object for reading. `writing` writes."""
        return io.BufferedReader(_Ranges(self), 1 << 18)

    def unlink(self, missing_ok: bool = True) -> None:
        with contextlib.suppress(FileNotFoundError), self._client() as client:
            client.rm_file(self.url)

    def mkdir(self, parents: bool = True, exist_ok: bool = True) -> None:
        """A bucket has no folders to make."""


Location = Path | Remote


def _listed(path: str, info: Json) -> Listed:
    version = next((str(info[key]) for key in _VERSION_KEYS if info.get(key)), "")
    return Listed(path, int(info["size"]), int(hashlib.sha256(version.encode()).hexdigest()[:15], 16))


class _Ranges(io.RawIOBase):
    def __init__(self, remote: Remote) -> None:
        self._remote = remote
        self._size = remote.status().size
        self._position = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = 0) -> int:
        self._position = max(offset + (0, self._position, self._size)[whence], 0)
        return self._position

    def readall(self) -> bytes:
        return self._take(self._size)

    def readinto(self, buffer: Any) -> int:
        data = self._take(len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def _take(self, most: int) -> bytes:
        data = self._remote.read_range(self._position, max(min(most, self._size - self._position), 0))
        self._position += len(data)
        return data


def with_parents(path: str) -> list[str]:
    parts = path.split("/")
    return ["/".join(parts[:depth]) for depth in range(len(parts), 0, -1)]


def is_url(location: object) -> bool:
    return isinstance(location, str) and location.lower().startswith(("http://", "https://"))


def is_remote(location: PathLike | Remote) -> bool:
    return "://" in str(location) and not str(location).startswith("file://")


def as_path(location: PathLike | Remote) -> Location:
    """Returns an absolute location."""
    if is_remote(location):
        return Remote(str(location).rstrip("/"))
    text = os.fspath(location) if isinstance(location, os.PathLike) else str(location)
    if text.startswith("file://"):
        text = urllib.parse.unquote(text.removeprefix("file://").removeprefix("localhost"))
    return Path(os.path.abspath(os.path.expanduser(text)))


def size_of(file: Location) -> int:
    return file.status().size if isinstance(file, Remote) else file.stat().st_size


def sizes_of(folder: Location, names: Collection[str]) -> dict[str, int]:
    """Returns the sizes of those of the named files that are there."""
    if isinstance(folder, Remote):
        return {one.path: one.size for one in folder.walk()}
    return {name: (folder / name).stat().st_size for name in names if (folder / name).is_file()}


def random_name() -> str:
    return os.urandom(16).hex()


def read_range(file: Location, offset: int, size: int) -> bytes:
    if isinstance(file, Remote):
        return file.read_range(offset, size)
    with file.open("rb", buffering=0) as opened:
        opened.seek(offset)
        return opened.read(size)


def sync(path: Path) -> None:
    """Waits until a file, or a folder's list of names, is on the disk."""
    if os.name == "nt" and path.is_dir():
        return
    descriptor = os.open(path, os.O_RDWR if os.name == "nt" else os.O_RDONLY)
    try:
        os.fsync(descriptor)
        if sys.platform == "darwin":  # There, fsync stops at the drive's own cache.
            import fcntl

            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
    except OSError as error:
        if error.errno not in (errno.EINVAL, errno.ENOTSUP, errno.ENOTTY):  # Some drives cannot sync.
            raise
    finally:
        os.close(descriptor)


def start_write_back(descriptor: int, start: int, size: int) -> None:
    """Has the system begin to write a part of a file to the disk, so that a later `sync` has little to wait for."""
    if hasattr(os, "posix_fadvise"):  # It drops no page from the cache that is still to be written.
        with contextlib.suppress(OSError):
            os.posix_fadvise(descriptor, start, size, os.POSIX_FADV_DONTNEED)


@contextlib.contextmanager
def writing(file: Location, is_durable: bool = False) -> Iterator[Path]:
    """Yields a local path to write to. It becomes `file` in one step, once it is whole.

    A durable one also outlasts a power cut.
    """
    beside = None if isinstance(file, Remote) else file.parent
    with tempfile.TemporaryDirectory(prefix=".writing-", dir=beside) as folder:
        yield (draft := Path(folder, file.name))
        if isinstance(file, Remote):
            file.upload(draft)
        elif is_durable:
            sync(draft)
            draft.replace(file)
            sync(file.parent)
        else:
            draft.replace(file)


def copy(source: Location, target: Location) -> None:
    if isinstance(source, Path) and isinstance(target, Remote):
        target.upload(source)
        return
    with source.open("rb") as original, writing(target) as draft, draft.open("wb") as file:
        shutil.copyfileobj(original, file, 16 << 20)


def remove_tree(folder: Location) -> None:
    if isinstance(folder, Remote):
        for one in folder.walk():
            (folder / one.path).unlink()
    else:
        shutil.rmtree(folder, ignore_errors=True)


def decode_text(data: bytes, name: str, declared: str = "") -> tuple[str, str]:
    """Returns the text of a file that a person saved, and its encoding."""
    from bs4.dammit import UnicodeDammit

    if not data:  # The library would log that it could not decode it.
        return "", "utf-8"
    # A fixed order, since guessing by the look of the text takes some short UTF-8 tables for Windows-1252.
    encodings = filter(None, [declared, json.detect_encoding(data), "windows-1252"])
    decoded = UnicodeDammit(data, user_encodings=list(encodings))
    if decoded.unicode_markup is None or decoded.contains_replacement_characters:
        raise DataError(f"{name} is in an unknown text encoding. Save it as UTF-8.")
    return decoded.unicode_markup.removesuffix("\x1a"), decoded.original_encoding or "utf-8"


def bundled(relative: str) -> Path:
    """Returns a file that lies inside the package in a wheel, and beside it in a checkout."""
    package = Path(__file__).parent
    in_wheel = package / "bundled"
    return (in_wheel if in_wheel.is_dir() else package.parent) / relative


@functools.lru_cache(maxsize=4)
def _home_pattern(home: str) -> re.Pattern[str]:
    """On Windows a path has either slash, and any letter case."""
    spellings = {path.rstrip("/\\") for path in (home, os.path.realpath(home))} - {"", "~"}
    homes = [r"[/\\]+".join(map(re.escape, re.split(r"[/\\]", spelling))) for spelling in spellings]
    flags = re.IGNORECASE if "\\" in home else re.NOFLAG
    return re.compile(rf"(?<![\w/.~-])({'|'.join(homes) or '(?!)'})(?![\w-]|\.\w)", flags)


def without_home(text: str) -> str:
    """Writes the paths below the home folder with ~, since its name is often its owner's."""
    return _home_pattern(os.path.expanduser("~")).sub("~", text) if "/" in text or "\\" in text else text


def without_any_home(value: object) -> Any:
    """Hides whoever's home a path begins with, also in lists. Records often come from another machine."""
    return with_texts(value, lambda text: _ANY_HOME.sub(_code_of_a_home, without_home(text)))


def _code_of_a_home(home: re.Match[str]) -> str:
    """A bare ~ would make namesakes of the files of two people."""
    return "~" + hashlib.sha256(home[1].encode(errors="replace")).hexdigest()[:4]


def with_texts(value: object, changed: Callable[[str], str]) -> Any:
    """Returns a JSON value with each of its texts changed."""
    if isinstance(value, dict):
        return {key: with_texts(one, changed) for key, one in value.items()}
    if isinstance(value, list | tuple):
        return [with_texts(one, changed) for one in value]
    return changed(value) if isinstance(value, str) else value


def require_shallow(text: str, where: str) -> None:
    """Refuses lists and objects that lie so deep within each other that parsing them would overflow the stack."""
    if text.count("[") + text.count("{") + text.count("(") <= MOST_NESTING:
        return
    brackets = re.findall(r"[][{}()]", re.sub(r'"(?:[^"\\]|\\.)*"', "", text))
    if max(itertools.accumulate(1 if one in "[{(" else -1 for one in brackets), default=0) > MOST_NESTING:
        raise DataError(
            f"{where} has lists or objects nested over {MOST_NESTING} deep, which is the limit. Flatten them."
        )
