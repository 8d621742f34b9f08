"""The columns of a dataset that is built from sources, each with its type."""

from collections.abc import Sequence

from my_datasets.conventions import evidence
from my_datasets.conventions.evidence import Evidence
from my_datasets.conventions.guesses import guess_type
from my_datasets.conventions.names import position_keys
from my_datasets.errors import DataError, UsageError
from my_datasets.example.columns import Column, Columns, FieldType, Storage
from my_datasets.options import Options
from my_datasets.planning import declaring
from my_datasets.planning.items import SIDE_B, Item
from my_datasets.sources.entry import MAIN_PICTURE, Listing

_WIDENING = ((Storage.INT, Storage.FLOAT, Storage.DOUBLE), (Storage.TEXT, Storage.BYTES))
_MOST_FRACTION = 1.5  # Positions in fractions may reach a little past the picture.


def _require_fitting_options(kind: str, options: Options) -> None:
    if isinstance(options.lossless, str) and kind != "paired":
        raise UsageError(
            f"Only a paired dataset can store one side losslessly, and this one is {kind}. Use --lossless."
        )
    if kind == "photos" and (options.a_type or options.b_type):
        raise UsageError(
            "a_type and b_type are for two sides, and this dataset has none. Add --paired, or use image_type."
        )
    if kind == "unpaired" and len({options.type_of(side) or FieldType.PHOTO for side in "ab"}) > 1:
        raise UsageError(
            "The sides of an unpaired dataset share one feature, and so one type. Add --paired if the pictures come "
            "in pairs, or build a dataset of each side with --image-type."
        )


def _image_column(side: str, options: Options, known: Column | None, stated: FieldType | None = None) -> Column:
    """`known` is what the source says of these pictures. A stated type overrules it."""
    field_type = stated or options.type_of(side) or (known.type if known else FieldType.PHOTO)
    if known is None or known.type is not field_type:
        known = Column(Storage.IMAGE, field_type, shape=(None, None, None))

    is_photo = field_type is FieldType.PHOTO
    lossless = is_photo and (known.lossless or options.lossless in (True, side))
    is_grey = options.grey or known.shape[2] == 1 or not is_photo
    side_length = None if options.fit == "shorter" else options.size
    column = Column(
        Storage.IMAGE,
        field_type,
        shape=(side_length, side_length, 1 if is_grey else 3),
        encoding="jpeg" if is_photo and not lossless else "png",
        lossless=lossless,
        names=known.names,
        dtype="uint16" if field_type is FieldType.VALUES else "uint8",
    )
    if field_type is FieldType.VALUES and known.dtype == "float32":
        return column.but(dtype=known.dtype)
    if field_type is FieldType.VALUES and not options.value_range:
        return column.but(value_range=known.value_range)
    return column


def image_columns(kind: str, options: Options, listings: Sequence[Listing] = ()) -> dict[str, Column]:
    """Those of the main pictures, as far as the options and the sources tell."""
    _require_fitting_options(kind, options)
    if len(listings) == 2:
        known = {side: listing.sides.get("a") for side, listing in zip("ab", listings, strict=True)}
    else:
        known = {side: listings[0].sides.get(side) if listings else None for side in "ab"}

    first = _image_column("a", options, known["a"])
    if kind != "paired":
        return {"image": first}
    return {"image_a": first, SIDE_B: _image_column("b", options, known["b"]).but(lies_on="image_a")}


def with_declared_pictures(columns: Columns, options: Options) -> dict[str, Column]:
    """Further pictures whose type is declared are `Image` features, as the main ones are."""
    declared = declaring.declared_keys(list(columns), options)
    changed = dict(columns)
    for key, column in columns.items():
        is_new = column.storage is Storage.IMAGE and not column.shape
        if is_new or (column.is_picture and key in declared):
            picture = _image_column("", options, None if is_new else column, declared.get(key, column.type))
            changed[key] = picture.but(
                depth=column.depth, parents=column.parents, role=column.role, lies_on=MAIN_PICTURE
            )
    return changed


def merged_columns(listings: Sequence[Listing]) -> dict[str, Column]:
    merged: dict[str, Column] = {}
    for listing in listings:
        for key, column in listing.columns.items():
            other = merged.setdefault(key, column)
            if column == other:
                continue
            storages = {column.storage, other.storage}
            family = next((family for family in _WIDENING if storages <= set(family)), None)
            if column.depth != other.depth or family is None:
                raise DataError(
                    f"'{key}' has one type in {listings[0].name} and another in {listing.name}. Rename one."
                )
            merged[key] = other.but(storage=max(storages, key=family.index))
    return merged


def with_positions(columns: Columns, items: Sequence[Item], options: Options) -> dict[str, Column]:
    """Gives the columns that hold boxes, polygons or points in a layout of their own their type."""
    named = position_keys(columns)
    declared = declaring.declared_keys(list(columns), options)
    typed = dict(columns)
    for key, column in columns.items():
        is_named = evidence.is_named_as_positions(key, column, named)
        if key in declared or column.type is not FieldType.PLAIN or not (is_named or column.storage is Storage.TEXT):
            continue
        numbers = (abs(number) for item in items for number in evidence.positions_in(item.fields.get(key), is_named))
        largest = max(numbers, default=None)
        if guess_type(Evidence(has_positions=largest is not None)).type is FieldType.POSITIONS:
            in_pixels = (largest or 0) > _MOST_FRACTION
            typed[key] = column.but(type=FieldType.POSITIONS, in_pixels=in_pixels, lies_on=MAIN_PICTURE)
    return typed
