"""The captions, classes or tags that lie in a file beside each photo."""

from collections import defaultdict
from collections.abc import Sequence

from my_datasets.conventions.labels import are_sentences
from my_datasets.example.columns import FieldType
from my_datasets.labels.label_file import LabelFiles
from my_datasets.labels.tables.numbers import marks_of

_TYPES_OF_ENDINGS = {"caption": FieldType.TEXT, "cap": FieldType.TEXT, "tags": FieldType.TAGS, "cls": FieldType.CLASS}


def _type_of_sidecars(suffix: str, texts: Sequence[str]) -> FieldType | None:
    """A file of one word holds a class or an amount. Several numbers are no caption, and no label that we know."""
    if suffix in _TYPES_OF_ENDINGS:
        return _TYPES_OF_ENDINGS[suffix]
    if all(len(text.split()) == 1 for text in texts):
        are_amounts = any("." in text for text in texts) and marks_of(texts)
        return FieldType.NUMBER if are_amounts else FieldType.CLASS
    is_prose = all(2 * sum(map(str.isalpha, text)) > len(text) and text[:1] not in "{[<" for text in texts)
    if not is_prose:
        return None
    return FieldType.CLASS if 2 * len(set(texts)) <= len(texts) and not are_sentences(texts) else FieldType.TEXT


def find_endings(label_files: LabelFiles) -> dict[str, FieldType]:
    """Returns the endings of the captions, classes or tags that most photos have. JSON may be private, and is none."""
    groups = defaultdict(list)
    for group in label_files.groups:
        if group.are_sidecars and group.files[0].file.suffix in ("txt", *_TYPES_OF_ENDINGS):
            groups[group.files[0].file.suffix].append(group)
    found = {}
    for suffix, own in groups.items():
        texts = [text for group in own for file in group.sample if (text := file.text().strip())]
        is_common = 2 * sum(len(group.files) for group in own) >= label_files.inventory.trained_on_count
        if texts and is_common and (field_type := _type_of_sidecars(suffix, texts)):
            found[suffix] = field_type
    return found
