"""The exclude list as the record of decisions."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from helpers import build, by_path, save, splits_of, tree, write
from reviewed import listed, sharp

from my_datasets.stored import migration


def built_with(text, source="in", **options):
    write("skip.txt", text)
    return sorted(splits_of(build("x", source, exclude="skip.txt", **options)))


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("cats\n!cats/1.jpg", ["cats/1.jpg", "dogs/3.jpg"]),
        ("!cats/1.jpg\n*.jpg", ["cats/1.jpg"]),
        ("cats/1.jpg\n! CATS/1.jpg  # mine", ["cats/1.jpg", "cats/2.jpg", "dogs/3.jpg"]),
        ("*\n!cats\ncats/2.jpg", ["cats/1.jpg"]),
        ("*\n!in/dogs/*.jpg", ["dogs/3.jpg"]),
    ],
)
def test_a_keep_line_wins_unless_a_narrower_line_drops(text, kept):
    tree("in", "cats/1.jpg", "cats/2.jpg", "dogs/3.jpg")
    assert built_with(text) == kept


def test_a_name_that_starts_with_the_sign_means_what_it_meant():
    tree("in", "!a.jpg", "a.jpg", "!old/b.jpg", "c.jpg")
    assert built_with("!a.jpg  # blank\n!old/b.jpg") == ["a.jpg", "c.jpg"]
    assert built_with("*\n!./a.jpg\n!!old/b.jpg") == ["!old/b.jpg", "a.jpg"]


def test_an_exact_name_wins_over_one_in_another_case():
    tree("in", "IMG_7.JPG", "img_7.jpg", "Other.jpg", "Old/1.jpg", "old/1.jpg")
    assert built_with("IMG_7.JPG\nother.JPG\nold") == ["Old/1.jpg", "img_7.jpg"]
    assert built_with("in/img_7.jpg\nOLD") == ["IMG_7.JPG", "Other.jpg"]


@pytest.mark.parametrize("option", ["drop_similar", "drop_duplicates"])
def test_a_kept_copy_stays_and_one_that_an_exclusion_lets_in_is_named(option):
    save("in/cat/1.jpg", sharp(0))
    save("in/cat/other.jpg", sharp(1))
    save("in/dog/2.jpg", Path("in/cat/1.jpg").read_bytes())
    assert built_with("!dog/2.jpg", **{option: True}) == ["cat/1.jpg", "cat/other.jpg", "dog/2.jpg"]

    def notes(text):
        write("skip.txt", text)
        return [note for note in build("x", "in", exclude="skip.txt", **{option: True}).notes if "come in" in note]

    assert "dog/2.jpg (label dog) for cat/1.jpg" in notes("cat/1.jpg")[0]
    assert notes("dog/2.jpg") == notes("cat/1.jpg\n!dog/2.jpg") == []
    assert by_path(build("x", "in", **{option: True}))["dog/2.jpg"]["copy_of"]["path"] == "cat/1.jpg"


def test_a_kept_photo_is_never_proposed_again_in_any_list(flawed, cli):
    cli("report", "x", "--write-excludes", "skip.txt")
    text = Path("skip.txt").read_text().replace("\ncat/dark.jpg", "\n!cat/dark.jpg")
    assert "cat/dark.jpg" in built_with(text)
    for file in ("skip.txt", "other/new.txt"):
        cli("report", "x", "--write-excludes", file)
        assert Path(file).read_text().startswith(text)
        assert listed(file) == listed()


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("cp1252", "\n")])
def test_a_list_keeps_its_own_bytes_and_its_mode(encoding, newline, flawed, cli):
    own = f"# Café photos{newline}{newline}scans/  {newline}cat/f*.jpg # später".encode(encoding)
    Path("skip.txt").write_bytes(own)
    Path("skip.txt").chmod(0o640)
    cli("report", "x", "--write-excludes", "skip.txt")
    data = Path("skip.txt").read_bytes()
    assert data.startswith(own) and f"{newline}cat/blurry.jpg  # blurry" in data.decode(encoding)
    assert Path("skip.txt").stat().st_mode & 0o777 == 0o640


def test_a_new_list_repeats_the_exclusions_of_one_that_is_gone(flawed, cli):
    built_with("cat/f*.jpg")
    Path("skip.txt").unlink()
    cli("report", "x", "--write-excludes", "new.txt")
    assert "cat/fine.jpg" in listed("new.txt")


def test_every_odd_name_is_dropped_alone_by_the_line_that_is_written(cli):
    odd = ["!a.jpg", "b\u202fPM.jpg", " c #1 [x]*.jpg", "a:d.jpg", "É.jpg", "e\nf.jpg"]
    for name in odd:
        save(f"in/{name}", sharp(0).point(lambda _: 128))
    for seed, name in enumerate(["a.jpg", "b_PM.jpg", "é.jpg"]):
        save(f"in/{name}", sharp(seed))
    build("x", "in")
    cli("report", "x", "--write-excludes", "skip.txt")
    assert built_with(Path("skip.txt").read_text()) == ["a.jpg", "b_PM.jpg", "é.jpg"]


def test_measurements_are_kept_and_only_new_photos_are_measured(flawed, cli, monkeypatch, data_dir):
    from my_datasets.review import measures

    first = cli("report", "x", "--json").json
    measured = []
    measure = measures.measure
    monkeypatch.setattr(measures, "measure", lambda data, *rest: measured.append(data) or measure(data, *rest))
    before = sorted(data_dir.rglob("*"))
    assert cli("report", "x", "--json").json == first
    assert not measured and sorted(data_dir.rglob("*")) == before

    save("in/cat/new.jpg", sharp(1).resize((200, 150)))
    build("x", "in")
    again = cli("report", "x", "--json").json
    assert measured == [Path("in/cat/new.jpg").read_bytes()]
    monkeypatch.setenv("XDG_CACHE_HOME", str(Path("empty").absolute()))
    assert again == cli("report", "x", "--json").json != first


def test_a_cache_that_is_damaged_or_cannot_be_written_costs_only_time(flawed, cli, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(Path("cache").absolute()))
    first = cli("report", "x", "--out", "x.html", "--json").json
    for file in Path("cache").rglob("*.npz"):
        file.write_bytes(file.read_bytes()[:-100])
    assert cli("report", "x", "--out", "x.html", "--json").json == first
    cli("remove", "x", "--delete-data")
    assert not list(Path("cache").rglob("*.npz"))

    build("x", "in")
    shutil.rmtree("cache")
    write("cache", "a file")
    outcome = cli("report", "x", "--out", "x.html", "--json")
    assert outcome.json == first and "XDG_CACHE_HOME" in outcome.err


def test_processes_measure_as_threads_do(flawed, cli, monkeypatch):
    from my_datasets.review import measures

    on_threads = cli("report", "x", "--json").json
    monkeypatch.setenv("XDG_CACHE_HOME", str(Path("empty").absolute()))
    monkeypatch.setattr(measures, "_LEAST_FOR_PROCESSES", 1)
    assert cli("report", "x", "--json").json == on_threads


def test_the_copies_that_an_earlier_format_dropped_are_known():
    reason = "near copy of cat/1 in side B.jpg in side A; a conflict, since they disagree on their label or side"
    assert migration.with_events({"reason": reason})["copy_of"] == {"path": "cat/1 in side B.jpg", "source": "a"}


def test_a_trait_of_most_photos_or_of_a_class_is_flagged_and_not_proposed(cli):
    for number in range(12):
        save(
            f"in/{'night' if number < 5 else 'day'}/{number}.jpg",
            np.asarray(sharp(number).reduce(5)) // (6 if number < 6 else 1),
        )
    build("x", "in")
    report = cli("report", "x", "--json", "--write-excludes", "skip.txt").json
    assert (len(report["tiny"]), len(report["dark"]), listed()) == (12, 6, ["day/5.jpg"])


def test_a_new_list_keeps_the_classes_of_the_old_and_the_loss_of_the_old_is_said(flawed, cli):
    write("old.txt", "cat/good.jpg => dog\n!cat/dark.jpg")
    build("x", "in", exclude="old.txt")
    write("skip.txt", "cat/fine.jpg")
    cli("report", "x", "--json", "--write-excludes", "skip.txt")
    assert {"cat/good.jpg => dog", "!cat/dark.jpg"} < set(listed())
    Path("old.txt").unlink()
    assert "kept a photo or gave it a class are lost" in cli("report", "x").err
    assert "old.txt, is gone" in Path("x.html").read_text()
