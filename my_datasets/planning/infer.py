"""Each column's type is decided here, once: as it is declared, as its source knows it, or else by a guess."""

import math
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import cast

from my_datasets.conventions import evidence
from my_datasets.conventions.names import position_keys
from my_datasets.errors import DataError, Undecided, UsageError, Way, suggest
from my_datasets.example.box_formats import MOST_FRACTION
from my_datasets.example.columns import (
    FILENAME,
    MAIN_KEYS,
    PICTURE_ENDING,
    PICTURE_TYPES,
    SIDE_B,
    ClassColumn,
    Column,
    Columns,
    FieldType,
    NumberColumn,
    PlainColumn,
    PositionsColumn,
    Role,
    Storage,
    TagsColumn,
    targets_objects,
    with_reference_image,
)
from my_datasets.example.conditions import column_called, find_column
from my_datasets.labels.tables import numbers
from my_datasets.options import Options, if_no_positions
from my_datasets.planning import boxes, pictures
from my_datasets.planning.columns import (
    OF_SEVERAL_ROWS,
    Cells,
    Inferred,
    as_given,
    cells_of,
    guessed_label_type,
    parsed_as,
    retyped,
)
from my_datasets.planning.sample import NOTHING, Sample, source_key, source_key_note, with_key_renamed
from my_datasets.sources.listing import Listing, Log
from my_datasets.sources.rows import Cell, Labels, Row
from my_datasets.spec import Kind


def infer(
    samples: list[Sample], found: Sequence[Labels], listings: Sequence[Listing], kind: Kind, options: Options, log: Log
) -> tuple[list[Sample], dict[str, Column]]:
    """Gives the samples their values, and returns them with the columns. Those that lack a picture or a box go."""
    inference = _Inference(samples, found, options, log)
    main = pictures.main_columns(kind, options, listings, inference.known.get(SIDE_B))
    columns = inference.columns(taken={*main, FILENAME})
    samples = pictures.with_all_pictures(samples, columns, log)
    samples = boxes.with_objects(samples, columns, options, log)
    if kind is Kind.PHOTOS and "label" not in columns and not targets_objects(columns):
        columns = {"label": ClassColumn(), **columns}
    is_typed = bool(found) and all(labels.is_typed for labels in found)
    if not is_typed:
        columns |= _positions(columns, samples, inference.declared)
        columns |= _roles(columns, samples, kind, inference)
    main_key = next(iter(main))
    for key, column in columns.items():
        if column.has_geometry and (column.reference_image == "image" or not (column.reference_image or is_typed)):
            columns[key] = with_reference_image(column, main_key)
    if kind is Kind.PAIRED and not all(sample.has_side_b for sample in samples):
        _refuse_positions_in_halves(columns)
    return samples, {**main, FILENAME: PlainColumn(storage=Storage.TEXT), **columns}


