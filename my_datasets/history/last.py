"""What a trained model relies on stays: the splits that we made, and the number of each class."""

import bisect
import functools
import posixpath
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from my_datasets.conventions.splits import Split
from my_datasets.history.entries import Entry
from my_datasets.history.snapshot import Snapshot
from my_datasets.options import Options
from my_datasets.photos.formats import has_video_suffix

_OF_TWO_LEVELS = ("background", "object")


def fractions_of(options: Options) -> dict[Split, float]:
    given = {Split.TEST: options.test_fraction, Split.VALIDATION: options.validation_fraction}
    return {split: fraction for split, fraction in given.items() if fraction}


def moment_of(name: str) -> tuple[str | None, float]:
    """Returns the video and the time that the name of a frame holds. A photo has no video."""
    video = posixpath.dirname(name)
    return (video, time_of(name) or 0.0) if has_video_suffix(video) else (None, 0.0)


def time_of(frame_name: str) -> float | None:
    time = posixpath.basename(frame_name).removesuffix(".jpg")
    return float(time) if time.replace(".", "", 1).isdecimal() and "." in time else None


@dataclass(frozen=True)
class History:
    """The last build or the lock, as the next build sees it."""

    last: Snapshot
    has_same_source: bool  # Otherwise only the content shows that an example was there.
    is_forced: bool = False
    is_new_version: bool = False
    listed_sources: Collection[str] = ()  # Those that its exclude list was about.

    def _deals_alike(self, options: Options) -> bool:
        return (self.last.options.stratify, self.last.options.group_by) == (options.stratify, options.group_by)

    def staying_splits(self, options: Options) -> set[Split]:
        """Returns the held-out splits whose options the user has not changed."""
        before = fractions_of(self.last.options)
        unchanged = {split for split, fraction in fractions_of(options).items() if before.get(split) == fraction}
        return unchanged if self._deals_alike(options) else set()

    def keeps_folds(self, options: Options) -> bool:
        return self._deals_alike(options) and self.last.options.folds == options.folds

    @functools.cached_property
    def _lines(self) -> tuple[dict[str, str], dict[str, str]]:
        by_name, by_picture = {}, {}
        for line in self.last.lines:
            entry = Entry.parse(line)
            by_name[entry.name] = by_picture[entry.picture] = line
        return by_name, by_picture

    def find(self, name: str, hashes: Sequence[str]) -> Entry | None:
        """Finds an example by its picture's identity or its file's hash, or else by its name."""
        by_name, by_picture = self._lines
        named = Entry.parse(by_name[name]) if name in by_name else None
        if named and named.picture in hashes:
            return named
        line = next(filter(None, map(by_picture.get, hashes)), None)
        return Entry.parse(line) if line else named if self.has_same_source else None

    @functools.cached_property
    def _frames(self) -> dict[str, list[tuple[float, Entry]]]:
        frames = defaultdict(list)
        for entry in self.last.entries() if self.has_same_source else ():
            if (time := time_of(entry.name)) is not None:
                frames[posixpath.dirname(entry.name)].append((time, entry))
        return {video: sorted(own) for video, own in frames.items()}

    def frames_of(self, video: str) -> list[tuple[float, Entry]]:
        return self._frames.get(video, [])

    def _old_names(self, key: str, options: Options) -> list[str]:
        """A class keeps its number under a new name."""
        names = list(self.last.classes.get(key, ()))
        undone = {new: old for old, new in self.last.options.new_names.items() if old not in options.new_names}
        for number, name in enumerate(names):
            new = options.new_names.get(name) or undone.get(name)
            if new and new not in names:
                names[number] = new
        return names

    def order_of(self, key: str, names: Sequence[str], options: Options) -> tuple[str, ...]:
        """Returns the old classes in their places, even those that are gone, and then the new ones."""
        old = [name for name in self._old_names(key, options) if name in names or not options.only]
        known = set(old)
        new = [name for name in names if name not in known]
        has_lost = not known <= set(names)
        choices = ("where", "rename", "only")
        chooses_anew = any(getattr(self.last.options, one) != getattr(options, one) for one in choices)
        is_another_set = has_lost and (not self.has_same_source or (self.is_new_version and chooses_anew))
        if len(new) == len(names) or is_another_set or (self.is_forced and new):
            return tuple(names)
        return (*old, *new)

    def mask_classes(self, keys: Collection[str], found: Sequence[str]) -> Sequence[str]:
        """Returns what the masks' levels stand for: as in the last build, with any new class last."""
        old_names = next((self.last.classes[key] for key in keys if key in self.last.classes), None)
        if old_names is None or not self.has_same_source or self.is_forced:
            return found
        if not old_names:  # The levels were the ids.
            are_ids = all(one.endswith((f"={number}", "ignore=255")) for number, one in enumerate(found))
            return found if are_ids else ()
        if not found and isinstance(before := self.last.options.mask_classes, tuple):
            return before or (("background=0", "object=255") if old_names == _OF_TWO_LEVELS else ())
        place = {name: number for number, name in enumerate(old_names)}
        return sorted(found, key=lambda one: place.get(one.rpartition("=")[0], len(place)))


def nearest(frames: Sequence[tuple[float, Entry]], time: float) -> Entry:
    after = bisect.bisect(frames, time, key=lambda frame: frame[0])
    return min(frames[max(after - 1, 0) : after + 1], key=lambda frame: abs(frame[0] - time))[1]
