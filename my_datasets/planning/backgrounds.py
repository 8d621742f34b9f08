"""Backgrounds are photos of nothing. They join a set of objects with none, and a set of masks with an empty one."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from typing import cast

import numpy as np

from my_datasets.conventions.splits import Split
from my_datasets.errors import DataError, UsageError
from my_datasets.example.box_formats import STOCK_FORMAT
from my_datasets.example.columns import OBJECT_BOX, SOURCE, Column, Columns, FieldType, MaskColumn, MaskValue
from my_datasets.example.raw_objects import RawObjects
from my_datasets.example.verdicts import Outcome
from my_datasets.options import Options, paths_in
from my_datasets.photos import decode
from my_datasets.planning.gather import Gathered
from my_datasets.planning.sample import Sample
from my_datasets.sources.file import File
from my_datasets.sources.listing import Context, Listing
from my_datasets.sources.open import open_sources
from my_datasets.sources.survey import Purpose, Survey
from my_datasets.sources.video import is_video
from my_datasets.spec import short_names


@dataclass
class _EmptyMasks:
    """It loads, for a photo, a mask of its upright size. The levels are known only once the classes are."""

    prefix: str
    levels: tuple[int, ...] = (0,)

    def __call__(self, photo: File, limit: int) -> np.ndarray:
        header = decode.header(photo.read())
        width, height = header.size.turned(header.orientation)
        return np.full((height, width, len(self.levels)), self.levels, np.min_scalar_type(max(self.levels)))


def _paths(options: Options) -> Sequence[str]:
    return paths_in({"backgrounds": options.backgrounds}).get("backgrounds", ())


def take_out_of(listing: Listing, options: Options) -> None:
    """Backgrounds may lie within the source, and must not come twice."""
    folders = tuple(f"{path}/" for path in _paths(options))
    if folders:
        listing.pictures = [file for file in listing.pictures if not listing.location_of(file).startswith(folders)]
        listing.others = [file for file in listing.others if not listing.location_of(file).startswith(folders)]


def has_an_empty_mask(sample: Sample) -> bool:
    return any(isinstance(file.loader, _EmptyMasks) for _, file in sample.further_files())


def _mask_keys(columns: Columns) -> list[str]:
    further = {key: column for key, column in list(columns.items())[1:] if column.is_picture and not column.object_box}
    masks = [key for key, column in further.items() if column.type is FieldType.MASK]
    if len(masks) < len(further) or not (masks or OBJECT_BOX in columns):
        raise UsageError(
            "backgrounds are for photos with objects or masks, and this dataset has other targets. Leave it out, and "
            "give those photos a class of their own."
        )
    return masks


def _prefix(name: str, samples: Sequence[Sample]) -> str:
    while any(sample.name.startswith(f"{name}/") for sample in samples):
        name += "_backgrounds"
    return f"{name}/"


def add_backgrounds(whole: Gathered, survey: Survey, context: Context) -> None:
    paths = _paths(whole.options)
    surveyed = [part._replace(purpose=Purpose.SOURCE) for part in survey if part.purpose is Purpose.BACKGROUNDS]
    for path, name, own_survey in zip(paths, short_names(paths), surveyed, strict=True):
        mask_keys = _mask_keys(whole.columns)
        (listing,) = open_sources([path], [own_survey], context._replace(options=Options(), kind=None))
        photos = [file for file in listing.pictures if not is_video(file)]
        if not photos:
            raise DataError(f"{path}, given as backgrounds, holds no photo. Give a folder or an archive of photos.")
        prefix = _prefix(name, whole.samples)
        for file in (*photos, *listing.others):
            file.path = prefix + file.path
        values: dict[str, object] = {SOURCE: prefix[:-1]} if SOURCE in whole.columns else {}
        if any(isinstance(sample.values.get(OBJECT_BOX), RawObjects) for sample in whole.samples):
            values[OBJECT_BOX] = RawObjects([], STOCK_FORMAT, "")
        loaders = {key: _EmptyMasks(prefix) for key in mask_keys}
        for photo in photos:
            masks = {key: File("", loader, photo, stamp=photo.stamp) for key, loader in loaders.items()}
            whole.samples.append(Sample(photo, Split.TRAIN, values=values, pictures=masks))
        context.log.verdicts += [file.verdict(file.outcome or Outcome.IGNORED) for file in listing.others]
        context.log.note(f"{len(photos):,} photo(s) of {name} were added as backgrounds.")


def with_empty_levels(samples: Sequence[Sample], columns: Columns) -> dict[str, Column]:
    """Makes empty masks hold the class called background, or else the first. Returns the columns that change."""
    changed: dict[str, Column] = {}
    files = (pair for sample in samples for pair in sample.further_files())
    loaders = {id(file.loader): (key, file.loader) for key, file in files if isinstance(file.loader, _EmptyMasks)}
    for key, loader in loaders.values():
        column = cast(MaskColumn, changed.get(key, columns[key]))
        names = [name.casefold() for name in column.names]
        number = names.index("background") if "background" in names else 0
        value = next((one for one in column.mask_values if one.id == number), MaskValue(number, (number,)))
        loader.levels = tuple(value.levels)
        if value.prefix:
            own = value._replace(prefix=loader.prefix)
            changed[key] = dataclasses.replace(column, mask_values=(*column.mask_values, own))
    return changed
