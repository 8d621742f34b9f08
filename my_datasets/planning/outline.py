"""What a plan would build, in a few words and counts, before any picture is checked."""

from collections import Counter
from collections.abc import Iterator

from my_datasets.errors import first_few
from my_datasets.example.columns import FieldType, counted_key, target_key, targets_objects
from my_datasets.planning.classes import labels_in
from my_datasets.planning.plan import Plan
from my_datasets.planning.sample import Sample
from my_datasets.sources.video import is_video
from my_datasets.spec import Kind


def _numbers(sample: Sample, key: str, plan: Plan) -> list[int]:
    numbers = (plan.maker.numbers[key].get(label, -1) for label in labels_in([sample], key))
    return [number for number in numbers if isinstance(number, int)]


def label_counts(plan: Plan) -> dict[str, Counter[tuple[int, ...]]]:
    """Returns, for each split, how many examples have each class or list of them."""
    key = counted_key(plan.schema.columns)
    if key is None or key not in plan.maker.numbers:
        return {}
    return {split: Counter(tuple(_numbers(one, key, plan)) for one in own) for split, own in plan.splits.items()}


def label_text(sample: Sample, plan: Plan) -> str:
    """Returns a sample's target as a person would read it."""
    columns = plan.schema.columns
    key = counted_key(columns)
    if key and key in plan.maker.numbers:
        return ", ".join(dict.fromkeys(columns[key].names[n] for n in _numbers(sample, key, plan) if n >= 0))
    if partners := sample.further_files():
        return partners[0][1].path
    value = sample.value(target_key(columns) or "label")
    return "" if value is None else str(value)


def _targets(plan: Plan) -> Iterator[str]:
    columns = plan.schema.columns
    key = counted_key(columns)
    if plan.kind is Kind.UNPAIRED:
        return
    if key and columns[key].names:
        what = "objects" if targets_objects(columns) else "tags" if columns[key].type is FieldType.TAGS else "classes"
        names = columns[key].names
        yield f"{what} {' and '.join(names) if len(names) < 3 else first_few(names, 4)}"
    for key, column in columns.items():
        is_target = key == target_key(columns) and column.type not in (FieldType.CLASS, FieldType.TAGS, FieldType.PHOTO)
        if is_target or column.is_exact:
            yield f"'{key}' of the type {column.type}"


def outline(plan: Plan) -> str:
    """Returns words such as "12 photos, classes cat and dog"."""
    samples = [sample for own in plan.splits.values() for sample in own]
    videos = sum(is_video(sample.file) for sample in samples)
    counts = {"pair" if plan.kind is Kind.PAIRED else "photo": len(samples) - videos, "video": videos}
    words = [" and ".join(f"{count:,} {noun}{'s' * (count > 1)}" for noun, count in counts.items() if count)]
    if len(plan.splits) > 1:
        words += [f"{len(own):,} in {split}" for split, own in plan.splits.items()]
    return ", ".join([*words, *(list(_targets(plan)) or ["no labels"] * (plan.kind is Kind.PHOTOS))])
