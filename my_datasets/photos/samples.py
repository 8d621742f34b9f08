"""This file looks at a few pictures of a column, as evidence for the table of guesses."""

import contextlib
from collections.abc import Sequence

from my_datasets.conventions import evidence
from my_datasets.conventions.evidence import Evidence
from my_datasets.conventions.guesses import guess_type
from my_datasets.example.columns import PhotoColumn, PictureColumn, Storage
from my_datasets.example.fields import Content
from my_datasets.photos import decode
from my_datasets.photos.limits import BadPhoto


def evidence_of(name: str, samples: Sequence[Content]) -> Evidence:
    arrays = []
    for sample in samples:
        with contextlib.suppress(BadPhoto):
            arrays.append(decode.to_array(sample, indexes=True))
    is_jpeg = any(isinstance(sample, bytes) and sample.startswith(b"\xff\xd8") for sample in samples)
    return evidence.of_pictures(name, [array for array in arrays if array.size], is_jpeg)


def looks_painted(content: Content) -> bool:
    """Says whether it is a few flat regions in a lossless format, as a mask is."""
    is_jpeg = isinstance(content, bytes) and content.startswith(b"\xff\xd8")
    return not is_jpeg and evidence.looks_painted(decode.to_array(content, indexes=True))


def bytes_column(evidence: Evidence, is_list: bool) -> PictureColumn:
    """Returns the column of a further picture that is stored as the bytes of a PNG, or of the JPEG that it is."""
    return guess_type(evidence).applied_to(PhotoColumn(storage=Storage.BYTES, depth=int(is_list)))
