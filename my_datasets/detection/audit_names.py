"""Do the pictures' own names hold labels, where nothing else gives a target?"""

import contextlib
import re
from collections.abc import Iterator, Sequence

from my_datasets.conventions.endings import spread
from my_datasets.conventions.names import is_a_devices_name, without_date
from my_datasets.detection.case import WITHOUT_LABELS, Case
from my_datasets.detection.fields import Field, fields_of
from my_datasets.detection.groups import PICTURES_LOOKED_AT
from my_datasets.detection.label_ways import MOST_NUMBERED_CLASSES
from my_datasets.detection.names import spelt, with_pattern
from my_datasets.detection.reading import doubt
from my_datasets.errors import Way, first_few
from my_datasets.labels.sidecars import stem_of
from my_datasets.photos import decode
from my_datasets.photos.limits import BadPhoto
from my_datasets.sources.file import File

_NAMES_LOOKED_AT = 1000
_LEAST_PHOTOS = 20
_LEAST_PHOTOS_A_VALUE = 3
_MOST_FIELDS_OFFERED = 3
_MOST_VIEWS = 3
_MOST_FORMS_OF_A_COUNT = 3
_LONGEST_SHOT = 3
_MOST_GAP = 10  # Between the numbers of files, on average.
_CODE = re.compile(r"(?!(19|20)\d\d$)\d{1,5}|[^\W\d_]{1,2}")  # A year is none.
_LONGEST_TEXT = 15  # Hashes are longer.
_HIGHEST_LINE = 256
_LEAST_WIDTH_OF_A_LINE = 1.8  # In heights.


def _are_lines_of_text(files: Sequence[File]) -> bool:
    with contextlib.suppress(BadPhoto):
        headers = [decode.header(file.read()) for file in spread(files, PICTURES_LOOKED_AT)]
        lines = [one for one in headers if one.height <= min(_HIGHEST_LINE, one.width / _LEAST_WIDTH_OF_A_LINE)]
        return 2 * len(lines) > len(headers)
    return False


def _recurs(field: Field) -> bool:
    return _LEAST_PHOTOS_A_VALUE * len(field.distinct) <= len(field.values)


def _span(field: Field) -> int:
    numbers = [int("".join(re.findall(r"\d", value)) or 0) for value in field.values]
    return max(numbers) - min(numbers)


def _is_a_word(field: Field, has_ids: bool) -> bool:
    """Unless each photo has an id of its own, two or three words more likely tell the views of one thing apart."""
    are_words = _recurs(field) and all(map(str.isalpha, field.values))
    return are_words and (len(field.distinct) > _MOST_VIEWS or has_ids)


def _is_a_code(field: Field) -> bool:
    return _recurs(field) and all(map(_CODE.fullmatch, field.values))


def _has_ids(fields: Sequence[Field]) -> bool:
    """Says whether a field before the last tells each photo from all others."""
    return any(field.after and field.is_an_id for field in fields)


def _without_shots(fields: Sequence[Field]) -> list[Field]:
    """A last number or letter tells the shots of one thing apart, unless another field has an id for each photo."""
    has_ids = _has_ids(fields)
    last = [one for one in fields if one.before and not one.after and max(map(len, one.values)) <= _LONGEST_SHOT]
    return [field for field in fields if has_ids or field not in last]


def _are_from_devices(stems: Sequence[str]) -> bool:
    """A person may have put something before a date."""
    return 2 * sum(is_a_devices_name(without_date(stem) or stem) for stem in stems) > len(stems)


def _parts_of_dates(stems: Sequence[str]) -> set[str]:
    """Returns the numbers that stand only in a date or after it."""
    dated = {number for stem in stems for number in re.findall(r"\d+", stem.removeprefix(without_date(stem)))}
    return dated - {number for stem in stems for number in re.findall(r"\d+", without_date(stem))}


def _spare_numbers(fields: Sequence[Field]) -> list[Field]:
    """Where one field has an id for each photo, a number before it is there for another reason."""
    ids = [number for number, field in enumerate(fields) if field.is_an_id and (field.before or field.after)]
    earlier = fields[: max(ids, default=0)]
    numbers = [field for field in earlier if all(re.fullmatch(r"\d{1,3}", value) for value in field.values)]
    return [field for field in numbers if not (field.is_an_id and _span(field) < 2 * len(field.values))]


