"""The files that may hold labels, as the reader of a format is given them."""

import functools
import json
import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

from my_datasets.conventions.endings import spread
from my_datasets.conventions.names import is_role_folder, speaks_of_labels
from my_datasets.conventions.splits import Split, is_split_folder, split_in, split_name
from my_datasets.errors import DataError, human_size
from my_datasets.files import REQUESTS_AT_ONCE, Json, decode_text
from my_datasets.labels.name_index import NameIndex
from my_datasets.options import Options
from my_datasets.parallel import ordered_map, with_progress
from my_datasets.photos.limits import BadPhoto
from my_datasets.sources import bucket
from my_datasets.sources.file import File, is_clutter
from my_datasets.sources.listing import Listing, Log

T = TypeVar("T")

MAX_FILE_BYTES = 2 << 30  # COCO's own largest file has 470 MB.
_HEAD_BYTES = 4096
_MOST_LOOKED_AT_ALONE = 24
_LOOKED_AT_IN_A_GROUP = 12
_KINDS_OF_TEXT = ("json", "jsonl", "xml", "yaml", "txt", "csv", "caption", "cap", "tags", "cls")
_KINDS = {"yml": "yaml", "tsv": "csv", "xlsx": "csv", "names": "txt", "labels": "txt"}


class LabelFile(NamedTuple):
    file: File
    root: str  # The folder or the archive that its path is below.
    kind: str  # This is json, xml, yaml, txt, csv or another suffix.

    @property
    def path(self) -> str:
        return self.file.path

    @property
    def name(self) -> str:
        return posixpath.basename(self.path)

    @property
    def location(self) -> str:
        return f"{self.root}/{self.path}"

    @property
    def folder(self) -> str:
        return posixpath.dirname(self.location)

    @property
    def own_name(self) -> str:
        """This is the name of its picture, if it is named as one."""
        return posixpath.splitext(self.location)[0]

    def data(self, limit: int | None = None) -> bytes:
        if limit is None and self.file.size > MAX_FILE_BYTES:
            raise DataError(
                f"{self.location} has {human_size(self.file.size)}, past the limit of {MAX_FILE_BYTES >> 30} GiB for "
                "one file of labels. Split it into several, and give their folder."
            )
        try:
            return bytes(self.file.read(limit)) if self.file.size else b""
        except BadPhoto as error:
            raise DataError(f"{self.location} {error}. Check its permissions.") from error

    def text(self) -> str:
        return decode_text(self.data(), self.location)[0]

    def head(self) -> str:
        """Returns only the ASCII of its start, which is enough to tell a format in any encoding."""
        if self.file.head is None:
            self.file.head = self.data(_HEAD_BYTES).decode("ascii", "ignore").replace("\0", "").lstrip()
        return self.file.head

    def lines(self) -> list[str]:
        return [line.strip() for line in self.text().splitlines() if line.strip()]

    def as_json(self, object_hook: Callable[[Json], object] | None = None) -> object:
        text = self.text()
        try:
            return json.loads(text, object_hook=object_hook)
        except (ValueError, RecursionError) as error:
            raise DataError(f"{self.location} is not valid JSON: {error}. Mend it, or export it again.") from error


def as_label_files(found: Iterable[File], root: str) -> list[LabelFile]:
    usable = (file for file in found if file.loader and not is_clutter(file.path))
    return [LabelFile(file, root, _KINDS.get(file.suffix, file.suffix)) for file in usable]


class FileGroup(NamedTuple):
    files: list[LabelFile]
    sample: list[LabelFile]  # The few that are looked at. None of them is empty.
    are_sidecars: bool  # They are named as photos.


def _role_of(folder: str) -> str:
    """Returns the innermost name that may say what the folder holds, as in labels/train and captions/train."""
    roles = (name for name in reversed(folder.split("/")) if is_role_folder(name) or speaks_of_labels(f"{name}."))
    return next((name.lower() for name in roles if not split_name(name)), "")


def index_of(pictures: Iterable[File], listings: Sequence[Listing], ending: str = "") -> NameIndex:
    """Indexes pictures of these sources, with `ending` taken off each stem."""
    roots = {"": listings[0].root, "a": listings[0].root, "b": listings[-1].root}
    return NameIndex((f"{roots[file.source]}/{file.path}" for file in pictures), sorted({*roots.values()}), ending)


