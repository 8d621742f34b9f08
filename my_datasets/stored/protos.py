"""`tf.train.Example`, `SequenceExample` and serialized tensors, without importing TensorFlow."""

import functools
import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

WHOLE_RECORD = "record"  # The key given to a record that is not an Example.
_TYPES = {"bytes_list": "bytes", "float_list": "float", "int64_list": "int64"}
_TENSOR_DTYPES = {
    1: "float32", 2: "float64", 3: "int32", 4: "uint8", 5: "int16", 6: "int8", 9: "int64", 10: "bool", 17: "uint16",
    19: "float16",
}  # fmt: skip
_STRING_TENSOR = 7


WireValue = bytes | int | float


class Feature(NamedTuple):
    type: str  # bytes, float or int64
    values: Sequence[Any]
    steps: tuple[int, ...] | None = None  # In a SequenceExample's feature list: how many values each step has.

    @property
    def is_empty(self) -> bool:
        return not self.values or (self.type == "bytes" and len(self.values) == 1 and not self.values[0])


RecordFeatures = dict[str, Feature]


@functools.cache
def _message(name: str) -> Any:
    """Defines TensorFlow's messages, cut down to the fields that we read.

    An Example is a SequenceExample with no lists.
    """
    from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

    field_type = descriptor_pb2.FieldDescriptorProto
    messages = {
        "BytesList": [("value", 1, "*bytes")],
        "FloatList": [("value", 1, "*float")],
        "Int64List": [("value", 1, "*int64")],
        "Feature": [("bytes_list", 1, "BytesList"), ("float_list", 2, "FloatList"), ("int64_list", 3, "Int64List")],
        "Named": [("key", 1, "bytes"), ("value", 2, "Feature")],
        "Features": [("feature", 1, "*Named")],
        "MergedEntries": [("keys", 1, "*bytes"), ("values", 2, "Feature")],
        "MergedFeatures": [("entries", 1, "MergedEntries")],
        "MergedExamples": [("features", 1, "MergedFeatures")],
        "Steps": [("feature", 1, "*Feature")],
        "NamedSteps": [("key", 1, "bytes"), ("value", 2, "Steps")],
        "Lists": [("feature_list", 1, "*NamedSteps")],
        "Example": [("context", 1, "Features"), ("lists", 2, "Lists")],
        "Dim": [("size", 1, "int64")],
        "Shape": [("dim", 2, "*Dim")],
        "Tensor": [("dtype", 1, "int32"), ("shape", 2, "Shape"), ("content", 4, "bytes"), ("strings", 8, "*bytes")],
    }
    file = descriptor_pb2.FileDescriptorProto(name="records.proto", syntax="proto3")
    for message_name, fields in messages.items():
        message = file.message_type.add(name=message_name)
        for field_name, number, kind in fields:
            label = field_type.LABEL_REPEATED if kind.startswith("*") else field_type.LABEL_OPTIONAL
            field = message.field.add(name=field_name, number=number, label=label)
            if (kind := kind.lstrip("*")) in messages:
                field.type = field_type.TYPE_MESSAGE
                field.type_name = f".{kind}"
            else:
                field.type = getattr(field_type, f"TYPE_{kind.upper()}")
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName(name))


def _parse_message(name: str, data: bytes) -> Any:
    from google.protobuf.message import DecodeError

    try:
        return _message(name).FromString(data)
    except DecodeError:
        return _message(name)()


def _feature(message: Any) -> Feature:
    for field, value in message.ListFields():
        return Feature(_TYPES[field.name], value.value)
    return Feature("bytes", ())


