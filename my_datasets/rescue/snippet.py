"""A `tf.data` program that parses a given file."""

import json
import os
from collections.abc import Sequence

from my_datasets.files import Remote
from my_datasets.photos import jpeg, png
from my_datasets.rescue import findings, schema
from my_datasets.rescue.reader import Records
from my_datasets.rescue.schema import RecordField
from my_datasets.rescue.shapes import Layout
from my_datasets.stored import framing
from my_datasets.stored.protos import WHOLE_RECORD

_TF_TYPES = {"bytes": "tf.string", "int64": "tf.int64", "float": "tf.float32"}
_DEFAULTS = {"bytes": '""', "int64": "-1", "float": 'float("nan")'}


class _NeedsReader(Exception):
    """A few lines of TensorFlow ops cannot read this; the argument says why."""


def _quote(text: object) -> str:
    return json.dumps(str(text), ensure_ascii=False) if str(text).isprintable() else ascii(str(text))


def write(records: Records, location: str) -> str:
    try:
        return _with_tensorflow(records)
    except _NeedsReader as reason:
        options = {name: getattr(records.options, name) for name in ("shape", "dtype", "root", "salvage")}
        arguments = "".join(f", {name}={value!r}" for name, value in options.items() if value)
        return (
            f"import my_datasets\n\n# Plain tf.io parsing would not do: {reason}.\n"
            f"dataset = my_datasets.read_records({_quote(location)}{arguments}).as_dataset()\n"
        )


def _with_tensorflow(records: Records) -> str:
    if any(isinstance(path, Remote) and not path.url.startswith("gs://") for path in records.files):
        raise _NeedsReader("TensorFlow cannot open these paths")
    compressions = set()
    for path in records.files:
        with path.open("rb") as file:
            compressions.add(framing.compression_of(file.read(framing.HEADER_BYTES)))
    if records.damage or len(compressions) > 1 or records.options.root:
        raise _NeedsReader("the files are damaged, are compressed in different ways, or hold only paths")
    specs: dict[bool, list[str]] = {False: [], True: []}
    steps = []
    for key, field in records.schema.items():
        tally = records.census.tallies[key]
        lines = _decoding(records, field)
        if len(tally.types) > 1 or (field.type != "bytes" and tally.filled < tally.present and not field.is_list):
            specs[False].append(f"    # {_quote(key)} is left out, since its type varies.")
            continue
        specs[tally.is_sequence].append(f"    {_quote(key)}: {_spec(records, field)},")
        if lines:
            if tally.filled < records.census.records:
                raise _NeedsReader("some records lack a picture")
            steps += [f"value = example[{_quote(key)}]", *lines, f"example[{_quote(key)}] = value"]
    tables = ["FEATURES = {", *specs[False], "}"]
    if specs[True]:
        tables += ["SEQUENCES = {", *specs[True], "}"]
        parse = ["context, steps = tf.io.parse_single_sequence_example(record, FEATURES, SEQUENCES)"]
        parse.append("example = {**context, **steps}")
    elif list(records.schema) == [WHOLE_RECORD]:
        tables = []
        parse = [f"example = {{{_quote(WHOLE_RECORD)}: record}}"]
    else:
        parse = ["example = tf.io.parse_single_example(record, FEATURES)"]
    compression = compressions.pop()
    argument = f', compression_type="{compression.upper()}"' if compression else ""
    body = [f"    {line}" for line in (*parse, *steps, "return example")]
    dataset = f"dataset = tf.data.TFRecordDataset(files{argument}).map(parse)"
    return "\n".join(
        ["import tensorflow as tf", "", *tables, "", "def parse(record):", *body, "", _files(records), dataset, ""]
    )


def _files(records: Records) -> str:
    names = [str(path) for path in records.files]
    prefix = os.path.commonprefix(names)
    if len(names) > 3:
        ends = ", ".join(_quote(name.removeprefix(prefix)) for name in names)
        return f"files = [{_quote(prefix)} + end for end in [{ends}]]"
    return f"files = [{', '.join(map(_quote, names))}]"