@dataclass
class Inventory:
    """This is what the opened sources hold. Each part is worked out once, when it is first asked for."""

    listings: Sequence[Listing]

    @functools.cached_property
    def pictures(self) -> list[File]:
        return [file for listing in self.listings for file in (*listing.pictures, *listing.unfit)]

    @functools.cached_property
    def own_files(self) -> list[LabelFile]:
        """These are the files of the sources that are no pictures."""
        return [file for listing in self.listings for file in as_label_files(listing.others, listing.root)]

    @functools.cached_property
    def folder_names(self) -> set[str]:
        return {name for folder in {file.folder for file in self.pictures} for name in folder.split("/")}

    @functools.cached_property
    def groups(self) -> dict[str, list[File]]:
        """The photos of each folder's name, and of each start of a name before a separator, in lower case."""
        groups = defaultdict(list)
        for file in self.pictures:
            folder, _, name = file.path.casefold().rpartition("/")
            stem = name.rpartition(".")[0]
            starts = (stem[: separator.start()] for separator in re.finditer(r"[_\-. ]", stem))
            for key in {*folder.split("/"), *starts} - {""}:
                groups[key].append(file)
        return dict(groups)

    @functools.cached_property
    def trained_on_count(self) -> int:
        """This is how many photos should have labels. Those of a test often have none."""
        folders = Counter(file.folder for file in self.pictures)
        return sum(count for folder, count in folders.items() if split_in(folder) is not Split.TEST)

    @functools.cached_property
    def index(self) -> NameIndex:
        return index_of(self.pictures, self.listings)


@dataclass
class LabelFiles:
    """These are the files that an option leads to, with the photos that they may be about."""

    inventory: Inventory
    options: Options
    log: Log
    name: str = ""  # The path that an option gave.
    files: Sequence[LabelFile] = ()  # What that path leads to.
    nearby: Sequence[LabelFile] = ()  # Lists of classes and of splits may be among these too.

    @property
    def listings(self) -> Sequence[Listing]:
        return self.inventory.listings

    @property
    def pictures(self) -> list[File]:
        return self.inventory.pictures

    @property
    def index(self) -> NameIndex:
        return self.inventory.index

    @functools.cached_property
    def groups(self) -> list[FileGroup]:
        """Groups the files of text that are likely to be alike: by their suffix, their role and their names."""
        grouped = defaultdict(list)
        role_of = functools.cache(_role_of)
        for file in self.of_kind(*_KINDS_OF_TEXT):
            is_shared = file.kind in ("csv", "yaml") or is_split_folder(file.name.partition(".")[0])  # As test.txt is.
            is_sidecar = not is_shared and self.index.knows(file.own_name)
            grouped[file.file.suffix, role_of(file.file.folder), is_sidecar].append(file)
        groups = []
        for (_, _, is_sidecar), files in sorted(grouped.items()):
            files.sort(key=lambda file: file.path)
            filled = [file for file in files if file.file.size]
            if is_sidecar or len(files) > _MOST_LOOKED_AT_ALONE:
                groups.append(FileGroup(files, spread(filled, _LOOKED_AT_IN_A_GROUP), is_sidecar))
            else:
                groups += [FileGroup([file], [file], is_sidecar) for file in filled]
        return groups

    def claimed_by(self, claims: Callable[[LabelFile], bool]) -> list[LabelFile]:
        """Returns the files of each group in which any that is looked at is claimed."""
        return [file for group in self.groups if any(map(claims, group.sample)) for file in group.files]

    def of_kind(self, *kinds: str) -> list[LabelFile]:
        return [file for file in self.files if file.kind in kinds]

    def around(self, *kinds: str) -> list[LabelFile]:
        """Returns its own and the nearby files of these kinds, each once, and those of outer folders first."""
        found = {file.location: file for file in (*self.files, *self.nearby) if file.kind in kinds}
        return sorted(found.values(), key=lambda file: (file.location != self.name, file.location.count("/")))


def read_each(function: Callable[[LabelFile], T | None], files: Sequence[LabelFile]) -> list[T]:
    """Reads many small files, and several at a time in a bucket. Those that give None are passed over."""
    if files and bucket.holds(files[0].file):
        found = ordered_map(function, files, lambda one: one.file.size, REQUESTS_AT_ONCE, 1)
    else:
        found = map(function, files)
    return [one for one in with_progress(found, "labels", len(files), "files") if one is not None]
