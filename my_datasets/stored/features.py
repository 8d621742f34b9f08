"""Columns as TFDS's features.json describes them, and back.

Builders make their features from this too.

Only stock features are used: a class of ours would be named in the file, and the data would need this package to open.
"""

import json
from collections.abc import Sequence
from dataclasses import replace

from my_datasets.example.box_formats import STOCK_FORMAT
from my_datasets.example.columns import (
    OBJECTS,
    BoxColumn,
    ClassColumn,
    Column,
    Columns,
    FieldType,
    MaskColumn,
    Parent,
    PhotoColumn,
    PictureColumn,
    PlainColumn,
    Role,
    Storage,
    SupervisedKeys,
    targets_objects,
)
from my_datasets.files import Json

_CLASS_PREFIX = "tensorflow_datasets.core.features."
_DICT, _SEQUENCE = "features_dict.FeaturesDict", "sequence_feature.Sequence"
_DATASET, _VIDEO = "dataset_feature.Dataset", "video_feature.Video"
_BBOX, _LABEL, _TEXT = "bounding_boxes.BBoxFeature", "class_label_feature.ClassLabel", "text_feature.Text"
_TENSOR, _SCALAR = "tensor_feature.Tensor", "scalar.Scalar"

# Each with its dtype and encoding. A record's own floats have 32 bits, so a double goes as bytes.
_TENSORS = {
    Storage.BYTES: ("string", "none"),
    Storage.INT: ("int64", "none"),
    Storage.FLOAT: ("float32", "none"),
    Storage.BOOL: ("bool", "none"),
    Storage.DOUBLE: ("float64", "bytes"),
}


def _stock(class_name: str, **content: Json) -> Json:
    return {"pythonClassName": _CLASS_PREFIX + class_name, **content}


def _shape_json(shape: Sequence[int | None]) -> Json:
    return {"dimensions": [str(side or -1) for side in shape]} if shape else {}


def _innermost_json(column: Column) -> Json:
    if isinstance(column, PlainColumn) and column.storage is Storage.TFDS:
        return dict(json.loads(column.feature))
    if isinstance(column, PictureColumn) and column.storage is Storage.IMAGE:
        image: Json = {"dtype": column.dtype, "shape": _shape_json(column.shape)}
        if column.encoding:
            image["encodingFormat"] = column.encoding
        if column.type is FieldType.MASK:
            image["useColormap"] = True
        return _stock("image_feature.Image", image=image)
    if column.storage is Storage.BITMAP:
        return _innermost_json(PhotoColumn(shape=(None, None, 1), encoding="png"))
    if isinstance(column, BoxColumn):
        box = {"bboxFormat": column.box_format.upper(), "dtype": "float32", "shape": _shape_json([4])}
        return _stock(_BBOX, boundingBox=box)
    if column.storage is Storage.LABEL:
        return _stock(_LABEL, classLabel={"numClasses": str(len(column.names))} if column.names else {})
    if column.storage is Storage.TEXT:
        return _stock(_TEXT, text={})
    dtype, encoding = _TENSORS[column.storage]
    shape = () if column.is_picture else column.shape
    return _stock(_TENSOR, tensor={"dtype": dtype, "encoding": encoding, "shape": _shape_json(shape)})


def _in_sequences(feature: Json, lengths: Sequence[int | None]) -> Json:
    for length in reversed(lengths):
        feature = _stock(_SEQUENCE, sequence={"feature": feature, "length": str(length or -1)})
    return feature


def _lengths(column: Column) -> tuple[int | None, ...]:
    return column.lengths or (None,) * column.depth


def _dict_json(features: Json) -> Json:
    return _stock(_DICT, featuresDict={"features": features})


def features_json(columns: Columns) -> Json:
    top: Json = {}
    dicts: dict[tuple[Parent, ...], Json] = {(): top}
    for key, column in columns.items():
        lengths = _lengths(column)
        for level, parent in enumerate(column.parents):
            outer = column.parents[:level]
            inner = column.parents[: level + 1]
            if inner not in dicts:
                dicts[inner] = {}
                dicts[outer][parent.name] = _in_sequences(_dict_json(dicts[inner]), lengths[: parent.depth])
            lengths = lengths[parent.depth :]
        dicts[column.parents][column.path(key)[-1]] = _in_sequences(_innermost_json(column), lengths)
    return _dict_json(top)


