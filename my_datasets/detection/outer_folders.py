"""The outermost folders that divide a source's pictures, which may be its classes, its splits or a project's parts."""

import itertools
import posixpath
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from my_datasets.conventions.names import holds_photos
from my_datasets.conventions.splits import Split, is_split_folder, split_at_the_start, split_in
from my_datasets.errors import Way
from my_datasets.sources.file import File

_LEAST_SHARE_OF_TRAIN = 0.6


class OuterFolder(NamedTuple):
    path: str
    counts: Counter[str]  # Of the pictures in each of its own folders.

    @property
    def name(self) -> str:
        return posixpath.basename(self.path)

    @property
    def named_split(self) -> Split | None:
        return split_in(self.name, trusts_weak_words=True) or split_at_the_start(self.name)

    @property
    def size(self) -> int:
        return self.counts.total()

    @property
    def has_folders(self) -> bool:
        return len(self.counts.keys() - {""}) > 1

    @property
    def has_splits(self) -> bool:
        return any(map(split_in, self.counts))

    @property
    def has_only_photo_folders(self) -> bool:
        return all(holds_photos(posixpath.basename(folder)) for folder in self.counts)


def outer_folders(pictures: Sequence[File]) -> list[OuterFolder]:
    """Returns those below any that wrap everything, the largest first."""
    counts = Counter(file.folder for file in pictures)
    shared = posixpath.commonpath(counts.keys() - {""} or [""])
    inner: dict[str, Counter[str]] = defaultdict(Counter)
    for folder, count in counts.items():
        top, _, below = folder.removeprefix(shared).strip("/").partition("/")
        if top:
            inner[posixpath.join(shared, top)][below] += count
    return sorted(itertools.starmap(OuterFolder, inner.items()), key=lambda one: (-one.size, one.path))


def as_splits(folders: Sequence[OuterFolder]) -> list[Way]:
    """Offers two or three folders as splits. Those whose names do not tell take the free ones, the largest first."""
    named = [folder.named_split for folder in folders if folder.named_split]
    free = [split for split in (Split.TRAIN, Split.TEST, Split.VALIDATION) if split not in named]
    if len(folders) < 2 or len(folders) - len(named) > len(free):
        return []
    if not named and folders[0].size < _LEAST_SHARE_OF_TRAIN * sum(folder.size for folder in folders):
        return []
    splits = {one.path: one.named_split or free.pop(0) for one in folders if not is_split_folder(one.name)}
    meaning = "For " + " and ".join(f"{path}/ as {split}" for path, split in splits.items())
    return [Way(meaning, {"types": [f"{path}={split}" for path, split in splits.items()]})]
