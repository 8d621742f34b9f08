"""What a picture's transparency or metadata means is heeded, and what is private goes no further."""

import errno
import io
import json
import os
import re
import shlex
import zipfile
import zlib
from pathlib import Path

import numpy as np
import pytest
import tensorflow_datasets as tfds
from helpers import build, decode, difference, encode, files_in, gps_exif, read_back, save, scene, write_records
from own_builders import built
from PIL import Image, ImageOps, ImageSequence, TiffImagePlugin

import my_datasets
from my_datasets import DataError, files
from my_datasets.options import Options
from my_datasets.photos import adobe_rgb, in_memory
from my_datasets.photos.prepare import prepare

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


@pytest.mark.parametrize(
    ("home", "is_ours"),
    [("/srv/secret", True), ("/home/secret", False), ("C:\\Users\\secret", False), ("file:///Users/secret", False)],
)
def test_a_home_in_a_records_name_goes_nowhere(home, is_ours, cli, monkeypatch):
    if is_ours:
        monkeypatch.setenv("HOME", home)
    name = f"{home}/cats/1.jpg".encode()
    write_records("in.tfrecord", [{"image": encode(scene(0)), "image/filename": name, "image/source_id": name}])
    (stored_name,) = read_back(build("x", "in.tfrecord"))
    assert re.fullmatch(r"~/cats/1.jpg" if is_ours else r"~\w{4}/cats/1.jpg", stored_name)
    cli("report", "x")
    cli("export", "x", "x.zip", "--format", "tfds")
    for number, source in enumerate(("x", "in.tfrecord")):
        cli("export", source, f"out/{number}")
        cli("export", source, f"{number}.npz")
        assert np.load(f"{number}.npz")["image/source_id"].tolist() == [stored_name]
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


def test_a_white_shape_beside_a_dark_one_shows():
    pixels = np.zeros((40, 80, 4), np.uint8)
    pixels[8:32, 8:48], pixels[8:32, 56:72] = (0, 0, 0, 255), 255
    save("in/1.png", pixels)
    assert decode(stored())[20, [2, 28, 64], 0].tolist() == pytest.approx([128, 0, 255], abs=6)


def test_a_white_shape_of_16_bits_shows():
    pixels = np.zeros((40, 40), np.uint16)
    pixels[8:32, 8:32] = 65535
    save("in/1.png", pixels, transparency=0)
    assert decode(stored())[20, [2, 20], 0].tolist() == pytest.approx([0, 255], abs=6)


def png_with(kind, content):
    """The chunk follows the pixels."""
    png = encode(scene(0), "PNG")
    chunk = len(content).to_bytes(4) + kind + content + zlib.crc32(kind + content).to_bytes(4)
    return png[:-12] + chunk + png[-12:]


def turned_exif():
    exif = Image.Exif()
    exif.update({0x0112: 6, 0x013B: "secret"})
    return exif.tobytes()


TURNED_FILES = {
    "late_exif.png": png_with(b"eXIf", turned_exif()[6:]),
    "late_xmp.png": png_with(b"iTXt", b"XML:com.adobe.xmp" + bytes(5) + TURNED.replace(b'"', b"'")),
    "imagemagick.png": png_with(b"tEXt", b"Raw profile type exif\0\nexif\n 52\n" + turned_exif().hex().encode()),
    "xmp.webp": encode(scene(0), "WEBP", xmp=TURNED.replace(b'"', b"'"), lossless=True),
    "xmp.tif": encode(scene(0), "TIFF", tiffinfo={700: TURNED}),
}


