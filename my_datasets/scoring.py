"""How far apart two sets of pictures are, whether in folders, datasets or batches."""

import os
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from my_datasets.arguments import Range, parse_range
from my_datasets.content import kid
from my_datasets.content.embeddings import Embedder
from my_datasets.errors import DataError, UsageError, counted, warn
from my_datasets.example.columns import SIDE_A, SIDE_B, TIME, VIDEO, picture_columns
from my_datasets.example.verdicts import Outcome
from my_datasets.files import PathLike
from my_datasets.history.last import moment_of
from my_datasets.options import Options
from my_datasets.parallel import ordered_map, with_progress
from my_datasets.photos import encode, values
from my_datasets.photos.limits import BadPhoto
from my_datasets.photos.prepare import prepare
from my_datasets.reading import choice, opened
from my_datasets.registry import lookup
from my_datasets.showing.tensors import pictures_in, usual_range
from my_datasets.sources import survey
from my_datasets.sources.file import File, triage

# The video and the time of each picture that has been read and not yet embedded.
_Moments = deque[tuple[object, float]]
_OF_A_PHOTO = (None, 0.0)


def distance(
    pictures: object,
    others: object,
    model: PathLike | None = None,
    *,
    value_range: tuple[float, float] | None = None,
    data_dir: PathLike | None = None,
) -> kid.Distance:
    """Returns the KID between two sets of pictures as `.kid`, with its standard error as `.error`.

    Each set is a folder, a dataset's split such as ("cat2dog", "testB"), or an iterable of batches.

    Args:
        model: a folder that holds facebook/dinov2-small. Without one, that is downloaded.
        value_range: the values of black and white in batches of floats.
    """
    embedder = Embedder(model)
    ends = parse_range(value_range)
    sides = {"pictures": pictures, "others": others}
    opened_sides = [_embeddings(name, side, embedder, ends, data_dir) for name, side in sides.items()]
    samples = []
    for name, embeddings in zip(sides, opened_sides, strict=True):
        samples.append(kid.sampled(with_progress(embeddings, "embed", None)))
        _require_enough(name, len(samples[-1].embeddings))
        if (count := samples[-1].scene_count) < kid.LEAST_SCENES:
            raise DataError(
                f"The score cannot be given: the frames of {name} show only {count} scene(s), and frames of one scene "
                f"count as one picture. Give at least {kid.LEAST_SCENES} videos or scenes a side."
            )
    return kid.between(*samples)


def _require_enough(name: str, count: int) -> None:
    if count < kid.LEAST_PICTURES:
        raise DataError(
            f"distance needs at least {kid.LEAST_PICTURES} pictures a side, and {name} has {count}. Give more."
        )


def _embeddings(
    name: str, side: Any, embedder: Embedder, ends: Range | None, data_dir: PathLike | None
) -> Iterator[kid.Scored]:
    """What can be refused is refused at once, before the other side is embedded."""
    moments: _Moments = deque()
    if isinstance(side, str | os.PathLike):
        embeddings = embedder.of_encoded(_in_folder(os.fspath(side), moments, data_dir))
    elif isinstance(side, tuple | list) and len(side) == 2 and all(isinstance(part, str) for part in side):
        embeddings = embedder.of_encoded(_in_split(side[0], side[1], moments, data_dir))
    elif isinstance(side, Iterable):
        embeddings = embedder.of_pixels(_in_batches(name, [side] if isinstance(side, Mapping) else side, moments, ends))
    else:
        raise UsageError(f"{name} must be a folder, a (dataset, split) or an iterable of batches, not {side!r}.")
    return (kid.Scored(embedding, *moments.popleft()) for embedding in embeddings)


def _upright(file: File) -> bytes | None:
    try:
        return prepare(file.read(), Options()).data
    except BadPhoto as error:
        file.set_aside(Outcome.SKIPPED, str(error))
        return None


def _in_folder(folder: str, moments: _Moments, data_dir: PathLike | None) -> Iterator[bytes]:
    if not survey.is_there(folder):
        raise DataError(f'{folder} does not exist. Check the path, or name a dataset\'s split as ("{folder}", "test").')
    found, others = triage(survey.files_of(folder, lookup.data_root(data_dir)))
    _require_enough(folder, len(found))

    def photos() -> Iterator[bytes]:
        for file, data in zip(found, ordered_map(_upright, found, lambda file: file.size, most=4), strict=True):
            if data:
                moments.append(moment_of(file.path))
                yield data
        skipped = [f"{one.path} ({one.remarks[-1]})" for one in (*found, *others) if one.outcome is Outcome.SKIPPED]
        if skipped:
            warn(counted(f"Files in {folder} were skipped", skipped))

    return photos()


def _in_split(name: str, split: str, moments: _Moments, data_dir: PathLike | None) -> Iterator[bytes]:
    """One side of a paired dataset is named as in an unpaired one: testB is side B of test."""
    records = opened.require_records(name, data_dir)
    columns = picture_columns(records.stored.columns)
    key = next((key for key, column in columns.items() if not (column.is_exact or column.is_list)), None)
    if SIDE_B in columns:
        if not split.endswith(("A", "B")):
            raise UsageError(f"{name} holds pairs. Name one side, as in '{split}A' or '{split}B'.")
        split, key = split[:-1], SIDE_A if split.endswith("A") else SIDE_B
    if key is None or columns[key].is_exact:
        raise UsageError(f"'{split}' of {name} holds masks or measurements, and distance needs photos.")
    rows = opened.rows_of(records, split)
    _require_enough(f"'{split}' of {name}", len(rows))
    if {VIDEO, TIME} <= records.stored.columns.keys():
        moments += zip(choice.values_of(records, rows, VIDEO), choice.values_of(records, rows, TIME), strict=True)
    else:
        moments += [_OF_A_PHOTO] * len(rows)
    return choice.values_of(records, rows, key)


def _pictures_of(name: str, batch: object) -> list[np.ndarray]:
    """Finds the pictures in an array, a reader's dict, or a tuple of pictures and labels."""
    batch = batch.get("image") if isinstance(batch, Mapping) else batch
    parts = [part for part in batch if len(getattr(part, "shape", ())) > 2] if isinstance(batch, tuple) else [batch]
    found = pictures_in(parts[0]) if len(parts) == 1 else []
    if not found:
        raise UsageError(f"Each batch of {name} must hold one array of pictures. From pairs, give one side.")
    return found


def _moments_in(batch: object, count: int) -> list[tuple[object, float]]:
    if not (isinstance(batch, Mapping) and VIDEO in batch):
        return [_OF_A_PHOTO] * count
    videos, times = (np.ravel(batch.get(key, [0.0] * count)).tolist() for key in (VIDEO, TIME))
    return list(zip(videos, times, strict=True))


def _in_batches(name: str, batches: Iterable[object], moments: _Moments, ends: Range | None) -> Iterator[np.ndarray]:
    for batch in batches:
        found = _pictures_of(name, batch)
        moments += _moments_in(batch, len(found))
        is_levels = found[0].dtype == np.uint8
        ends = ends or (None if is_levels else usual_range(found))
        for picture in found:
            if not np.isfinite(picture).all():
                raise DataError(f"{name} holds NaN or infinite values. Has the training diverged?")
            levels = picture if is_levels or ends is None else values.to_levels(picture, ends)
            yield np.asarray(encode.as_picture(levels).convert("RGB"))
