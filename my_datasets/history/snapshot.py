"""A `Snapshot` is all that two builds are compared by. A built dataset gives one, and so does a lock."""

import contextlib
import functools
import hashlib
import json
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from my_datasets.example.columns import FILENAME, Columns, MaskColumn, Storage, counted_key, target_key
from my_datasets.example.verdicts import Outcome
from my_datasets.files import Json
from my_datasets.history.entries import Entry, entry_name, target_text
from my_datasets.options import OPTION_NAMES, Options, Shapes
from my_datasets.photos.identity import digest, identity_of, identity_of_all
from my_datasets.stored.dataset import Stored
from my_datasets.stored.record import EXAMPLES_NAME

_ID_LETTERS = 12
_OF_A_FEATURE = ("storage", "type", "dtype", "value_range")
NO_VALUES = ("fold", "video", "source", FILENAME)  # They follow from an example's name or its place.


@dataclass(frozen=True)
class Snapshot:
    read_lines: Callable[[], Sequence[str]]  # It gives a sorted line for each example.
    classes: Mapping[str, tuple[str, ...]]  # The names of the numbers, for each feature that has any.
    options: Options  # With those that were found.
    given: Json = field(default_factory=dict)  # The options as they were given.
    features: Mapping[str, Json] = field(default_factory=dict)
    id: str = ""

    @functools.cached_property
    def lines(self) -> Sequence[str]:
        return self.read_lines()

    def entries(self) -> Iterator[Entry]:
        return map(Entry.parse, self.lines)


def classes_in(columns: Columns) -> dict[str, tuple[str, ...]]:
    numbered = (key for key, one in columns.items() if one.storage is Storage.LABEL or isinstance(one, MaskColumn))
    return {key: columns[key].names for key in numbered}


def features_in(columns: Columns) -> dict[str, Json]:
    return {key: {name: getattr(one, name, None) for name in _OF_A_FEATURE} for key, one in columns.items()}


def shown_key(columns: Columns) -> str | None:
    """Returns the column whose value is an entry's target."""
    key = counted_key(columns) or target_key(columns)
    return key if key and not columns[key].is_picture else None


def id_of(lines: Sequence[str], columns: Columns, options: Options) -> str:
    features = {
        key: [one.type, one.names, getattr(one, "lossless", False), getattr(one, "mask_values", ())]
        for key, one in columns.items()
    }
    hashed = hashlib.sha256(json.dumps([features, options.chosen(Shapes.PICTURES)], sort_keys=True).encode())
    for line in lines:
        hashed.update(f"{line}\n".encode())
    return hashed.hexdigest()[:_ID_LETTERS]


def _files_of_examples(stored: Stored) -> dict[tuple[str, str], list[Json]]:
    files: dict[tuple[str, str], list[Json]] = defaultdict(list)
    with contextlib.suppress(FileNotFoundError):
        for row in stored.manifest():
            if row["outcome"] in (Outcome.KEPT, Outcome.CONVERTED):
                files[row.get("part_of") or row["path"], row["split"]].append(row)
    return files


def lines_from_records(stored: Stored) -> list[str]:
    """Makes the lines where no plan did: for earlier formats, and for a builder's own code.

    The stored bytes of a converted picture depend on Pillow, so the hash of its file stands for it.
    """
    columns = stored.columns
    files = _files_of_examples(stored)
    main_key = next(iter(stored.image_keys), None)
    key = shown_key(columns)
    plain = sorted(name for name, one in columns.items() if not one.is_picture and name not in NO_VALUES)
    counts: Counter[str] = Counter()
    lines = []
    for split, values in stored.examples():
        stored_picture = identity_of(values[main_key]) if main_key else ""
        path = str(values.get(FILENAME) or stored_picture)
        first, *others = sorted(files.get((path, split), [{}]), key=lambda row: "part_of" in row)
        name = entry_name(path, first.get("source", "") if stored.record.kind == "unpaired" else "")
        is_as_stored = first.get("outcome") != Outcome.CONVERTED or not first["sha256"]
        named = {
            one: target_text(values[one], columns[one].names) for one in plain if columns[one].storage is Storage.LABEL
        }
        entry = Entry(
            name=f"{name}#{counts[name]}" if counts[name] else name,
            split=split,
            fold=str(values.get("fold", "")).replace("-1", "") if stored.record.options.get("folds") else "",
            target=target_text(values.get(key), columns[key].names) if key else "",
            picture=stored_picture if is_as_stored else first["sha256"][: len(stored_picture)],
            partners=identity_of_all(row["sha256"] or "" for row in others),
            values="r" + digest(repr([named.get(one, values.get(one)) for one in plain]).encode()),
        )
        counts[name] += 1
        lines.append(entry.as_line())
    return sorted(lines)


def _lines_of(stored: Stored) -> list[str]:
    with contextlib.suppress(FileNotFoundError, UnicodeDecodeError):
        lines = stored.file(EXAMPLES_NAME).read_bytes().decode().split("\n")[:-1]
        if len(lines) == sum(stored.record.splits.values()) and all(line.count("\t") == 6 for line in lines):
            return lines
    return lines_from_records(stored)


def snapshot_of(stored: Stored) -> Snapshot:
    record = stored.record
    read = {name: value for name, value in record.reading.items() if name in OPTION_NAMES}
    return Snapshot(
        read_lines=functools.partial(_lines_of, stored),
        classes=classes_in(stored.planned_columns | stored.columns),
        options=Options().updated(read or record.options),
        given=Options().updated(record.options).chosen(),
        features=features_in(stored.columns),
        id=record.id,
    )
