"""What a picture's transparency or metadata means is heeded, and what is private goes no further."""

import errno
import io
import json
import os
import zipfile
from pathlib import Path

import numpy as np
import pytest
from helpers import build, decode, difference, encode, files_in, gps_exif, read_back, save, scene, write_records
from PIL import Image, ImageSequence

from my_datasets import files
from my_datasets.photos import adobe_rgb

TURNED = b'<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:Description tiff:Orientation="6"/></x:xmpmeta>'


def stored(**options):
    (example,) = read_back(build("x", "in", **options)).values()
    return example["image"]


@pytest.mark.parametrize(("levels", "ground"), [((255, 255), 0), ((255, 0), 128), ((90, 90), 255)])
def test_a_shape_on_transparency_shows(levels, ground):
    pixels = np.full((40, 40, 4), (255, 255, 255, 0), np.uint8)
    pixels[8:24, 8:32], pixels[24:32, 8:32] = ((level, level, level, 255) for level in levels)
    save("in/1.png", pixels)
    assert decode(stored())[[1, 12, 28], 20, 0].tolist() == pytest.approx([ground, *levels], abs=6)


@pytest.mark.parametrize(("space", "index", "colour"), [(0xFFFF, "R03", (40, 180, 60)), (1, "R98", (106, 179, 71))])
def test_adobe_rgb_that_only_exif_marks_is_converted(space, index, colour):
    exif = Image.Exif()
    exif.get_ifd(0x8769).update({0xA001: space, 0xA005: {1: index}})
    exif[0x8769] = 0
    save("in/1.jpg", np.full((32, 32, 3), (106, 179, 71), np.uint8), quality=100, exif=exif)
    assert decode(stored())[9, 9].tolist() == pytest.approx(colour, abs=4)


@pytest.mark.parametrize("name", ["1.jpg", "1.webp"])
def test_an_orientation_in_xmp_counts_where_exif_has_none(name):
    save(f"in/{name}", scene(0), xmp=TURNED)
    assert difference(decode(stored()), np.rot90(scene(0), -1)) < 6
    exif = Image.Exif()
    exif[0x0112] = 1
    save(f"in/{name}", scene(0), xmp=TURNED, exif=exif)
    assert difference(decode(stored()), scene(0)) < 6


@pytest.mark.parametrize("kind", ["TIFF", "WEBP", "GIF"])
@pytest.mark.parametrize("has_a_position", [False, True])
def test_an_export_of_records_keeps_pages_frames_and_profiles(kind, has_a_position, cli):
    first, *others = (Image.fromarray(scene(seed)) for seed in range(3))
    file = io.BytesIO()
    private = {"exif": gps_exif(), "comment": "at home"} if has_a_position else {}
    first.save(file, kind, save_all=True, append_images=others, icc_profile=adobe_rgb.PROFILE, **private)
    write_records("in.tfrecord", [{"image": file.getvalue()}])
    cli("export", "in.tfrecord", "out")
    (data,) = (data for name, data in files_in("out").items() if not name.startswith("metadata"))
    before, after = Image.open(file), Image.open(io.BytesIO(data))
    assert after.format == kind and 0x8825 not in after.getexif() and b"at home" not in data
    assert after.info.get("icc_profile") == before.info.get("icc_profile")
    for frames in zip(ImageSequence.Iterator(before), ImageSequence.Iterator(after), strict=True):
        assert difference(*(np.asarray(frame.convert("RGB")) for frame in frames)) < 2


@pytest.mark.parametrize("home", ["/home/secret", "C:\\Users\\secret"])
def test_a_home_in_a_records_name_goes_nowhere(home, cli, monkeypatch):
    monkeypatch.setenv("HOME", home)
    write_records("in.tfrecord", [{"image": encode(scene(0)), "image/filename": f"{home}/cats/1.jpg".encode()}])
    assert list(read_back(build("x", "in.tfrecord"))) == ["~/cats/1.jpg"]
    cli("report", "x")
    cli("export", "x", "x.zip", "--format", "tfds")
    for number, source in enumerate(("x", "in.tfrecord")):
        cli("export", source, f"out/{number}")
    with zipfile.ZipFile("x.zip") as shared:
        texts = [*map(shared.read, shared.namelist()), Path("x.html").read_bytes(), *files_in("out").values()]
    assert not any(b"secret" in text for text in [*texts, json.dumps(list(files_in("out"))).encode()])


def test_a_home_on_windows_is_known_with_either_slash(monkeypatch):
    monkeypatch.setenv("HOME", "C:\\Users\\Some One")
    assert files.without_home("c:\\users\\some one\\a.jpg and C:/Users/Some One/b") == "~\\a.jpg and ~/b"


def test_a_drive_that_cannot_sync_builds(photos, monkeypatch):
    def refuse(descriptor):
        raise OSError(errno.ENOTTY, os.strerror(errno.ENOTTY))

    monkeypatch.setattr(os, "fsync", refuse)
    assert build("x", photos).splits == {"train": 6}
