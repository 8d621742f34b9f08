"""A JSON document as a table: a list of records, or an object whose keys are the photos' names."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from my_datasets.labels.tables.cells import FILE_COLUMN, NamesPhoto, column_name
from my_datasets.sources.rows import Row

_Record = dict[str, object]


def without_repeats(pairs: Sequence[tuple[str, object]]) -> _Record:
    """Of two values under one key, the json module would silently keep the last."""
    record = dict(pairs)
    if repeated := [key for key, value in pairs if value != record[key]]:
        raise ValueError(f"the key {repeated[0]!r} has two different values")
    return record


def _as_record(item: _Record | list[object]) -> _Record:
    return item if isinstance(item, dict) else {f"column_{number}": cell for number, cell in enumerate(item, 1)}


def _name_a_file(records: Sequence[_Record], names_photo: NamesPhoto) -> bool:
    """A number may name a photo by chance."""
    texts = (value for record in records for _, value in _leaves(record, "") if isinstance(value, str))
    return any(names_photo(text) for text in texts if not text.isdecimal())


def _records(content: object, names_photo: NamesPhoto) -> list[_Record]:
    if isinstance(content, list):
        return [_as_record(one) for one in content if isinstance(one, dict | list)]
    if not isinstance(content, dict):
        return []
    if any(map(names_photo, content)):
        return [
            {FILE_COLUMN: name, **(value if isinstance(value, dict) else {"value": value})}
            for name, value in content.items()
        ]
    parts = {key: _records(part, names_photo) for key, part in content.items()}
    about_photos = {key: records for key, records in parts.items() if _name_a_file(records, names_photo)}
    if len(about_photos) > 1:  # As with a list for each split.
        return [{"part": key, **record} for key, records in about_photos.items() for record in records]
    return max((about_photos or parts).values(), key=len, default=[])


def _leaves(value: object, key: str) -> Iterator[tuple[str, object]]:
    if isinstance(value, dict):
        for name, inner in value.items():
            yield from _leaves(inner, f"{key}/{name}" if key else column_name(name))
    elif isinstance(value, list):
        for inner in value:
            yield from _leaves(inner, key)
    elif value is not None:
        yield key, value


def _flat(records: Sequence[_Record]) -> list[_Record]:
    """Nested keys are joined by slashes. A column holds lists only if some record has several values in it."""
    gathered = []
    for record in records:
        values = defaultdict(list)
        for key, value in _leaves(record, ""):
            values[key].append(value)
        gathered.append(values)
    lists = {key for values in gathered for key, own in values.items() if len(own) > 1}
    return [{key: own if key in lists else own[0] for key, own in values.items()} for values in gathered]


def rows_in(content: object, name: str, names_photo: NamesPhoto) -> list[Row]:
    """A row's line is its place among the records."""
    return [Row(name, number, cells) for number, cells in enumerate(_flat(_records(content, names_photo)), 1)]
