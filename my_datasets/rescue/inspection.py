"""All that `my-datasets inspect` says about a file, as JSON values."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from my_datasets.files import Json, PathLike, as_path, size_of
from my_datasets.options import Options
from my_datasets.photos import formats
from my_datasets.rescue import findings, schema, snippet
from my_datasets.rescue.reader import Records, open_records
from my_datasets.rescue.schema import RecordField
from my_datasets.stored.protos import RecordFeatures


def inspect(path: PathLike, options: Options) -> Json:
    records = open_records(path, options, whole=True)
    census = records.census
    is_sequence = any(tally.is_sequence for tally in census.tallies.values())
    return {
        "files": [str(file) for file in records.files],
        "bytes": sum(map(size_of, records.files)),
        "records": census.records,
        "record_type": "SequenceExample" if is_sequence else "Example",
        "sampled": min(len(census.sample), schema.JUDGED),
        "features": {key: _describe(records, field) for key, field in records.schema.items()},
        "findings": [finding._asdict() for finding in findings.find(records)],
        "snippet": snippet.write(records, str(as_path(path))),
    }


def _describe(records: Records, field: RecordField) -> Mapping[str, object]:
    tally = records.census.tallies[field.key]
    examples = records.sampled(field.key)[:3]
    return {
        "type": field.type,
        "kind": field.meaning,
        "content": field.content,
        "present": tally.present,
        "values": [int(tally.fewest_values), tally.most_values] if tally.filled else [0, 0],
        "lengths": [int(tally.shortest), tally.longest] if tally.longest else None,
        "dtype": field.raw.dtype if field.raw else field.dtype,
        "samples": [_preview(records, field, example) for example in examples],
    }


def _preview(records: Records, field: RecordField, example: RecordFeatures) -> str:
    value = records.value_in(example, field.key)
    if value is None:
        return "?"
    if isinstance(value, list):
        return "[" + ", ".join(_preview_one(field, item) for item in value[:3]) + ", ..." * (len(value) > 3) + "]"
    return _preview_one(field, value)


def _preview_one(field: RecordField, value: Any) -> str:
    if isinstance(value, bytes) and (known := formats.sniff(value)):
        try:
            picture = formats.open_picture(value)
        except Exception:  # Whatever the decoder's complaint, the preview is the same.
            return f"damaged {known.name}"
        return f"{known.name} {picture.height}x{picture.width}x{len(picture.getbands())}"
    if isinstance(value, bytes | str):
        return repr(value[:40]) + "..." * (len(value) > 40)
    if field.is_image or np.ndim(value) > 1:
        extent = f" from {value.min():g} to {value.max():g}" if value.size else ""
        return f"{'x'.join(map(str, value.shape))} {value.dtype}{extent}"
    shown = ", ".join(
        f"{number:g}" if isinstance(number, float) else str(number) for number in np.ravel(value)[:4].tolist()
    )
    return f"[{shown}{', ...' * (value.size > 4)}]" if np.ndim(value) else shown
