"""What a reader's saved state is tied to."""

import hashlib
import json

import numpy as np

from my_datasets.errors import UsageError
from my_datasets.files import Json
from my_datasets.reading.pipeline import Pipeline


def _order_digest(pipeline: Pipeline, batch_count: int) -> str:
    """Returns a digest of all that decides which example comes when. It is all that the states of release 1.1 hold."""
    sampling = pipeline.sampling
    records = pipeline.dataset.records
    assert records is not None
    digest = hashlib.sha256(repr([sampling.batch_size, sampling.share, sampling.shuffle, batch_count]).encode())
    for subset, part in zip(pipeline.subsets, sampling.parts, strict=True):
        rows = subset.rows[part] if sampling.deals else subset.rows
        digest.update(rows.astype(np.int64).tobytes() + str(records.total_bytes(rows)).encode())
    return digest.hexdigest()[:16]


def ties_of(pipeline: Pipeline) -> Json:
    assert pipeline.dataset.records is not None
    return {
        "reader": _order_digest(pipeline, len(pipeline)),
        "contents": pipeline.dataset.records.stored.contents,
        "options": json.loads(json.dumps(pipeline.options, default=float)),
    }


def require_fit(state: Json, pipeline: Pipeline) -> None:
    name = pipeline.dataset.name
    ties = ties_of(pipeline)
    if state.get("contents", ties["contents"]) != ties["contents"]:
        raise UsageError(
            f"This state is from another reader: {name} has been rebuilt since, with other examples, labels or "
            "classes. Read the data that it was saved on, or start without the state."
        )

    options = dict(state.get("options", {}))
    counts = [len(pipeline)]
    if "drop_remainder" not in options:
        # Up to release 1.2, a shuffled epoch lost its short batch, and every lossless photo was resized by nearest.
        counts += [len(pipeline) - 1] if pipeline.sampling.shuffle else []
        if isinstance(options.get("nearest"), dict):
            lossless = (key for key, form in pipeline.subsets[0].pictures.items() if form.column.lossless)
            options["nearest"] = options["nearest"] | {key: ties["options"]["nearest"][key] for key in lossless}
    if pipeline.sampling.batch_size == 1 and pipeline.sampling.share.count > 1:
        counts.append(len(pipeline) - 1)  # Up to release 1.3, such workers left out the last examples.
        options.pop("drop_remainder", None)
    if "contents" not in state and pipeline.sampling.share.count > 1:
        counts += [len(pipeline) - 2, len(pipeline) - 1, len(pipeline) + 1]  # In 1.1, workers could differ by a batch.
    if state.get("reader") not in [_order_digest(pipeline, count) for count in counts]:
        raise UsageError(
            f"This state is from another reader, or {name} has been rebuilt since. "
            "Give the same split, where, batch_size, shuffle and worker as then, or start without the state."
        )

    for option, then in options.items():
        now = ties["options"].get(option)
        if now != then:
            raise UsageError(
                f"This state is from another reader, whose {option} was {then!r} and not {now!r}. "
                "Give the same options as then, or start without the state."
            )