def parse(payload: bytes) -> RecordFeatures:
    message = _parse_message("Example", payload)
    example = {named.key.decode(errors="replace"): _feature(named.value) for named in message.context.feature}
    for named in message.lists.feature_list:
        steps = [_feature(step) for step in named.value.feature]
        kind = next((step.type for step in steps if step.values), "bytes")
        key = named.key.decode(errors="replace")
        example[f"{key} (steps)" if key in example else key] = Feature(
            kind, [value for step in steps for value in step.values], tuple(len(step.values) for step in steps)
        )
    return example if example or len(payload) <= 4 else {WHOLE_RECORD: Feature("bytes", [payload])}


def parse_columns(payloads: Sequence[bytes], types: Mapping[str, str]) -> dict[str, list[Any]] | None:
    """Parses Examples that have one value for each key of `types`, in that order. It gives None for any others.

    Protobuf merges messages that are joined, so one call gives all values of each type, example after example.
    """
    entries = _parse_message("MergedExamples", b"".join(payloads)).features.entries
    if entries.keys[:] != [key.encode() for key in types] * len(payloads):
        return None
    columns: dict[str, list[Any]] = {}
    for kind in set(types.values()):
        keys = [key for key in types if types[key] == kind]
        values = getattr(entries.values, f"{kind}_list").value[:]
        if len(values) != len(keys) * len(payloads):
            return None
        columns |= {key: values[number :: len(keys)] for number, key in enumerate(keys)}
    return columns


def from_message(message: Any) -> RecordFeatures:
    """Reads the features of a `tf.train.Example`."""
    return {key: _feature(feature) for key, feature in message.features.feature.items()}


def parse_tensor(data: bytes) -> np.ndarray | bytes | None:
    """Returns what `tf.io.serialize_tensor` was given, or None if these bytes are not its work."""
    if data[:1] != b"\x08" or data[2:3] != b"\x12":
        return None
    tensor = _parse_message("Tensor", data)
    if tensor.dtype == _STRING_TENSOR and len(tensor.strings) == 1:
        return bytes(tensor.strings[0])
    if tensor.dtype not in _TENSOR_DTYPES:
        return None
    shape = [dim.size for dim in tensor.shape.dim]
    dtype = np.dtype(_TENSOR_DTYPES[tensor.dtype])
    content = tensor.content
    if min(shape, default=0) < 0 or math.prod(shape) * dtype.itemsize != len(content):
        return None
    return np.frombuffer(content, dtype).reshape(shape)


@functools.lru_cache(maxsize=4096)
def _varint(value: int) -> bytes:
    encoded = []
    while value > 127:
        encoded.append(value & 127 | 128)
        value >>= 7
    encoded.append(value)
    return bytes(encoded)


def _nested(tag: bytes, size: int, head: bytes = b"") -> bytes:
    """Returns the start of a field that holds `head` and then `size` more bytes."""
    return tag + _varint(len(head) + size) + head


@functools.lru_cache(maxsize=1 << 14)
def _single_head(key: str, size: int) -> bytes:
    value = _nested(b"\x12", size, _nested(b"\x0a", size, _nested(b"\x0a", size)))
    return _nested(b"\x0a", size, _nested(b"\x0a", 0, key.encode()) + value)


def bytes_entry(key: str, value: bytes) -> bytes:
    """Returns what `entry` does for one value. Protobuf would copy a photo three times, and take four times as long."""
    return _single_head(key, len(value)) + value


@functools.lru_cache(maxsize=4096)
def int_entry(key: str, value: int) -> bytes:
    return entry(key, "int64", [value])


def entry(key: str, kind: str, values: Sequence[Any]) -> bytes:
    """Returns one feature of an Example, from its key, its type and its values."""
    features = _message("Features")()
    listed = getattr(features.feature.add(key=key.encode()).value, f"{kind}_list")
    listed.value.extend(map(int, values) if kind == "int64" else values)  # It takes no booleans for numbers.
    return bytes(features.SerializeToString())


def serialize(entries: Sequence[bytes]) -> bytes:
    """Returns an Example of these entries, in the order given. TensorFlow's own has another in every process."""
    return b"".join([b"\x0a", _varint(sum(map(len, entries))), *entries])
