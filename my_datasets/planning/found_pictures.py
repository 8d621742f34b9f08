"""This file finds the pictures that are partners, and the type of each from its content."""

import contextlib
from collections.abc import Sequence

import numpy as np

from my_datasets.conventions.endings import spread
from my_datasets.conventions.names import is_mask_key, names_a_target, side_hinted
from my_datasets.conventions.splits import Split, split_in
from my_datasets.errors import Undecided, Way
from my_datasets.example.columns import FieldType
from my_datasets.labels.label_file import LabelFile
from my_datasets.options import Options
from my_datasets.photos import decode, formats
from my_datasets.photos.limits import BadPhoto
from my_datasets.photos.samples import Look, look_of
from my_datasets.planning import partners
from my_datasets.planning.arrange import layout_of
from my_datasets.planning.pairs import find_sides
from my_datasets.planning.partners import Partners, PictureGroup
from my_datasets.sources.listing import Listing
from my_datasets.spec import Kind

_TYPES = {Look.IDS: FieldType.MASK, Look.PAINTED: FieldType.MASK, Look.MEASUREMENT: FieldType.VALUES}
_NOUNS = {FieldType.MASK: "masks", FieldType.VALUES: "measurements"}
_NAMES_OF_A_SOURCE = 3
_HALVES_LOOKED_AT = 4
_DEEP_LOOKED_AT = 8
_LEAST_WHITE = 1 << 14


def _as_group(listing: Listing) -> PictureGroup:
    """A whole source is named by the last of its folders that hints at a side, or else by its own name."""
    names = listing.name.split("/")[::-1][:_NAMES_OF_A_SOURCE]
    is_passed_over = [split_in(name) or "*" in name or name.isdecimal() for name in names]
    reach = is_passed_over.index(False) + 1 if False in is_passed_over else len(names)
    return PictureGroup(next(filter(side_hinted, names[:reach]), names[0]), "", listing.pictures)


def find_partners(listings: Sequence[Listing]) -> Partners | None:
    if len(listings) == 2:
        a, b = map(_as_group, listings)
        is_hinted_at = side_hinted(b.name) == "B" and a.files and b.files
        found = partners.plain_partners([a, b]) if is_hinted_at and partners.namesakes(a, b) else None
        return found if found and found.b is b else None
    return partners.first_plain_partners(listings[0].pictures, layout_of(listings[0]).with_classes())


def way_for(found: Partners, kind: Kind | None) -> Way | None:
    """Where the kind was stated as photos, masks and measurements go beside each photo."""
    further = [found.b, *found.further] if kind is Kind.PHOTOS else found.further
    typed = [group for group in further if group.look in _TYPES]
    types = [f"{group.name}={_TYPES[group.look]}" for group in typed]
    shown = " and ".join(group.shown for group in typed)
    if kind is Kind.PHOTOS:
        return Way(f"Photos, each with its picture in {shown}.", {"types": types}) if typed else None
    meaning = f"Pairs of {found.a.shown} and {found.b.shown}" + (
        f", each with its picture in {shown}." if typed else "."
    )
    return Way(meaning, {"kind": str(Kind.PAIRED), "types": types})


def require_most_photos(found: Partners, way: Way, listing: Listing) -> None:
    """Masks for a few of the photos, such as those of the defects alone, may not be the target."""
    of_the_targets = {file for group in (found.b, *found.further) for file in group.files}
    photos = [file for file in listing.pictures if file not in of_the_targets and not names_a_target(file.folder)]
    trained_on = [file for file in photos if split_in(file.folder) is not Split.TEST]
    has_none_to_train_on = bool(trained_on) and all(split_in(file.folder) is Split.TEST for file in found.a.files)
    if 2 * len(found.b.files) < len(trained_on) or has_none_to_train_on:
        raise Undecided(
            f"Only {len(found.b.files):,} of the {len(photos):,} photos in {listing.name} have a partner in "
            f"{found.b.shown}. Choose what to build.",
            Way("For those pairs alone", way.arguments),
            Way("For every picture, in its folder's class", {"detect": False}),
        )


def _sides(listings: Sequence[Listing]) -> Sequence[PictureGroup]:
    if len(listings) == 2:
        return list(map(_as_group, listings))
    places = layout_of(listings[0]).with_sides()
    if any(place.side for place in places.values()):
        files = listings[0].pictures
        return [PictureGroup(side, "", [one for one in files if places[one.folder].side == side]) for side in "AB"]
    found = find_sides(listings[0])
    return [found.a, found.b] if found else []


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
    """Flat colours are classes where a name or a key says so, and are otherwise kept exactly as they are."""
    if any(listing.labels or listing.is_scaled for listing in listings) or options.lossless is True:
        return []
    sides = sides or _sides(listings)
    looks = [group.look for group in sides] or _looks_of_halves(listings[0])
    has_classes = bool(options.mask_classes) or any(is_mask_key(file.name) for file in keys)
    ways = []
    exact = {options.lossless} - {False}
    for number, (side, look) in enumerate(zip("ab", looks, strict=True)):
        if look not in _TYPES or options.type_of(side) or side in exact:
            continue
        is_named = bool(sides) and partners.is_target(sides[number])
        is_a_mask = is_named or (side == "b" and (look is Look.IDS or has_classes))
        if look is Look.MEASUREMENT or is_a_mask:
            ways.append(Way(f"Side {side.upper()} holds {_NOUNS[_TYPES[look]]}.", {f"{side}_type": str(_TYPES[look])}))
        else:
            exact.add(side)
            lossless = True if len(exact) == 2 else side
            ways.append(Way(f"Side {side.upper()} has flat colours, which are kept exactly.", {"lossless": lossless}))
    return ways


def refuse_dark_measurements(listings: Sequence[Listing], options: Options) -> None:
    """Grey pictures that fill little of their 16 bits, as 12-bit scans do, would be stored as nearly black photos."""
    if options.type_of("a") or options.value_range or options.lossless:
        return
    highest = 0
    for file in spread(listings[0].pictures, _DEEP_LOOKED_AT):
        if file.suffix not in ("png", "tif", "tiff"):
            return
        with contextlib.suppress(BadPhoto):
            content = file.read()
            pixels = decode.to_array(content) if isinstance(content, bytes) and decode.header(content).is_deep else None
            if pixels is None or pixels.dtype != np.uint16 or pixels.shape[2] > 1:
                return
            highest = max(highest, int(pixels.max()))
    if 0 < highest < _LEAST_WHITE:
        white = max(2 ** highest.bit_length() - 1, 255)
        raise Undecided(
            f"The pictures in {listings[0].name} have 16 bits, and those looked at reach only {highest:,}. As photos "
            "they would be nearly black. Say what they are.",
            Way("For measurements, which are kept exactly", {"image_type": "values"}),
            Way("For photos", {"value_range": (0, white)}),
        )
