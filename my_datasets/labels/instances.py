"""Masks that give each object a level or a colour of its own are read as objects."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from my_datasets.conventions.endings import spread
from my_datasets.conventions.names import is_mask_key
from my_datasets.conventions.splits import split_in
from my_datasets.errors import UsageError
from my_datasets.example.raw_objects import RawObject, RawObjects
from my_datasets.example.runs import Runs
from my_datasets.example.transform import Size
from my_datasets.example.verdicts import Outcome
from my_datasets.labels import mask_key
from my_datasets.labels.annotations import Annotations, raw_objects_in, row_of
from my_datasets.labels.label_file import LabelFile, LabelFiles, as_label_files, read_each
from my_datasets.labels.name_index import loosely
from my_datasets.labels.sidecars import photo_name, stem_of
from my_datasets.photos import decode
from my_datasets.photos.formats import is_lossy
from my_datasets.photos.limits import BadPhoto
from my_datasets.sources.file import File
from my_datasets.sources.rows import Row

_VOID, _VOID_COLOUR = 255, 0xE0E0C0  # VOC draws them around its objects.
_MOST_LOW_NUMBER = 63  # Beside numbers as low as this, 255 is no further object.
_MOST_OBJECTS = 5000
_MASKS_COMPARED = 5
_LEAST_AGREEMENT = 0.9


def _code_of(levels: Sequence[int]) -> int:
    return levels[0] if len(set(levels)) == 1 else levels[0] << 16 | levels[1] << 8 | levels[2]


def _codes(file: File, indexes: bool = True) -> np.ndarray:
    """Returns one number for each pixel: its level, its index in a palette, or its colour."""
    content = file.read()
    if is_lossy(content):
        raise BadPhoto("it is lossy, so its levels are not exact; save it as PNG")
    pixels = decode.to_array(content, indexes=indexes).astype(np.int64)
    if pixels.shape[2] in (2, 4):
        pixels = pixels[..., :-1] * (pixels[..., -1:] > 0)
    if pixels.shape[2] == 1:
        return pixels[..., 0]
    red, green, blue = pixels.transpose(2, 0, 1)
    return np.where((red == green) & (green == blue), red, red << 16 | green << 8 | blue)


def _numbers_in(codes: np.ndarray) -> list[int]:
    numbers = [number for number in np.unique(codes).tolist() if number not in (0, _VOID_COLOUR)]
    if len(numbers) > _MOST_OBJECTS:
        raise BadPhoto(f"it has {len(numbers):,} levels or colours, too many for one to be an object")
    others = [number for number in numbers if number != _VOID]
    return others if others and max(others) <= _MOST_LOW_NUMBER else numbers


def _commonest(codes: np.ndarray) -> tuple[int, float]:
    """Returns it with its share."""
    found, counts = np.unique(codes, return_counts=True)
    return int(found[counts.argmax()]), counts.max() / counts.sum()


def _gives_classes(other: File, mask: File) -> bool:
    """In a class mask, each object has one level, and that is not the background's."""
    try:
        classes, codes = _codes(other), _codes(mask)
        numbers = _numbers_in(codes)
    except BadPhoto:
        return False
    if classes.shape != codes.shape or not numbers:
        return classes.shape == codes.shape
    found = [_commonest(classes[codes == number]) for number in numbers]
    return all(share >= _LEAST_AGREEMENT for _, share in found) and any(level for level, _ in found)


def _class_masks(masks: Mapping[File, str], label_files: LabelFiles) -> dict[File, File]:
    """Returns the class mask of each mask. They are named alike, in a folder that is not the only one of photos."""
    by_stem = defaultdict(list)
    for file in label_files.pictures:
        if file not in masks:
            by_stem[loosely(stem_of(file.path))].append(file)
    by_folder: dict[str, dict[File, File]] = defaultdict(dict)
    for mask, name in masks.items():
        namesakes = {other for path in (name, mask.path) for other in by_stem[loosely(stem_of(path))]}
        namesakes = {one for one in namesakes if split_in(one.folder) == split_in(mask.folder)} or namesakes
        for other in namesakes if len(namesakes) > 1 else ():
            by_folder[other.folder][mask] = other
    found: dict[File, File] = {}
    for _, pairs in sorted(by_folder.items(), reverse=True):
        if all(_gives_classes(pairs[mask], mask) for mask in spread(list(pairs), _MASKS_COMPARED)):
            found |= pairs
    return found


def _class_names(label_files: LabelFiles) -> list[mask_key.NamedLevels]:
    """Returns each class with its levels, from the option `mask_classes` or from a key among the files."""
    if label_files.options.mask_classes:
        return mask_key.stated_in(label_files.options.mask_classes)
    key = next((file for file in label_files.inventory.own_files if is_mask_key(file.name)), None)
    if key is None:
        return []
    key.file.explain("read as the classes of masks")
    return list(mask_key.read(key.data(), key.location))


def read(key: str, label_files: LabelFiles) -> tuple[Annotations, set[File]]:
    """Returns the objects, and all the masks that they were read from."""
    listing = label_files.listings[0]
    masks = {file: name for file in label_files.pictures if (name := photo_name(file, key)) is not None}
    if not masks:
        raise UsageError(f"types names '{key}', and no file ending or folder of pictures is called so. Check --type.")
    class_masks = _class_masks(masks, label_files)
    listed = _class_names(label_files) if class_masks else []
    name_of = {_code_of(levels): name for name, levels in listed}
    goes_by_colour = any(len(levels) > 1 for _, levels in listed)

    def objects_in(mask: File) -> tuple[list[RawObject], Size]:
        codes = _codes(mask)
        if class_masks and mask not in class_masks:
            raise BadPhoto("it has no class mask of the same name")
        classes = _codes(class_masks[mask], indexes=not goes_by_colour) if class_masks else codes
        if classes.shape != codes.shape:
            raise BadPhoto(f"{class_masks[mask].path} has another size")
        objects = []
        for number in _numbers_in(codes):
            pixels = codes == number
            runs = Runs.of(pixels)
            level = _commonest(classes[pixels])[0]
            unnamed = str(level) if level <= _VOID else f"#{level:06x}"
            label = name_of.get(level, unnamed) if class_masks else "object"
            objects.append(RawObject(runs.extent(), label, number, runs=runs))
        return objects, Size(*codes.shape[::-1])

    def read_row(file: LabelFile) -> Row:
        raw = RawObjects([], "xyxy", file.path, "level")
        row = row_of(file, raw, f"{listing.root}/{masks[file.file]}")
        try:
            raw.objects, raw.size = objects_in(file.file)
        except BadPhoto as error:
            row.problem = f"{file.path}: {error}"
        return row

    rows = read_each(read_row, as_label_files(masks, listing.root))
    used = {*masks, *class_masks.values()}
    label_files.log.verdicts += [file.verdict(Outcome.IGNORED, "read as objects") for file in used]
    names = [name for name, levels in listed if _code_of(levels) and name.lower() not in ("ignore", "void")]
    if not class_masks and len(label_files.options.classes) == 1:
        for one in (one for row in rows for one in raw_objects_in(row).objects):
            one.label = label_files.options.classes[0]
    return Annotations(rows, [], list(dict.fromkeys(names)), is_named_as_pictures=True), used
