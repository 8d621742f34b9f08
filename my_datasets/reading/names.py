"""The names of a dataset's classes, in the order of their numbers."""

from my_datasets.errors import UsageError, first_few, suggest
from my_datasets.example.columns import FieldType
from my_datasets.files import PathLike
from my_datasets.reading import opened
from my_datasets.reading.opened import Opened

_HOW_TO_NAME = {
    FieldType.MASK: "Build it with --mask-classes to name its ids.",
    FieldType.NUMBER: "Only a vector of several label columns has names.",
}


def class_names(name: str, feature: str = "label", *, data_dir: PathLike | None = None) -> list[str]:
    """Returns the names of a feature's classes, tags or mask ids, by their numbers; or of the numbers in a vector."""
    records = opened.open_records(name, data_dir)
    columns = records.stored.columns if records is not None else Opened.named(name, data_dir, "tf").columns
    named = [key for key, column in columns.items() if column.names]
    others = f"These features have names: {first_few(named, 8)}." if named else ""
    if feature not in columns:
        raise UsageError(f"{name} has no feature '{feature}'. {others or suggest(feature, columns)}")

    column = columns[feature]
    if not column.names and column.type not in (FieldType.CLASS, FieldType.TAGS):
        advice = " ".join(filter(None, [_HOW_TO_NAME.get(column.type), others]))
        raise UsageError(f"'{feature}' of {name} has the type {column.type}, and no class names. {advice}".rstrip())
    return list(column.names)
