"""The label map of the Object Detection API is protobuf text."""

import functools
from typing import Any, NamedTuple

from my_datasets.errors import DataError
from my_datasets.labels.annotations import class_name
from my_datasets.labels.label_file import LabelFile

_SCHEMA = """
name: "label_map.proto"
message_type {
  name: "Item"
  field { name: "name" number: 1 type: TYPE_STRING }
  field { name: "id" number: 2 type: TYPE_INT64 }
  field { name: "display_name" number: 3 type: TYPE_STRING }
}
message_type {
  name: "LabelMap"
  field { name: "item" number: 1 type_name: "Item" label: LABEL_REPEATED }
}
"""


class Item(NamedTuple):
    id: int
    name: str
    shown: str


@functools.cache
def _message_class() -> Any:
    from google.protobuf import descriptor_pb2, message_factory, text_format

    schema = text_format.Parse(_SCHEMA, descriptor_pb2.FileDescriptorProto())
    return message_factory.GetMessages([schema])["LabelMap"]


def read(file: LabelFile) -> list[Item]:
    from google.protobuf import text_format

    try:
        parsed = text_format.Merge(file.text(), _message_class()(), allow_unknown_field=True)
    except (text_format.ParseError, RecursionError) as error:
        raise DataError(f"{file.location} is no valid label map: {error}. Mend it, or remove it.") from error
    return [
        Item(item.id, class_name(item.name), class_name(item.display_name or item.name or item.id))
        for item in parsed.item
        if item.HasField("id")
    ]


def as_text(names: list[str]) -> str:
    """Returns a label map that counts from 1."""
    from google.protobuf import text_encoding

    escaped = (text_encoding.CEscape(name, as_utf8=True) for name in names)
    return "".join(f"item {{\n  id: {number}\n  name: '{name}'\n}}\n" for number, name in enumerate(escaped, 1))
