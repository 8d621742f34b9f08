"""What the levels or colours of masks stand for: by a key that lies with them, or by being only two."""

import contextlib
import functools
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from my_datasets.arguments import levels_as_text, parse_levels
from my_datasets.conventions.endings import spread
from my_datasets.conventions.names import is_mask_key
from my_datasets.errors import DataError, Undecided, Way, first_few
from my_datasets.example.columns import IGNORE_ID, SIDE_B, FieldType
from my_datasets.labels import mask_key
from my_datasets.labels.label_file import LabelFile
from my_datasets.labels.mask_key import NamedLevels
from my_datasets.photos import formats
from my_datasets.photos.limits import BadPhoto
from my_datasets.planning.examples import ExampleMaker
from my_datasets.planning.sample import Mapper, Sample
from my_datasets.sources.listing import Log

_MASKS_LOOKED_AT = 32
_MOST_CLASSES = 255
_LEAST_LEVELS_OF_SOFT_EDGES = 16
_BLACK_AND_WHITE = ("0", "255")
_QUARTERS = {"63", "64", "127", "128", "191", "192"}


class _Levels(NamedTuple):
    """These are the levels or colours that some masks have, each with its count of pixels."""

    solid: Counter[str]  # Those that fill an area. Where a mask has few, all of them count.
    painted: Counter[str]  # The same, with the colours of a palette in place of its indexes.
    is_lossy: bool = False

    @classmethod
    def of_all(cls, parts: Iterable["_Levels"]) -> "_Levels":
        whole = cls(Counter(), Counter())
        for part in parts:
            whole.solid.update(part.solid)
            whole.painted.update(part.painted)
            whole = whole._replace(is_lossy=whole.is_lossy or part.is_lossy)
        return whole


def _may_be_halved_edges(levels: Collection[str]) -> bool:
    """Shrinking a black and white mask to half its size leaves three greys on its edges."""
    greys = [level for level in levels if level not in _BLACK_AND_WHITE]
    return bool(greys) and set(greys) <= _QUARTERS and len(levels) > 3


def _counted(pixels: np.ndarray, is_lossy: bool) -> Counter[str]:
    from my_datasets.photos import mask_classes  # It imports OpenCV, which few builds need.

    counts = mask_classes.counts_of(pixels.reshape(-1, 3), most=_MOST_CLASSES)
    has_few = not is_lossy and 0 < len(counts) < _LEAST_LEVELS_OF_SOFT_EDGES
    if has_few and not _may_be_halved_edges(counts):
        return counts
    solid = mask_classes.counts_of(pixels[mask_classes.solid(pixels, np.ones(pixels.shape[:2], bool), is_lossy)])
    return counts if has_few and not solid.keys() <= set(_BLACK_AND_WHITE) else solid


def _levels_in(sample: Sample, maker: ExampleMaker, keys: Collection[str]) -> _Levels:
    from my_datasets.photos import mask_classes

    found = []
    for slot in maker.slots(sample):
        if slot.key in keys:
            with contextlib.suppress(BadPhoto):
                content = slot.file.read()
                is_lossy = formats.is_lossy(content)
                counts = [_counted(slot.half_of(pixels), is_lossy) for pixels in mask_classes.readings(content)]
                found.append(_Levels(counts[0], counts[-1], is_lossy))
    return _Levels.of_all(found)


def _is_near(value: str, known: Iterable[str], is_lossy: bool) -> bool:
    if not is_lossy:
        return value in known
    own = np.array(parse_levels(value))
    return any(np.abs(own - parse_levels(other)).max() <= formats.NOISE for other in known)


def _beyond(counts: Counter[str], known: Iterable[str], is_lossy: bool) -> list[str]:
    """Returns the values that are not known, the commonest first. In a lossy format, one stands for those near it."""
    found = list(known)
    start = len(found)
    for value, _ in counts.most_common():
        if len(found) <= _MOST_CLASSES and not _is_near(value, found, is_lossy):
            found.append(value)
    return found[start:]


def _read_keys(files: Sequence[LabelFile]) -> tuple[list[NamedLevels], list[LabelFile]]:
    """A file of such a name that holds something else, such as a list of classes, is no key."""
    key: dict[NamedLevels, None] = {}
    read = []
    for file in sorted((file for file in files if is_mask_key(file.name)), key=lambda file: file.location):
        with contextlib.suppress(DataError):
            key |= dict.fromkeys(list(mask_key.read(file.data(), file.location)))
            read.append(file)
    return list(key), read


