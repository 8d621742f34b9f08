"""One labelled set, written through every source and format that can hold it, gives the same examples from each."""

import csv
import json
import random
import shutil
from pathlib import Path
from typing import NamedTuple

import pytest
from annotated import HEIGHT, WIDTH, write_voc
from helpers import build, encode, save, scene, write, write_parquet, write_records, write_tar

import my_datasets
from my_datasets.stored.dataset import Stored

STEMS = ["notes", "train0001", "test", "license-plate-1", "IMG 7", "zoë", "a.b", "007", "[x]", "val_3", "1", "classes"]
WORDS = {"train": ["train", "training"], "validation": ["val", "valid", "dev"], "test": ["test", "testing"]}
CLASSES = ["bee", "cat", "sea lion"]


class Photo(NamedTuple):
    split: str
    word: str  # For its split.
    stem: str
    suffix: str
    data: bytes
    label: str
    box: tuple

    @property
    def name(self):
        return f"{self.stem}.{self.suffix}"

    @property
    def path(self):
        return f"{self.word}/{self.name}"

    @property
    def fractions(self):
        return [edge / side for edge, side in zip(self.box, (WIDTH, HEIGHT) * 2, strict=True)]


def drawn_set(seed):
    """The splits share some of their names."""
    draw = random.Random(seed)
    photos = []
    for split, words in WORDS.items():
        word = draw.choice(words)
        for stem in draw.sample(STEMS, 5):
            left, top = draw.randrange(60), draw.randrange(40)
            box = left, top, left + draw.randrange(8, 60), top + draw.randrange(8, 50)
            data = encode(scene(len(photos), WIDTH, HEIGHT))
            label = CLASSES[len(photos) % 3]
            photos.append(Photo(split, word, stem, draw.choice(["jpg", "JPG", "jpeg"]), data, label, box))
    return photos


def by_word(photos):
    return {word: [one for one in photos if one.word == word] for word in dict.fromkeys(one.word for one in photos)}


def in_split_folders(photos, pattern="in/{0.path}"):
    for photo in photos:
        save(pattern.format(photo), photo.data)


