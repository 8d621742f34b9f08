"""What only the labels themselves show: that a class is spelt in two ways, and that classes go by their values."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence

from my_datasets.conventions.labels import may_be_amounts
from my_datasets.conventions.splits import Split
from my_datasets.errors import Undecided, Way, first_few
from my_datasets.example.columns import ClassColumn, FieldType
from my_datasets.planning.classes import classes_of, labels_in, ordered_key
from my_datasets.planning.gather import Gathered
from my_datasets.planning.plan import Plan
from my_datasets.planning.sample import Sample


def _lie_side_by_side(samples: Sequence[Sample], spellings: Sequence[str]) -> bool:
    parents = defaultdict(set)
    for folder in {sample.file.folder for sample in samples}:
        parts = unicodedata.normalize("NFC", folder).split("/")
        for depth, part in enumerate(parts):
            if part in spellings:
                parents[tuple(parts[:depth])].add(part)
    return any(len(names) > 1 for names in parents.values())


def _merged(samples: Sequence[Sample], key: str, lists: Sequence[Sequence[str]]) -> dict[str, str]:
    """The spelling of a list of classes wins, the first source's first, and else the commonest in train."""
    listed = [name for own in lists for name in own]
    by_word = defaultdict(list)
    for name in sorted({label for label in labels_in(samples, key) if isinstance(label, str)} | set(listed)):
        by_word[unicodedata.normalize("NFKC", name).strip().rstrip(".").casefold()].append(name)
    new_names: dict[str, str] = {}
    for word, spellings in by_word.items():
        if len(word) < 2 or len(spellings) < 2 or any(sum(name in own for name in spellings) > 1 for own in lists):
            continue
        if not _lie_side_by_side(samples, spellings):
            counts = Counter(labels_in((sample for sample in samples if sample.split is Split.TRAIN), key))
            commonest = max(spellings, key=lambda name: (name == name.strip(), counts[name]))
            best = next((name for name in listed if name in spellings), commonest)
            new_names |= {name: best for name in spellings if name != best}
    return new_names


def spellings(part: Gathered, sources: Sequence[Gathered]) -> Way | None:
    """Single letters, folders that lie side by side and the entries of a list of classes stay apart."""
    options = part.options
    found: dict[str, str] = {}
    for key, column in part.columns.items():
        if isinstance(column, ClassColumn) and not (column.names and options.classes):
            lists = [source.columns[key].names for source in sources if key in source.columns]
            found |= _merged(part.samples, key, [options.classes] if options.classes else lists)
    found = {old: new for old, new in found.items() if old not in options.new_names}
    if not found:
        return None
    renames = {old.strip(): options.new_names.get(new, new) for old, new in found.items()}
    merged = first_few(f"'{old}' is '{new}'" for old, new in found.items())
    return Way(f"Classes that are spelt in two ways are one: {merged}.", {"rename": renames | dict(options.new_names)})


def numeric_order(part: Gathered) -> Way | None:
    """Classes whose names are whole numbers go by their values."""
    key = ordered_key(part.samples, part.columns, part.kind)
    if key is None or part.options.classes:
        return None
    labels = set(labels_in(part.samples, key))
    column = part.columns[key]
    if key == "label" and column.type is FieldType.CLASS and not column.names and key not in part.options.declared:
        _refuse_amounts(labels, len(part.samples))
    by_value, by_name = (classes_of(labels, column.names, (), is_by_value).names for is_by_value in (True, False))
    return Way("", {"classes": by_value}) if by_value != by_name else None


def kept_order(part: Gathered, plan: Plan) -> Way | None:
    """States the order that the last build has given the classes, so that the command has it too."""
    key = ordered_key(part.samples, part.columns, part.kind)
    if key is None:
        return None
    names = plan.schema.columns[key].names
    unaided = classes_of(labels_in(part.samples, key), part.columns[key].names, part.options.classes, by_value=False)
    return Way("", {"classes": names}) if names != unaided.names else None


def _refuse_amounts(labels: Collection[object], photo_count: int) -> None:
    if may_be_amounts(labels, photo_count):
        numbers = sorted(label for label in labels if isinstance(label, int))
        raise Undecided(
            f"The labels are whole numbers from {numbers[0]:,} to {numbers[-1]:,}, which is far more classes than "
            f"{photo_count:,} photos can fill. Say what they are.",
            Way("For amounts, such as ages or prices", {"types": ["label=number"]}),
            Way("For classes", {"types": ["label=class"]}),
        )