class _Inference:
    def __init__(self, samples: Sequence[Sample], found: Sequence[Labels], options: Options, log: Log) -> None:
        self._samples = samples
        self._options = options
        self._log = log
        self._labels_of = {key: labels for labels in found for key in labels.keys()}  # noqa: SIM118
        self._picture_keys = {
            key for labels in found for key in labels.picture_keys() if self._labels_of[key] is labels
        }
        self.known = {key: labels.columns[key] for key, labels in self._labels_of.items() if key in labels.columns}
        self._label_keys = self._find_label_keys(found)
        self.declared = self._find_declared({key.casefold() for labels in found for key in labels.used.keys})
        self._types = {key: one.types[key] for key, one in self._labels_of.items() if key in one.types}
        self._types |= {key: own for one in found if one.label_keys for key, own in one.types.items()}
        self._types |= self.declared
        self._cells = {
            key: cells_of(key, [sample.rows.get(key, ()) for sample in samples])
            for key in self._labels_of
            if key not in self._picture_keys
        }
        self.has_own_label = False  # The label is a column of the source, and no folder's name.

    def _find_label_keys(self, found: Sequence[Labels]) -> Sequence[str]:
        """Returns the columns that have yet to become the label."""
        if any("label_column" in labels.used.options for labels in found):
            return [key for labels in found for key in labels.label_keys]
        keys = list(self._labels_of)
        stated = [key if key in keys else key.removesuffix(PICTURE_ENDING) for key in self._options.label_keys(keys)]
        if stated and not keys:
            raise UsageError("label_column needs a table. Give one with --labels.")
        label_keys = [find_column("label_column", key, keys) for key in stated]
        return [] if label_keys == ["label"] else label_keys

    def _find_declared(self, used: Collection[str]) -> dict[str, FieldType]:
        keys = list(self._labels_of)
        has_folders = any("label" in sample.values for sample in self._samples)
        declared = {}
        for key, field_type in self._options.declared.items():
            is_a_label = key == "label" and (has_folders or self._label_keys or field_type is FieldType.CLASS)
            if column := column_called(key, keys) or ("label" if is_a_label else None):
                declared[column] = field_type
            elif key not in MAIN_KEYS and key.casefold() not in used and (key + PICTURE_ENDING).casefold() not in used:
                advice = suggest(key, keys) if keys else "Give a table of columns with --labels."
                if key == "label" and keys:
                    advice = f"Say which column is the label with --label-column. {advice}"
                raise UsageError(f"types names '{key}', and no column, file ending or folder is called so. {advice}")
        return {key: field_type for key, field_type in declared.items() if key not in MAIN_KEYS}

    def columns(self, taken: Collection[str]) -> dict[str, Column]:
        """Types every key, and gives the samples their values. A key that is `taken` is stored under another."""
        self._settle_decimal_marks()
        inferred = {key: self._infer(key) for key in self._labels_of if key != SIDE_B or key not in self._picture_keys}
        inferred = self._with_label(inferred)
        for key in sorted(set(inferred).intersection(taken)):
            stored_as = source_key(key, inferred)
            self._rename(inferred, key, stored_as)
            self._log.note(source_key_note(key, stored_as))
        self.has_own_label = "label" in inferred
        own_values: list[dict[str, object]] = [{} for _ in self._samples] if inferred else []
        for key, (_, values) in inferred.items():
            for number, value in values.items():
                own_values[number][key] = value
        for sample, own in zip(self._samples, own_values, strict=False):
            sample.values = own if self.has_own_label else {**sample.values, **own}
            sample.rows = NOTHING
        return {key: column for key, (column, _) in inferred.items()}

    def _settle_decimal_marks(self) -> None:
        """One table has one decimal mark, which any of its columns may show."""
        by_labels = defaultdict(list)
        for key in self._cells:
            by_labels[id(self._labels_of[key])].append(key)
        for keys in by_labels.values():
            may_be_numbers = [key for key in keys if self._types.get(key) in (None, FieldType.NUMBER, FieldType.PLAIN)]
            columns = (self._cells[key].raw.values for key in may_be_numbers if key not in self.known)
            convention = numbers.convention_of(columns, self._labels_of[keys[0]].decimal_mark)
            for key in keys:
                self._cells[key] = self._cells[key]._replace(raw=self._cells[key].raw._replace(convention=convention))

    def _type_of(self, key: str) -> FieldType | None:
        if key in self._label_keys and len(self._label_keys) > 1:
            return FieldType.NUMBER
        if key in self._label_keys and key not in self.known:
            return self._types.get("label") or self._types.get(key)
        return self._types.get(key)

    def _infer(self, key: str) -> Inferred:
        is_replaced = key == "label" and bool(self._label_keys) and key not in self._label_keys
        field_type = None if is_replaced else self._type_of(key)
        if field_type and (field_type in PICTURE_TYPES) != (key in self._picture_keys):
            holds = "pictures" if key in self._picture_keys else "no pictures"
            raise UsageError(f"'{key}' holds {holds}, so it cannot have the type {field_type}. Check --type.")
        if key in self._picture_keys:
            known = self.known.get(key)
            return Inferred(
                pictures.further_column(key, self._samples, known, field_type, self._options, self._log), {}
            )
        return self._typed(
            self._cells[key], self.known.get(key), field_type, is_label=key == "label" and not is_replaced
        )

    def _typed(self, cells: Cells, known: Column | None, field_type: FieldType | None, is_label: bool) -> Inferred:
        is_open = is_label and known is not None and known.type is FieldType.PLAIN and not known.is_list
        if known and (field_type is known.type or (field_type is None and not is_open)):
            return as_given(cells, known)
        if known:
            changed = retyped(cells, known, field_type)
            if isinstance(changed, Column):
                return as_given(cells, changed)
            cells = changed
        if is_label and field_type is None:
            field_type = guessed_label_type(cells.raw, self._options, self._log)
        allows_several_rows = any(one in OF_SEVERAL_ROWS for one in self._types.values())
        is_repeatable = allows_several_rows and field_type is None
        return parsed_as(cells, field_type, self._options.classes if is_label else (), is_repeatable, self._log)

    def _rename(self, inferred: dict[str, Inferred], old: str, new: str) -> None:
        inferred[new] = inferred.pop(old)
        for sample in self._samples if inferred[new].column.is_picture else ():
            sample.pictures = with_key_renamed(sample.pictures, old, new)

    def _with_label(self, inferred: dict[str, Inferred]) -> dict[str, Inferred]:
        """Settles what the column `label` holds. Without one, the class folders are the labels."""
        keys = self._label_keys
        label_type = self._types.get("label")
        if len(keys) > 1:
            vector = _vector([inferred[key] for key in keys], keys, label_type, self._samples)
            others = {key: one for key, one in inferred.items() if key not in keys or self._options.goes_by(key)}
            return others | {"label": vector}
        if keys and keys[0] in self._picture_keys:
            self._rename(inferred, keys[0], "label")
        elif keys:
            known = self.known.get(keys[0])
            is_open = known is not None and known.type is FieldType.PLAIN and known.is_list and not label_type
            inferred["label"] = self._typed(
                self._cells[keys[0]], None if is_open else known, label_type or self._types.get(keys[0]), True
            )
        elif "label" not in inferred and label_type not in (None, FieldType.CLASS):
            inferred["label"] = self._typed(self._folder_cells(), None, label_type, True)
        self._set_aside_what_is_no_label(inferred, label_type)
        return inferred

    def _set_aside_what_is_no_label(self, inferred: dict[str, Inferred], label_type: FieldType | None) -> None:
        label = inferred.get("label")
        if label and label.column.type is FieldType.PLAIN and not label_type:
            stored_as = source_key("label", inferred)
            self._rename(inferred, "label", stored_as)
            advice = "If it is the target, add --type label=tags or --type label=number."
            self._log.note(f"{source_key_note('label', stored_as)} {advice}")
        elif label and label.column.type is FieldType.CLASS and not label.values:
            del inferred["label"]
            self._log.note("The column 'label' is empty, so any class folders are the labels.")

    def _folder_cells(self) -> Cells:
        """Class folders may be named by amounts, or by several tags."""
        folders = (sample.values.get("label") for sample in self._samples)
        rows = [
            [Row(sample.name, values={"label": Cell(str(folder))})] if folder else []
            for sample, folder in zip(self._samples, folders, strict=True)
        ]
        cells = cells_of("label", rows)
        return cells._replace(raw=cells.raw._replace(convention=numbers.Convention(".")))