def _by_key(key: Sequence[NamedLevels], seen: _Levels) -> list[str]:
    """Returns the classes if the key fits the masks: by their colours, their levels, or the order of its lines."""
    values = [levels_as_text(levels[:1] if len(set(levels)) == 1 else levels) for _, levels in key]
    classes = [f"{name}={value}" for (name, _), value in zip(key, values, strict=True)]
    if not _beyond(seen.painted, values, seen.is_lossy):
        return classes
    if any(value.startswith("#") for value in seen.solid):
        return []
    has_colours = any(len(levels) == 3 for _, levels in key)
    if has_colours:
        values = list(map(str, range(len(key))))
        classes = [f"{name}={number}" for number, (name, _) in enumerate(key)]
    beyond = _beyond(seen.solid, values, seen.is_lossy)
    is_binary = set(seen.solid) == set(_BLACK_AND_WHITE)
    if beyond not in ([], [str(IGNORE_ID)]) or (beyond and is_binary) or (has_colours and seen.is_lossy):
        return []
    return classes if str(IGNORE_ID) in values else [*classes, f"ignore={IGNORE_ID}"]


def _refusal(seen: _Levels, key: Sequence[NamedLevels], keys: Collection[str]) -> Undecided:
    has_colours = any(value.startswith("#") for value in seen.solid)
    if has_colours:  # Then masks with a palette go by their colours too.
        seen = seen._replace(solid=seen.painted)
    known = [levels_as_text(levels[:1] if len(set(levels)) == 1 else levels) for _, levels in key]
    if set(known).isdisjoint(seen.solid.keys() - {"0"}):
        key, known = [], []
    values = sorted(
        _beyond(seen.solid, known, seen.is_lossy), key=lambda value: not _is_near(value, ["0"], seen.is_lossy)
    )
    if has_colours:
        values = [value if value.startswith("#") else levels_as_text([int(value)] * 3) for value in values]
    classes = [f"{name}={value}" for (name, _), value in zip(key, known, strict=True)]
    classes += [f"class{number}={value}" for number, value in enumerate(values, len(key))]
    ways = [Way("For a class of each, which you may rename", {"mask_classes": classes})] * (
        len(classes) <= _MOST_CLASSES
    )
    if set(keys) == {SIDE_B}:
        ways.append(Way("To keep them as they are", {"b_type": "photo", "lossless": "b"}))
    else:
        ways.append(Way("To keep them as they are", {"types": [f"{one}=photo" for one in keys], "lossless": True}))
    what = "in a lossy format" if seen.is_lossy else "colour-coded"
    lack = "their key lacks" if key else "no key such as class_dict.csv lies with them to explain"
    return Undecided(f"The masks of '{min(keys)}' are {what}, and {lack} {first_few(values, 8)}.", *ways)


def find_mask_classes(
    samples: Sequence[Sample], maker: ExampleMaker, nearby: Sequence[LabelFile], mapper: Mapper | None, log: Log
) -> list[str]:
    """Returns a value for the option `mask_classes`, which is empty where the masks hold their ids already.

    With no mapper, it goes by a few of the masks.
    """
    keys = [key for key, column in maker.columns.items() if column.type is FieldType.MASK and not column.names]
    if not (keys and samples):
        return []
    levels_in = functools.partial(_levels_in, maker=maker, keys=keys)
    seen = _Levels.of_all(map(levels_in, spread(sorted(samples, key=lambda sample: sample.key), _MASKS_LOOKED_AT)))
    key, key_files = _read_keys(nearby)
    if key and seen.solid and (classes := _by_key(key, seen)):
        for file in key_files:
            file.file.explain("read as the key of the masks")
        log.found.append(f"The classes of the masks are those in {first_few((one.path for one in key_files), 3)}.")
        return classes

    def are_ids(levels: _Levels) -> bool:
        has_others = bool(_beyond(levels.solid, _BLACK_AND_WHITE, levels.is_lossy))
        return has_others and not levels.is_lossy and not any(value.startswith("#") for value in levels.solid)

    if are_ids(seen):
        return []
    if mapper and len(samples) > _MASKS_LOOKED_AT:  # One mask with a third level would make 255 mean something else.
        seen = _Levels.of_all(mapper(levels_in, samples, "masks"))
    if are_ids(seen) or not _beyond(seen.solid, ["0"], seen.is_lossy):
        return []
    if _beyond(seen.solid, _BLACK_AND_WHITE, seen.is_lossy):
        raise _refusal(seen, key, keys)
    log.found.append("The masks' levels 0 and 255 are the ids 0 and 1.")
    return ["background=0", "object=255"]
