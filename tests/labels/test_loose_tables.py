"""JSON documents, and lists whose separator also stands in their texts, are tables."""

import json

import pytest
from helpers import build, labels_of, tree, values_of, write

from my_datasets import DataError

NAMES = [f"p{n}.jpg" for n in range(4)]
PETS = dict(zip(NAMES, ["cat", "dog"] * 2, strict=True))
DOCUMENTS = {
    "value": PETS,
    "column_2": list(PETS.items()),
    "pet": {name: {"pet": pet, "seen": True} for name, pet in PETS.items()},
    "kind": {"info": {"year": 2020}, "items": [{"file": name, "kind": pet} for name, pet in PETS.items()]},
    "done/choices": [{"data": {"url": f"/up/{name}"}, "done": [{"choices": [pet]}]} for name, pet in PETS.items()],
}


@pytest.mark.parametrize("column", DOCUMENTS)
def test_a_json_document_is_a_table(column):
    tree("in", *NAMES)
    write("labels.json", json.dumps(DOCUMENTS[column], indent=1))
    assert labels_of(build("x", "in", labels="labels.json", label_column=column)) == PETS


def test_a_document_whose_lists_differ_in_length_gives_tags():
    tree("in", *NAMES)
    write("labels.json", json.dumps(dict(zip(NAMES, [["a"], ["a", "b"], [], ["b"]], strict=True))))
    assert values_of(build("x", "in", labels="labels.json")) == [[0], [0, 1], [], [1]]


@pytest.mark.parametrize("mark", [": ", ":", ","])
def test_all_that_follows_the_name_is_one_text(mark):
    tree("in", *NAMES)
    texts = ["a cat", "a dog, asleep", "at 12:30, two cats, awake", "a dog"]
    write("labels.txt", "".join(f"{name}{mark}{text}\n" for name, text in zip(NAMES, texts, strict=True)))
    report = build("x", "in", labels="labels.txt", types={"label": "text"})
    assert [one.decode() for one in values_of(report)] == texts


def test_captions_that_often_repeat_are_no_classes():
    tree("in", *(f"p{n}.jpg" for n in range(120)))
    write("in/captions.txt", "".join(f"p{n}.jpg|a view of the hill {n % 60}\n" for n in range(120)))
    assert not build("x", "in").class_counts


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("a.json", '{"p0.jpg": "cat", "p0.jpg": "dog"}', "'p0.jpg' has two different values"),
        ("a.json", '{\n"p0.jpg": "cat",,\n}', "line 2"),
        ("a.csv", "p0.jpg,1,cat\np1.jpg,2,dog,oops\np2.jpg,3,dog\n", "line 2, has more cells"),
    ],
)
def test_a_mistake_is_named(name, text, words):
    tree("in", *NAMES)
    write(name, text)
    with pytest.raises(DataError, match=words):
        build("x", "in", labels=name)


def test_a_document_with_a_list_for_each_split_loses_none():
    tree("in", *NAMES)
    records = [{"file": name, "label": pet} for name, pet in PETS.items()]
    write("labels.json", json.dumps({"train": records[:3], "test": records[3:], "pets": [{"id": 1}]}))
    report = build("x", "in", labels="labels.json")
    assert report.splits == {"train": 3, "test": 1} and labels_of(report, "test") == {"p3.jpg": "dog"}
