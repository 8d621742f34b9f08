"""The members of zip and tar files. None is ever written out under its own name."""

import bz2
import contextlib
import dataclasses
import errno
import functools
import gzip
import lzma
import posixpath
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from my_datasets.errors import DataError, human_size
from my_datasets.example.remarks import Event
from my_datasets.example.verdicts import Outcome
from my_datasets.files import Location, read_range, size_of
from my_datasets.parallel import with_progress
from my_datasets.sources.file import File, Slices, named, unreadable
from my_datasets.sources.listing import Context

MAX_MEMBERS = 2_000_000
MAX_EXPANSION = 100  # Photos hardly compress, so this is far from any honest archive...
EXPANSION_FLOOR = 256 << 20  # ...and a small one may expand as it likes.

_ZIP64_BYTES = 76  # The zip64 end record and its locator, which come before the ordinary end record.
_MOST_TAIL_BYTES = _ZIP64_BYTES + 22 + 65_535  # With the end record and the longest comment.

_DECOMPRESSORS: dict[bytes, Callable[[Any], Any]] = {b"\x1f\x8b": gzip.open, b"BZh": bz2.open, b"\xfd7zXZ": lzma.open}
_DAMAGE = (zipfile.BadZipFile, tarfile.TarError, zlib.error, lzma.LZMAError, EOFError, OSError, UnicodeDecodeError)
_Member = tuple[File, str | None]  # With the path that it links to, if it is a link.


def is_zip(head: bytes) -> bool:
    return head.startswith((b"PK\x03\x04", b"PK\x05\x06"))


def is_tar(head: bytes) -> bool:
    return head[257:262] == b"ustar" or head.startswith(tuple(_DECOMPRESSORS))


@contextlib.contextmanager
def refusing_damage(name: str) -> Iterator[None]:
    try:
        yield
    except NotImplementedError as error:
        raise DataError(f"{name} cannot be read ({error}). Unpack it, and give the folder.") from error
    except _DAMAGE as error:
        if isinstance(error, OSError) and error.errno not in (None, errno.EINVAL):
            raise DataError(f"{name} {unreadable(error, name)}. Check its permissions.") from error
        raise DataError(f"{name} is a damaged or incomplete archive ({error}). Fetch or pack it again.") from error


def _check_limits(name: str, packed: int, unpacked: int, members: int = 0) -> None:
    if unpacked > max(MAX_EXPANSION * packed, EXPANSION_FLOOR):
        problem = f"unpacks to {human_size(unpacked)} or more, past the limit of {MAX_EXPANSION} times its size"
    elif members > MAX_MEMBERS:
        problem = f"holds more than the limit of {MAX_MEMBERS:,} files"
    else:
        return
    raise DataError(f"{name} {problem}. If you trust it, unpack it and give the folder.")


class ZipMembers:
    def __init__(self, path: Location, name: str) -> None:
        self._path, self._name = path, name

    def __reduce__(self) -> tuple[object, ...]:
        return ZipMembers, (self._path, self._name)

    @functools.cached_property
    def _zip(self) -> zipfile.ZipFile:
        return zipfile.ZipFile(self._path if isinstance(self._path, Path) else self._path.open("rb"))

    def _stated_count(self) -> int:
        """Reads the record at the end of the file. Reading millions of members would take a gigabyte."""
        size = size_of(self._path)
        tail = read_range(self._path, max(size - _MOST_TAIL_BYTES, 0), _MOST_TAIL_BYTES)
        end = tail.rfind(b"PK\x05\x06")
        if end >= _ZIP64_BYTES and tail.startswith(b"PK\x06\x06", end - _ZIP64_BYTES):
            return int.from_bytes(tail[end - _ZIP64_BYTES + 32 :][:8], "little")
        return 0  # Without the zip64 record, there are at most 65,535.

    def infos(self) -> list[zipfile.ZipInfo]:
        _check_limits(self._name, 0, 0, self._stated_count())
        with refusing_damage(self._name):
            infos = [info for info in self._zip.infolist() if not info.filename.endswith(("/", "\\"))]
        if any(info.flag_bits & 1 for info in infos):
            raise DataError(f"{self._name} is encrypted. Unpack it with its password, and give the folder.")
        _check_limits(self._name, size_of(self._path), sum(info.file_size for info in infos), len(infos))
        return infos

    def chunks(self, info: zipfile.ZipInfo) -> Iterator[bytes]:
        with refusing_damage(self._name), self._zip.open(info) as member:
            yield from iter(lambda: member.read(1 << 20), b"")

    def __call__(self, info: zipfile.ZipInfo, limit: int) -> bytes:
        with refusing_damage(self._name), self._zip.open(info) as member:
            return member.read(limit)