def _spec(records: Records, field: RecordField) -> str:
    tally = records.census.tallies[field.key]
    dtype = _TF_TYPES[field.type]
    always = tally.filled == records.census.records
    if tally.is_sequence:
        return f"tf.io.RaggedFeature({dtype})"
    if always and tally.fewest_values == tally.most_values > 1 and "/object/" not in field.key:
        return f"tf.io.FixedLenFeature([{tally.most_values}], {dtype})"
    if field.is_list or tally.most_values > 1:
        return f"tf.io.FixedLenSequenceFeature([], {dtype}, allow_missing=True)"
    default = "" if tally.present == records.census.records else f", default_value={_DEFAULTS[field.type]}"
    return f"tf.io.FixedLenFeature([], {dtype}{default})"


def _decoding(records: Records, field: RecordField) -> list[str]:
    """Returns the lines that turn `value` into what it stands for."""
    if not field.is_image and schema.TENSOR not in field.wrappers:
        return []
    if field.is_list or (field.raw and field.raw.has_frames):
        raise _NeedsReader("records hold several pictures each")
    examples = records.sampled(field.key)
    lines = []
    for wrapper in field.wrappers:
        if wrapper == schema.BYTE_LIST:
            letters = "value" if field.type == "bytes" else "tf.gather([bytes([n]) for n in range(256)], value)"
            lines.append(f"value = tf.strings.reduce_join({letters})")
        elif wrapper == schema.BASE64:
            lines.append(r'value = tf.strings.regex_replace(value, r"^data:[^,]*,|\s", "")')
            lines.append(r'value = tf.strings.regex_replace(tf.strings.regex_replace(value, r"\+", "-"), "/", "_")')
            lines.append("value = tf.io.decode_base64(value)")
        else:
            dtype = field.raw.dtype if field.raw else field.dtype or "string"
            lines.append(f"value = tf.io.parse_tensor(value, tf.{dtype})")
    if field.content == schema.ENCODED:
        heads = [bytes(field.unwrap(example[field.key])[0])[:4] for example in examples]
        if not all(head.startswith((jpeg.START, png.START, b"GIF", b"BM")) for head in heads):
            raise _NeedsReader("TensorFlow does not decode every one of these pictures")
        lines.append("value = tf.io.decode_image(value, channels=3, expand_animations=False)")
    elif field.raw:
        lines += _reshaping(records, field)
    return lines


def _shape_in_code(records: Records, field: RecordField, layouts: Sequence[Layout]) -> str:
    """Returns the shape from each record's own size, or else the one that all have. Empty if there is neither."""
    raw = field.raw
    assert raw
    first = layouts[0]
    sides = [records.schema[key] for key in (raw.size_keys.height, raw.size_keys.width) if key]
    if len(sides) == 2 and all(side.type == "int64" and not side.is_list for side in sides):
        height, width = (f"example[{_quote(side.key)}]" for side in (sides[::-1] if raw.swapped else sides))
        return f"[-1, {height}, {width}]" if first.channels_first else f"[{height}, {width}, -1]"
    tally = records.census.tallies[field.key]
    has_one_length = tally.fewest_values == tally.most_values and tally.shortest >= tally.longest
    if len(set(layouts)) > 1 or not has_one_length:
        return ""
    return str([first.channels, *first[:2]] if first.channels_first else list(first[:3]))


def _reshaping(records: Records, field: RecordField) -> list[str]:
    raw = field.raw
    assert raw
    layouts, errors = findings.read_layouts(records, field, raw)
    is_tensor = schema.TENSOR in field.wrappers
    decode_raw = f"value = tf.io.decode_raw(value, tf.{raw.dtype})"
    if errors:
        return [f"{decode_raw}  # Flat: the shape is not clear."] if field.type == "bytes" and not is_tensor else []
    if raw.one_row:
        raise _NeedsReader("each picture is spread over many records")
    lines = []
    if (field.type == "bytes" or field.wrappers) and not is_tensor:
        lines.append(decode_raw)
    if shape := _shape_in_code(records, field, layouts):
        lines.append(f"value = tf.reshape(value, {shape})")
    elif raw.origin != "tensor":
        raise _NeedsReader("the pictures' shapes differ from record to record")
    if layouts[0].channels_first:
        lines.append("value = tf.transpose(value, [1, 2, 0])")
    if field.dtype != raw.dtype:
        lines.append(f"value = tf.cast(value, tf.{field.dtype})")
    return lines
