"""Where nothing else gives a target, the fields of the pictures' names are asked about."""

import numpy as np
import pytest
from helpers import build, save, scene, tree, values_of

from my_datasets.detection.fields import fields_of
from my_datasets.globs import Pattern

WORDS = [f"{a}{n}{b}" if n % 2 else f"{a}{b}{n}" for n, (a, b) in enumerate(zip("bcdfg" * 5, "xyzw" * 6, strict=False))]


def counts(report):
    return {name: count for name, count in report["class_counts"]["train"].items() if count}


@pytest.mark.parametrize(
    ("form", "classes"),
    [("User.{0}.{1}", "1234"), ("{0}_{1}", "ABCD"), ("{2:05}_{0}", "0123"), ("{0}_1_2017011617452{2:04}", "5678")],
)
def test_a_short_code_that_recurs_is_offered_as_the_class(form, classes, stop):
    tree("in", *(form.format(classes[n % 4], n // 4, n) + ".jpg" for n in range(24)))
    first, *_, without = stop("their names may hold some")
    assert counts(first) == dict.fromkeys(classes, 6)
    assert not without["class_counts"]


def test_lines_of_text_are_offered_with_their_names_as_text(stop):
    for n, word in enumerate(WORDS):
        save(f"in/{word}.png", scene(n, 120, 40))
    assert len(stop("their names may hold some")) == 2
    report = build("y", "in/{label}.png", types={"label": "text"})
    assert [one.decode() for one in values_of(report)] == sorted(WORDS)


def test_an_amount_is_offered_without_its_unit(cli):
    tree("in", *(f"{n}_{n * 7 % 50}.5kg.jpg" for n in range(24)))
    assert "in/*_{label}kg.jpg' --type label=number" in cli("build", "x", "--from", "in", code=1).err


def test_two_numbers_before_an_id_are_offered_as_a_vector(cli, stop):
    tree("in", *(f"xy_{n * 7 % 20:03}_{n * 3 % 17:03}_{n * 7919:x}f.jpg" for n in range(24)))
    assert len(stop("their names may hold some")) == 4
    assert "--label-column first,second" in cli("build", "y", "--from", "in", code=1).err


@pytest.mark.parametrize(
    "form",
    [
        "{half}_{shot}",
        "clip{group}_{n:04}",
        "1987_{n:02}",
        "IMG_{group}_{n}",
        "cam{group}_2024-05-1{group}_12{n:02}",
        "{word}",
    ],
)
def test_names_that_only_count_or_date_the_photos_build_at_once(form):
    names = (form.format(n=n, group=n % 4, half=n // 2, shot=n % 2, word=WORDS[n]) for n in range(24))
    tree("in", *(f"{name}.jpg" for name in names))
    assert build("x", "in").splits == {"train": 24}


def test_the_pattern_of_each_field_gives_back_its_values():
    random = np.random.default_rng(0)
    for _ in range(200):
        separator = str(random.choice(list("_-. ")))
        widths = random.integers(2, 5, 1 + random.integers(2))
        words = (random.choice(["a", "b[", "7", "*"], random.choice(widths)) for _ in range(12))
        stems = [separator.join(own) for own in words]
        for field in fields_of(stems):
            pattern = Pattern(field.captured_as("label"))
            assert [pattern.match(stem)["label"] for stem in stems] == field.values


def test_many_words_after_an_id_are_asked_about_even_in_a_small_set(stop):
    tree("in", *(f"p{person}_{mood}.jpg" for person in range(4) for mood in ("glad", "sad", "calm", "cross")))
    assert ["calm", "cross", "glad", "sad"] in [sorted(counts(one)) for one in stop("may hold some")[:-1]]