def list_zip(path: Location, name: str, stamp: int) -> list[File]:
    loader = ZipMembers(path, name)
    members: list[_Member] = []
    for info in loader.infos():
        member_name = info.filename
        reason = ""
        if not info.flag_bits & 0x800 and not member_name.isascii():
            try:  # macOS and Linux write UTF-8 without saying so.
                member_name = member_name.encode("cp437").decode()
            except UnicodeDecodeError:
                reason = "read as code page 437"
            except UnicodeEncodeError:
                pass  # Python has found the Unicode name in an extra field.
        file = named(_tidy(member_name.replace("\\", "/")), loader, info, info.file_size, stamp)
        if reason:
            file.remark(Event.NOT_UTF8.remark())
            file.remark(reason)
        is_link = stat.S_ISLNK(info.external_attr >> 16)
        members.append((file, _beside(file.path, loader(info, 4096).decode(errors="replace")) if is_link else None))
    return _as_files(members)


def list_tar(path: Location, name: str, stamp: int, context: Context) -> list[File]:
    plain = _decompressed(path, name, context)
    plain = context.reachable(plain)
    loader = Slices(plain)
    members: list[_Member] = []
    with refusing_damage(name), plain.open("rb") as raw, tarfile.open(None, "r:", raw, encoding="utf-8") as tar:
        while info := tar.next():
            tar.members.clear()  # type: ignore[attr-defined]
            if info.isdir():
                continue
            file = named(_tidy(info.name), loader, info.offset_data, info.size, stamp)
            target = _link_target(info)
            if target is None and (info.issparse() or not info.isfile()):
                file.set_aside(Outcome.SKIPPED if info.issparse() else Outcome.IGNORED, "not a regular file")
            members.append((file, named(target).path if target else None))
            _check_limits(name, 0, 0, len(members))
        # tarfile takes a damaged header for the end of the archive, and says nothing.
        if loader(tar.offset, 512) != bytes(512):
            raise tarfile.ReadError(f"no header or end mark at byte {tar.offset}")
    return _as_files(members)


def _link_target(info: tarfile.TarInfo) -> str | None:
    if info.issym():
        return _beside(info.name, info.linkname)
    return _tidy(info.linkname) if info.islnk() else None


def _decompressed(path: Location, name: str, context: Context) -> Location:
    """One pass over a compressed tar gives a plain one, whose members all cores can read in any order."""
    head = read_range(path, 0, 8)
    opener = next((opener for magic, opener in _DECOMPRESSORS.items() if head.startswith(magic)), None)
    if opener is None:
        return path

    def chunks() -> Iterator[bytes]:
        with refusing_damage(name), path.open("rb") as raw, opener(raw) as packed:
            yield from iter(lambda: packed.read(1 << 20), b"")

    plain = context.scratch()
    packed_size = size_of(path)
    with plain.open("wb") as file:
        for chunk in with_progress(chunks(), "decompress", None, "MB"):
            file.write(chunk)
            _check_limits(name, packed_size, file.tell())
    return plain


def _tidy(path: str) -> str:
    return posixpath.normpath(path).lstrip("/")


def _beside(link: str, target: str) -> str:
    return _tidy(posixpath.join(posixpath.dirname(link), target))


def _as_files(members: list[_Member]) -> list[File]:
    """Returns what unpacking would leave: the last member of each name, with links followed."""
    last = {file.path: (file, target) for file, target in members}
    found = []
    for file, target in members:
        if last[file.path][0] is not file:
            file.set_aside(Outcome.IGNORED, "replaced by a later member of the same name")
        elif file.path.startswith("../"):
            file.set_aside(Outcome.SKIPPED, "its path leads out of the archive")
        elif target is not None:
            linked = file
            for _ in range(8):
                if target in last:
                    linked, target = last[target]
            if target is None:
                file = dataclasses.replace(file, locator=linked.locator, size=linked.size)
            else:
                file.set_aside(Outcome.SKIPPED, "a link to no file in the archive")
        found.append(file)
    return found