def table(path, header, rows):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    with open(path, "w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([header, *rows])


def class_folders(photos):
    in_split_folders(photos, "in/{0.word}/{0.label}/{0.name}")
    return {}


def an_archive(photos):
    class_folders(photos)
    return {"source": shutil.make_archive("packed", "zip", ".", "in")}


def a_table_from_another_machine(photos):
    in_split_folders(photos)
    table("t.csv", ["path", "class"], [(f"D:\\old\\{one.word}\\{one.stem.upper()}.png", one.label) for one in photos])
    return {"labels": "t.csv"}


def a_table_for_each_split(photos):
    in_split_folders(photos)
    for word, own in by_word(photos).items():
        table(f"in/{word}.csv", ["id", "label"], [(one.stem, one.label) for one in own])
    return {"labels": [f"in/{word}.csv" for word in by_word(photos)]}


def a_split_column(photos):
    for number, photo in enumerate(photos):
        save(f"in/{number}/{photo.name}", photo.data)
    rows = [{"file": f"{n}/{one.stem}", "label": one.label, "part": one.word.upper()} for n, one in enumerate(photos)]
    write("t.jsonl", "\n".join(map(json.dumps, rows)))
    return {"labels": "t.jsonl", "split_column": "part"}


def metadata(photos):
    in_split_folders(photos)
    for word, own in by_word(photos).items():
        table(f"in/{word}/metadata.csv", ["file_name", "label"], [(one.name, one.label) for one in own])
    return {}


def sidecars(photos):
    in_split_folders(photos)
    for photo in photos:
        write(f"in/{photo.word}/{photo.stem.upper()}.label", photo.label)
    return {"types": {"label": "class"}}


def shards(photos):
    for word, own in by_word(photos).items():
        members = {}
        for photo in own:
            key = photo.stem.replace(".", "_")
            members |= {f"{key}.{photo.suffix}": photo.data, f"{key}.cls": photo.label.encode()}
        write_tar(f"in/{word}-000000.tar", members)
    return {}


def parquet(photos):
    for word, own in by_word(photos).items():
        rows = [{"image": {"bytes": one.data, "path": one.name}, "label": CLASSES.index(one.label)} for one in own]
        write_parquet(f"in/{word}-00000-of-00001.parquet", rows, {"label": {"names": CLASSES, "_type": "ClassLabel"}})
    return {}


def records(photos):
    for word, own in by_word(photos).items():
        write_records(f"in/{word}.tfrecord", [{"image": one.data, "name": one.name, "label": one.label} for one in own])
    return {}


def a_built_dataset(photos):
    class_folders(photos)
    return {"source": build("first", "in").path}


def coco(photos):
    in_split_folders(photos, "in/{0.word}2017/{0.name}")
    for word, own in by_word(photos).items():
        categories = [{"id": 9 - number, "name": name} for number, name in enumerate(CLASSES)]
        images = [{"id": number, "file_name": one.name} for number, one in enumerate(own)]
        objects = []
        for number, (*_, label, (left, top, right, bottom)) in enumerate(own):
            box = [left, top, right - left, bottom - top]
            objects.append({"id": number, "image_id": number, "category_id": 9 - CLASSES.index(label), "bbox": box})
        content = {"images": images, "annotations": objects, "categories": categories}
        write(f"in/annotations/instances_{word}2017.json", json.dumps(content))
    return {"annotations": "in"}


def voc(photos):
    for photo in photos:
        save(f"in/JPEGImages/{photo.word}_{photo.name}", photo.data)
        write_voc(f"in/Annotations/{photo.word}_{photo.stem}.xml", [(photo.label, photo.box)])
    for word, own in by_word(photos).items():
        write(f"in/ImageSets/Main/{word}.txt", "\n".join(f"{word}_{one.stem}" for one in own))
    return {"annotations": "in"}


def yolo(photos):
    in_split_folders(photos, "in/{0.word}/images/{0.name}")
    for number, (word, own) in enumerate(by_word(photos).items()):
        names = CLASSES[number:] + CLASSES[:number]
        write(f"in/{word}/obj.names", "\n".join(names))
        for photo in own:
            left, top, right, bottom = photo.fractions
            numbers = names.index(photo.label), (left + right) / 2, (top + bottom) / 2, right - left, bottom - top
            write(f"in/{word}/labels/{photo.stem}.txt", " ".join(map(str, numbers)))
    return {"annotations": "in"}


def labelme(photos):
    in_split_folders(photos)
    for photo in photos:
        shape = {"label": photo.label, "shape_type": "rectangle", "points": [photo.box[:2], photo.box[2:]]}
        write(f"in/{photo.word}/{photo.stem}.json", json.dumps({"shapes": [shape], "imagePath": "old.jpg"}))
    return {"annotations": "in"}


def a_table_of_boxes(photos):
    for number, photo in enumerate(photos):
        save(f"in/{number}/{photo.name}", photo.data)
    rows = [(f"{number}/{one.name}", one.label, *one.box, one.word) for number, one in enumerate(photos)]
    table("boxes.csv", ["filename", "class", "xmin", "ymin", "xmax", "ymax", "split"], rows)
    return {"annotations": "boxes.csv"}


def detection_records(photos):
    for word, own in by_word(photos).items():
        examples = []
        for photo in own:
            edges = zip(("xmin", "ymin", "xmax", "ymax"), photo.fractions, strict=True)
            example = {"image/encoded": photo.data, "image/filename": photo.name}
            example |= {f"image/object/bbox/{edge}": [value] for edge, value in edges}
            examples.append(example | {"image/object/class/text": [photo.label]})
        write_records(f"in/{word}.record", examples)
    return {"annotations": "in"}


WITH_CLASSES = [class_folders, an_archive, a_table_from_another_machine, a_table_for_each_split, a_split_column]
WITH_CLASSES += [metadata, sidecars, shards, parquet, records, a_built_dataset]
WITH_OBJECTS = [coco, voc, yolo, labelme, a_table_of_boxes, detection_records]


def examples(options):
    """Each example with its split, by the bytes of its photo."""
    report = build("x", **({"source": "in"} | options))
    stored = list(Stored.at(Path(report.path)).examples())
    assert len({example["image/filename"] for _, example in stored}) == len(stored)
    return {example["image"]: (split, example) for split, example in stored}


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("way", WITH_CLASSES)
def test_classes_and_splits(way, seed):
    photos = drawn_set(seed)
    found = examples(way(photos))
    names = my_datasets.class_names("x")
    assert {data: (split, names[one["label"]]) for data, (split, one) in found.items()} == {
        photo.data: (photo.split, photo.label) for photo in photos
    }


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("way", WITH_OBJECTS)
def test_objects_and_splits(way, seed):
    photos = drawn_set(seed)
    found = examples(way(photos))
    names = my_datasets.class_names("x", "objects/label")
    assert len(found) == len(photos)
    for photo in photos:
        split, example = found[photo.data]
        left, top, right, bottom = photo.fractions
        assert (split, [names[label] for label in example["objects/label"]]) == (photo.split, [photo.label])
        assert example["objects/bbox"][0] == pytest.approx([top, left, bottom, right], abs=1e-6)