def _from_flags(
    vectors: Sequence[Sequence[float]], keys: Sequence[str], field_type: FieldType | None, samples: Sequence[Sample]
) -> Inferred:
    """Makes tags or classes of columns that hold 1 for yes."""
    for sample, vector in zip(samples, vectors, strict=True):
        for key, number in zip(keys, vector, strict=True):
            if number not in (0, 1, -1) and not math.isnan(number):
                raise DataError(
                    f"'{key}' is {number:g} for {sample.name}, and a tag's column holds 1 for yes and 0 or -1 for no. "
                    "Give --type label=number."
                )
    tags = [[index for index, number in enumerate(vector) if number == 1] for vector in vectors]
    if field_type is FieldType.TAGS:
        return Inferred(TagsColumn(names=tuple(keys)), dict(enumerate(tags)))
    for sample, own in zip(samples, tags, strict=True):
        if len(own) > 1:
            problem = f"{sample.name} has a 1 in both '{keys[own[0]]}' and '{keys[own[1]]}', so they are no classes."
            raise Undecided(problem, Way("For tags", {"types": ["label=tags"]}))
    return Inferred(ClassColumn(names=tuple(keys)), {number: own[0] for number, own in enumerate(tags) if own})


def _vector(
    parts: Sequence[Inferred], keys: Sequence[str], field_type: FieldType | None, samples: Sequence[Sample]
) -> Inferred:
    """Makes one label of several columns of numbers."""
    if field_type not in (None, FieldType.NUMBER, FieldType.TAGS, FieldType.CLASS):
        raise UsageError(
            f"Several label columns make numbers, tags or classes, and not the type {field_type}. Name one column."
        )
    for key, part in zip(keys, parts, strict=True):
        if part.column.shape:
            raise DataError(f"'{key}' holds lists, and each of several label columns is one number. Name it alone.")
    vectors = [[cast(float, part.values.get(number, math.nan)) for part in parts] for number in range(len(samples))]
    if field_type in (None, FieldType.NUMBER):
        storage = Storage.DOUBLE if any(part.column.storage is Storage.DOUBLE for part in parts) else Storage.FLOAT
        return Inferred(NumberColumn(storage=storage, names=tuple(keys), shape=(len(keys),)), dict(enumerate(vectors)))
    return _from_flags(vectors, keys, field_type, samples)


