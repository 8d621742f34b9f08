"""The sides of a dataset, and the type of each from its content."""

import contextlib
from collections.abc import Sequence

import numpy as np

from my_datasets.conventions.endings import spread
from my_datasets.conventions.names import is_mask_key, side_hinted
from my_datasets.conventions.splits import split_in
from my_datasets.detection.groups import PictureGroup, namesakes
from my_datasets.detection.pairs import TYPES, Partners, are_lossy_masks, parts_of
from my_datasets.detection.reading import AS_THEY_ARE
from my_datasets.errors import Undecided, Way
from my_datasets.example.columns import FieldType
from my_datasets.globs import is_pattern
from my_datasets.labels.label_file import LabelFile
from my_datasets.options import Options
from my_datasets.photos import decode, formats
from my_datasets.photos.limits import BadPhoto
from my_datasets.photos.samples import Look, look_of
from my_datasets.planning.arrange import layout_of
from my_datasets.sources.file import File
from my_datasets.sources.listing import Listing

_NOUNS = {FieldType.MASK: "masks", FieldType.VALUES: "measurements"}
_NAMES_OF_A_SOURCE = 3
_HALVES_LOOKED_AT = 4
_DARK_LOOKED_AT = 8
_LEAST_WHITE = {"uint8": 32, "uint16": 1 << 14}


def _as_group(location: str, files: list[File]) -> PictureGroup:
    """A whole side is named by the last name in its path that hints at a side, or else by its own."""
    names = location.split("/")[::-1][:_NAMES_OF_A_SOURCE]
    is_passed_over = [bool(split_in(name) or is_pattern(name) or name.isdecimal()) for name in names]
    reach = is_passed_over.index(False) + 1 if False in is_passed_over else len(names)
    return PictureGroup(files, next(filter(side_hinted, names[:reach]), names[reach - 1]))


def stated_sides(listings: Sequence[Listing]) -> list[PictureGroup]:
    """Returns the sides that two sources, two patterns or the folders A/ and B/ give."""
    if len(listings) == 2:
        texts = ["/".join([one.name, *(pattern.text for pattern in one.patterns)]) for one in listings]
        return [_as_group(text, one.pictures) for text, one in zip(texts, listings, strict=True)]
    listing = listings[0]
    if len(listing.patterns) == 2:
        files = ([file for file in listing.pictures if listing.fits[file].side == side] for side in "AB")
        return [_as_group(pattern.text, own) for pattern, own in zip(listing.patterns, files, strict=True)]
    places = {} if listing.has_captures else layout_of(listing).with_sides()
    if not any(place.side for place in places.values()):
        return []
    return [
        PictureGroup([file for file in listing.pictures if places[file.folder].side == side], side) for side in "AB"
    ]


def sources_as_partners(listings: Sequence[Listing]) -> Partners | None:
    """Two sources are domains, unless the second is named as the target and its pictures fit those of the first."""
    a, b = stated_sides(listings)
    found = parts_of([a, b]) if side_hinted(b.name) == "B" and a.files and b.files and namesakes(a, b) else None
    return found if found and found.b is b else None


def _looks_of_halves(listing: Listing) -> list[Look]:
    halves = []
    for file in spread(listing.pictures, _HALVES_LOOKED_AT):
        with contextlib.suppress(BadPhoto):
            content = file.read()
            if not formats.is_lossy(content):
                pixels = decode.to_array(content)
                halves.append((pixels[:, : pixels.shape[1] // 2], pixels[:, pixels.shape[1] // 2 :]))
    looks = [look_of("", [pair[side] for pair in halves]) for side in (0, 1)]
    return [Look.PAINTED if look is Look.IDS else look for look in looks]


def types_of_sides(
    listings: Sequence[Listing], keys: Sequence[LabelFile], options: Options, sides: Sequence[PictureGroup] = ()
) -> list[Way]:
    """`sides` are the partners that were found. Without them, the sources or the folders give the sides."""
    if any(listing.labels or listing.is_scaled for listing in listings) or options.lossless is True:
        return []
    has_lossy_masks = bool(sides) and are_lossy_masks(sides[0], sides[1])
    sides = sides or stated_sides(listings)
    looks = [group.look for group in sides] or _looks_of_halves(listings[0])
    if has_lossy_masks:
        looks[1] = Look.IDS
    return _types_by_looks(looks, sides, keys, options)


def _types_by_looks(
    looks: Sequence[Look], sides: Sequence[PictureGroup], keys: Sequence[LabelFile], options: Options
) -> list[Way]:
    """Flat colours are classes where a name or a key says so, and are otherwise kept exactly as they are."""
    has_classes = bool(options.mask_classes) or any(is_mask_key(file.name) for file in keys)
    ways = []
    exact = {options.lossless} - {False}
    for number, (side, look) in enumerate(zip("ab", looks, strict=True)):
        if look not in TYPES or options.type_of(side) or side in exact:
            continue
        is_named = bool(sides) and sides[number].is_named_as_target
        is_a_mask = is_named or (side == "b" and (look is Look.IDS or has_classes))
        if look is Look.MEASUREMENT or is_a_mask:
            ways.append(Way(f"Side {side.upper()} holds {_NOUNS[TYPES[look]]}.", {f"{side}_type": str(TYPES[look])}))
        else:
            exact.add(side)
            lossless = True if len(exact) == 2 else side
            ways.append(Way(f"Side {side.upper()} has flat colours, which are kept exactly.", {"lossless": lossless}))
    return ways


def _grey_pixels(file: File) -> np.ndarray | None:
    """A colour picture of 8 bits is known by its header, and is not decoded."""
    content = file.read()
    if not isinstance(content, bytes):
        return None
    may_be_grey = decode.header(content).is_deep or formats.open_picture(content).mode in ("1", "L")
    pixels = decode.to_array(content) if may_be_grey else None
    return pixels if pixels is not None and pixels.shape[2] == 1 else None


def _highest_grey(files: Sequence[File]) -> np.unsignedinteger | None:
    """Returns the highest level, in its own type, where the pictures are grey and lossless, and all are dark."""
    levels = []
    for file in spread(files, _DARK_LOOKED_AT):
        if file.suffix not in ("png", "tif", "tiff"):
            return None
        with contextlib.suppress(BadPhoto):
            pixels = _grey_pixels(file)
            if pixels is None or pixels.dtype.name not in _LEAST_WHITE:
                return None
            levels.append(pixels.max())
            if levels[-1] >= _LEAST_WHITE[pixels.dtype.name]:
                return None
    return max(levels, default=None)


def refuse_dark_pictures(listings: Sequence[Listing], options: Options) -> None:
    """Grey pictures that fill little of their range, as class ids and 12-bit scans do, would be nearly black photos."""
    if options.type_of("a") or options.value_range or options.lossless:
        return
    highest = _highest_grey(listings[0].pictures)
    if not highest:
        return
    bits = 8 * highest.itemsize
    ways = [Way("For measurements, which are kept exactly", {"image_type": "values"})]
    if bits == 8:
        ways = [Way("For masks, whose ids are kept exactly", {"image_type": "mask"}), *ways, AS_THEY_ARE]
    else:
        ways.append(Way("For photos", {"value_range": (0, max(2 ** int(highest).bit_length() - 1, 255))}))
    raise Undecided(
        f"The pictures in {listings[0].name} have {bits} bits, and those looked at reach only {highest:,}. As photos "
        "they would be nearly black. Say what they are.",
        *ways,
    )