@pytest.mark.parametrize("name", TURNED_FILES)
def test_an_orientation_counts_wherever_it_stands_and_outlasts_an_export(name, cli):
    write_records("in.tfrecord", [{"image": TURNED_FILES[name], "filename": name.encode()}])
    cli("export", "in.tfrecord", "out")
    assert b"secret" not in Path("out", name).read_bytes()
    upright = np.rot90(scene(0), -1)
    for source in ("in.tfrecord", "out"):
        (example,) = read_back(build("x", source, size=min(upright.shape[:2]) // 2, force=True)).values()
        assert difference(decode(example["image"]), np.asarray(Image.fromarray(upright).reduce(2))) < 6


def test_a_mask_follows_a_tiff_that_is_turned():
    mask = np.zeros(scene(0).shape[:2], np.uint8)
    mask[:8, :16] = 1
    for number in range(3):
        save(f"in/images/{number}.tif", scene(number), exif=turned_exif())
        save(f"in/masks/{number}.png", mask)
    example = read_back(build("x", "in"))["images/0.tif"]
    assert difference(decode(example["image_a"]), np.rot90(scene(0), -1)) < 6
    assert np.array_equal(np.asarray(Image.open(io.BytesIO(example["image_b"]))), np.rot90(mask, -1))


@pytest.mark.parametrize("name", ["1.jpg", "1.png", "1.webp"])
def test_adobe_rgb_is_known_by_its_primaries_in_any_format(name):
    exif = Image.Exif()
    exif[0x8769] = {0xA001: 0xFFFF}
    exif[0x013F] = tuple(TiffImagePlugin.IFDRational(part, 100) for part in (64, 33, 21, 71, 15, 6))
    save(f"in/{name}", np.full((32, 32, 3), (106, 179, 71), np.uint8), quality=100, exif=exif)
    assert decode(stored())[9, 9].tolist() == pytest.approx((40, 180, 60), abs=6)


def test_a_pillow_image_means_what_its_file_does():
    green = np.full((20, 30, 3), (106, 179, 71), np.uint8)
    opened = Image.open(io.BytesIO(encode(green, "PNG", exif=turned_exif(), icc_profile=adobe_rgb.PROFILE)))
    pixels = decode(prepare(in_memory.content_of(opened), Options()).data)
    assert pixels.shape == (30, 20, 3) and pixels[9, 9].tolist() == pytest.approx((40, 180, 60), abs=4)


def test_a_copy_of_a_tagged_pillow_image_stops_and_both_ways_on_work():
    opened = Image.open(io.BytesIO(encode(scene(0), exif=turned_exif())))
    features = {"image": tfds.features.Image()}
    with pytest.raises(DataError, match="exif_transpose"):
        built(features, {0: {"image": opened.convert("RGB")}})
    transposed = ImageOps.exif_transpose(opened.convert("RGB"))
    turned_by_hand = np.array(opened.rotate(-90, expand=True).convert("RGB"))
    built(features, {0: {"image": transposed}, 1: {"image": turned_by_hand}})
    assert [one["image"].shape for one in my_datasets.source("mine")] == [(64, 48, 3)] * 2


@pytest.mark.parametrize("line", ["/home/second/cats/1.jpg", "/home/second"])
def test_an_exclude_list_may_name_a_record_with_its_home(line):
    names = [f"/home/{owner}/cats/1.jpg" for owner in ("first", "second")]
    records = [{"image": encode(scene(seed)), "filename": name.encode()} for seed, name in enumerate(names)]
    write_records("in.tfrecord", records)
    Path("drop.txt").write_text(line)
    (kept,) = read_back(build("x", "in.tfrecord", exclude="drop.txt")).values()
    assert kept["image"] == records[0]["image"]


def test_each_page_of_a_tiff_in_a_record_is_an_example():
    first, *others = (Image.fromarray(scene(seed)) for seed in range(3))
    file = io.BytesIO()
    first.save(file, "TIFF", save_all=True, append_images=others)
    write_records("in.tfrecord", [{"image": file.getvalue(), "filename": b"scan.tif"}])
    assert build("x", "in.tfrecord").splits == {"train": 3}


def test_a_column_with_a_home_is_not_shared(cli):
    save("in/1.jpg", scene(0))
    Path("labels.csv").write_text("file,label,origin\n1.jpg,cat,/Users/secret/1.jpg\n")
    cli("build", "x", "--from", "in", "--labels", "labels.csv", "--type", "label=text")
    error = cli("export", "x", "x.zip", "--format", "tfds", code=1).err
    cli(*shlex.split(error.split("`")[1])[1:])
    cli("export", "x", "x.zip", "--format", "tfds")
    assert b"secret" not in Path("x.zip").read_bytes()
    assert read_back(build("x"))["1.jpg"]["label"] == b"cat"