def _positions(columns: Columns, samples: Sequence[Sample], declared: Collection[str]) -> dict[str, Column]:
    """Returns the plain columns that hold boxes, polygons or points in a layout of their own."""
    named = position_keys(columns)
    found: dict[str, Column] = {}
    for key, column in columns.items():
        is_named = evidence.is_named_as_positions(key, column, named)
        if key in declared or column.type is not FieldType.PLAIN or not (is_named or column.storage is Storage.TEXT):
            continue
        values = (sample.values.get(key) for sample in samples)
        largest = max((abs(one) for value in values for one in evidence.positions_in(value, is_named)), default=None)
        if largest is not None:
            found[key] = replace(column.as_kind(PositionsColumn), in_pixels=largest > MOST_FRACTION)
    return found


def _targets_of_a_photo(columns: Columns, declared: Mapping[str, FieldType]) -> list[str]:
    if declared:
        typed = [key for key in declared if declared[key] is not FieldType.PLAIN]
        return [key for key in typed if declared[key] is not FieldType.PHOTO] or typed
    masks = [key for key, one in columns.items() if one.type is FieldType.MASK and one.storage is Storage.IMAGE]
    return [*masks, *(key for key, column in columns.items() if column.type is FieldType.TEXT)]


def _target(columns: Columns, samples: Sequence[Sample], kind: Kind, inference: _Inference) -> str | None:
    """Returns the column that a model should give, or None for the usual one."""
    declared: Mapping[str, FieldType] = {key: one for key, one in inference.declared.items() if key in columns}
    if kind is Kind.UNPAIRED or any(column.role is Role.TARGET for column in columns.values()):
        return None
    if kind is Kind.PAIRED:
        candidates = ["label"] if "label" in declared else [key for key in declared if declared[key] is FieldType.MASK]
    elif inference.has_own_label or len({sample.values.get("label") for sample in samples} - {None}) > 1:
        return None
    else:
        candidates = _targets_of_a_photo(columns, declared)
    return candidates[0] if len(candidates) == 1 else None


def _roles(columns: Columns, samples: Sequence[Sample], kind: Kind, inference: _Inference) -> dict[str, Column]:
    changed = {
        key: replace(columns[key], role=Role.INPUT)
        for key, field_type in inference.declared.items()
        if field_type in (FieldType.PHOTO, FieldType.VALUES) and key != "label" and key in columns
    }
    if target := _target(columns, samples, kind, inference):
        changed[target] = replace(columns[target], role=Role.TARGET)
    return changed


def _refuse_positions_in_halves(columns: Columns) -> None:
    for key, column in columns.items():
        if column.has_geometry and not column.is_picture:
            raise DataError(
                f"Cutting the pictures in half would make the positions in '{key}' wrong. "
                f"Build without --paired, or give the sides as --a and --b.{if_no_positions(columns)}"
            )
