"""The fields of the items, from the source, a table and the files beside the photos, and which of them is the label."""

import dataclasses
from collections.abc import Sequence
from typing import cast

from my_datasets.errors import UsageError
from my_datasets.example.columns import (
    OBJECT_LABEL,
    PICTURE_ENDING,
    PICTURE_TYPES,
    Columns,
    FieldType,
    Storage,
    targets_objects,
)
from my_datasets.options import Options
from my_datasets.planning import beside, classes, declaring, types
from my_datasets.planning.box_columns import with_declared_boxes
from my_datasets.planning.items import Item, Labelled, Step, find_column
from my_datasets.planning.label_table import LabelTable, columns_in_use
from my_datasets.sources.entry import Listing


class Labeller:
    """It first takes the files that belong to a photo out of `listings`, so that the layout is that of the photos."""

    def __init__(self, listings: Sequence[Listing], options: Options) -> None:
        self._options = options
        self._table = LabelTable(options, listings) if options.labels else None
        if options.id_column and not self._table:
            raise UsageError("id_column needs a table. Give one with --labels.")
        if self._table:
            listings = list(map(self._table.without_its_masks, listings))

        self._columns = types.merged_columns(listings)
        self._absorbed = [key for listing in listings for key in listing.main_keys]
        if self._table:
            self._absorbed += [key.removesuffix(PICTURE_ENDING) for key in self._table.columns if key != "label"]
        self.listings, self._beside = beside.set_apart(listings, self._keys_of_files())

    def _keys_of_files(self) -> dict[str, FieldType]:
        declared = self._options.declared
        known = {key.casefold() for key in (*self._columns, *self._absorbed, *declaring.MAIN_KEYS)}
        if self._options.label_column or (self._table and declared.get("label") not in PICTURE_TYPES):
            known.add("label")
        if self._table and "label" in self._table.columns:
            known.add("label")
        return {key: field_type for key, field_type in declared.items() if key.casefold() not in known}

    def label(self, step: Step, objects: Columns) -> Labelled:
        """`objects` are the columns that annotations have given the items."""
        options = self._options
        labelled = Labelled(step, {**self._columns, **objects})
        if not step.items:
            return labelled
        for files in self._beside:
            labelled = beside.attach(labelled, files, options.classes)
        if self._table:
            labelled = self._table.attach(labelled)

        if keys := self._label_keys(labelled):
            labelled = declaring.with_label_from(labelled, keys, options, columns_in_use(options))
        labelled = declaring.with_declared_types(labelled, options, [*self._absorbed, *keys])
        if not any(listing.is_typed for listing in self.listings):
            labelled = declaring.with_scores_as_numbers(labelled, options)
        return _with_labels(with_declared_boxes(labelled, options))

    def _label_keys(self, labelled: Labelled) -> Sequence[str]:
        """The columns that have yet to become the label."""
        if self._table:
            return self._table.label_keys if len(self._table.label_keys) > 1 else ()
        if self._options.label_column and not labelled.columns:
            raise UsageError("label_column needs a table. Give one with --labels.")
        columns = list(labelled.columns)
        stated = [
            key if key in columns else key.removesuffix(PICTURE_ENDING) for key in self._options.label_keys(columns)
        ]
        return [find_column("label_column", key, columns) for key in stated]


def _with_labels(labelled: Labelled) -> Labelled:
    """The items with the labels of their fields in place of their folders'."""
    step, columns = labelled
    column = columns.get("label")
    if column is None:
        return _with_object_classes(labelled) if targets_objects(columns) else labelled
    if classes.label_column(columns, step.items) or classes.is_other_target(column):
        labels = (item.fields.get("label") for item in step.items)
        hashable = (tuple(label) if isinstance(label, list) else label for label in labels)
        items = [dataclasses.replace(item, label=label) for item, label in zip(step.items, hashable, strict=True)]
        return Labelled(step._replace(items=items), columns)
    if column.storage is Storage.TEXT and not column.is_list:
        note = "The column 'label' is empty, so any class folders are the labels."
        others = {key: one for key, one in columns.items() if key != "label"}
        return Labelled(step._replace(notes=[*step.notes, note]), others)
    return labelled


def _with_object_classes(labelled: Labelled) -> Labelled:
    """For `where` and `stratify`, the classes of a photo's objects are its tags."""
    names = labelled.columns[OBJECT_LABEL].names
    items = []
    for item in labelled.step.items:
        labels = set(cast(list[object], item.fields.get(OBJECT_LABEL) or ()))
        tags = (names[one] if isinstance(one, int) and 0 <= one < len(names) else str(one) for one in labels)
        items.append(Item(item.entry, item.stage, item.side, tuple(sorted(tags))))
    return labelled._replace(step=labelled.step._replace(items=items))