def flat_features_json(columns: Columns) -> Json:
    """Features that read the same records, and give each column under its whole key."""
    return _dict_json({key: _in_sequences(_innermost_json(one), _lengths(one)) for key, one in columns.items()})


def names_file(key: str, column: Column) -> str:
    """Returns where TFDS keeps the names of a column's classes."""
    return "-".join(name.replace("/", ".") for name in column.path(key)) + ".labels.txt"


def _class_of(feature: Json) -> str:
    return str(feature.get("pythonClassName", "")).removeprefix(_CLASS_PREFIX)


def _shape_of(content: Json) -> tuple[int | None, ...]:
    sides = map(int, content.get("shape", {}).get("dimensions", ()))
    return tuple(side if side >= 0 else None for side in sides)


def _image_column(image: Json, shape: tuple[int | None, ...]) -> Column:
    kind = MaskColumn if image.get("useColormap") else PhotoColumn
    return kind(shape=shape, encoding=image.get("encodingFormat", ""), dtype=image["dtype"])


def _innermost_column(feature: Json) -> Column:
    class_name = _class_of(feature)
    if "image" in feature and len(_shape_of(feature["image"])) == 3:
        return _image_column(feature["image"], _shape_of(feature["image"]))
    if class_name == _BBOX:
        box_format = feature.get("boundingBox", {}).get("bboxFormat") or STOCK_FORMAT
        return BoxColumn(box_format=box_format.lower())
    if class_name == _LABEL:
        count = int(feature["classLabel"].get("numClasses", 0))
        return ClassColumn(names=tuple(map(str, range(count))))
    if class_name == _TEXT and not feature["text"]:
        return PlainColumn(storage=Storage.TEXT)

    tensor = feature.get("tensor", {})
    shape = _shape_of(tensor)
    if class_name in (_TENSOR, _SCALAR) and not tensor.get("optional"):
        for storage, form in _TENSORS.items():
            may_have_a_shape = form[1] == "none" and storage is not Storage.BYTES and all(shape)
            if (tensor["dtype"], tensor.get("encoding")) == form and (not shape or may_have_a_shape):
                return PlainColumn(storage=storage, shape=shape)
    return left_to_tfds(feature, shape)


def left_to_tfds(feature: Json, shape: tuple[int | None, ...] = ()) -> Column:
    return PlainColumn(storage=Storage.TFDS, shape=shape, feature=json.dumps(feature, sort_keys=True))


def columns_of(features: Json, into_datasets: bool = False) -> dict[str, Column]:
    """Returns a column for each innermost feature, with no type that would have to be guessed.

    A `Dataset` feature is one column, as it cannot be batched, unless `into_datasets` takes it for a sequence.
    """
    sequences = (_SEQUENCE, _DATASET) if into_datasets else (_SEQUENCE,)

    def walk(feature: Json, name: str, parents: tuple[Parent, ...], lengths: tuple[int | None, ...]) -> None:
        around = len(lengths)
        while _class_of(feature) in sequences:
            length = int(feature["sequence"].get("length", 0))
            lengths += (length if length >= 0 else None,)
            feature = feature["sequence"]["feature"]

        if _class_of(feature) == _DICT:
            if name or lengths:
                parents += (Parent(name, len(lengths) - around),)
            for own_name, inner in sorted(feature["featuresDict"].get("features", {}).items()):
                walk(inner, own_name, parents, lengths)
            return

        if _class_of(feature) == _VIDEO:
            frames, *shape = _shape_of(feature["video"])
            lengths += (frames,)
            column = _image_column(feature["video"], tuple(shape))
        else:
            column = _innermost_column(feature)
        key = "/".join([*(parent.name for parent in parents if parent.name), name])
        columns[key] = replace(column, depth=len(lengths), lengths=lengths if any(lengths) else (), parents=parents)

    columns: dict[str, Column] = {}
    walk(features, "", (), ())
    return columns


def supervised_keys(columns: Columns) -> SupervisedKeys:
    """Returns the input, or a tuple of the inputs, and the target."""
    first, usual_target = ("image", "label") if "image" in columns else ("image_a", "image_b")
    target = next((key for key, column in columns.items() if column.role is Role.TARGET), usual_target)
    if targets_objects(columns):
        target = OBJECTS
    inputs = [first]
    if "image_b" in columns and target != "image_b":
        inputs.append("image_b")
    inputs += [key for key, column in columns.items() if column.role is Role.INPUT]
    return (first if len(inputs) == 1 else tuple(inputs)), target