def _is_an_amount(field: Field) -> bool:
    """An amount has a sign, a fraction or a unit, where a count has none."""
    amounts = [re.fullmatch(r"(-?\d{1,4}(\.\d+)?)([^\W\d_]{0,3})", value) for value in field.values]
    units = {found[3] for found in amounts if found}
    return all(amounts) and len(units) == 1 and not all(map(str.isdecimal, field.values))


def _is_a_text(field: Field, files: Sequence[File]) -> bool:
    is_short = all(len(value) <= _LONGEST_TEXT for value in field.values)
    is_varied = len(field.forms) > _MOST_FORMS_OF_A_COUNT or field.forms == {"#"}
    only_counts = is_short and len(field.forms) == 1 and _span(field) < _MOST_GAP * len(files)
    return is_short and is_varied and not (_recurs(field) or only_counts) and _are_lines_of_text(files)


def _has_a_label(fields: Sequence[Field], all_fields: Sequence[Field], files: Sequence[File]) -> bool:
    has_ids = _has_ids(all_fields)
    return any(
        _is_a_word(field, has_ids) or _is_a_code(field) or _is_an_amount(field) or _is_a_text(field, files)
        for field in fields
    )


def _ways_for(field: Field, is_spare: bool, files: Sequence[File], case: Case) -> Iterator[Way]:
    def way(what: str, *types: str) -> Way:
        meaning = f"For {what} in the names, such as {first_few(sorted(field.distinct), 3)}"
        found = with_pattern(case.listing, spelt(field.captured_as("label"), case.listing.pictures), meaning)
        return found._replace(arguments={**found.arguments, "types": list(types)})

    if _is_an_amount(field) or (is_spare and not _recurs(field)):
        unit = re.sub(r"^[-\d.]+", "", field.values[0])
        field = field._replace(after=unit + field.after)
        yield way("amounts", "label=number")
    elif _is_a_text(field, files):
        yield way("texts", "label=text")
    elif _recurs(field):
        if field.forms == {"#"} and len(field.distinct) > MOST_NUMBERED_CLASSES:
            yield way("amounts", "label=number")
        yield way("classes")


def _as_a_point(first: Field, second: Field, case: Case) -> Way:
    between = second.before.removeprefix(f"{first.before}*")
    stem = f"{first.before}{{first}}{between}{{second}}{second.after}"
    found = with_pattern(case.listing, spelt(stem, case.listing.pictures), "For both numbers as a vector")
    return found._replace(arguments={**found.arguments, "types": ["label=number"], "label_column": ["first", "second"]})


def ways_to_labels(case: Case) -> list[Way]:
    """Returns a way for each field that may be the label, if any is likely to be."""
    files = [sample.file for sample in case.samples]
    stems = [stem_of(file.path) for file in spread(files, _NAMES_LOOKED_AT)]
    if not stems or _are_from_devices(stems):
        return []
    parts_of_dates = _parts_of_dates(stems)
    all_fields = _without_shots(fields_of(stems))
    fields = [field for field in all_fields if not field.distinct <= parts_of_dates]
    numbers = [field for field in _spare_numbers(all_fields) if field in fields]
    if len(set(stems)) < _LEAST_PHOTOS:  # Among a few names, only several words stand out from chance.
        is_likely = any(_is_a_word(field, has_ids=False) for field in fields)
    else:
        is_likely = bool(numbers) or _has_a_label(fields, all_fields, files)
    if not is_likely:
        return []
    of_each_field = [list(_ways_for(field, field in numbers, files, case)) for field in fields]
    offered = [own for own in of_each_field if own][:_MOST_FIELDS_OFFERED]
    ways = [way for own in offered for way in own]
    return [*ways, _as_a_point(numbers[0], numbers[1], case)] if len(numbers) == 2 else ways


def hold_no_labels(case: Case) -> None:
    options = case.given.options
    has_columns = any(labels.keys() for labels in case.part.labels.all)
    if case.has_a_target or has_columns or case.has_stated_classes or options.ignores("label") or options.group_by:
        return
    if ways := ways_to_labels(case):
        examples = first_few((sample.name for sample in spread(case.samples, 2)), 2)
        raise doubt(
            f"The photos of {case.listing.name} would have no labels, and their names may hold some, as in {examples}. "
            "Choose what to build.",
            *ways,
            WITHOUT_LABELS,
        )
