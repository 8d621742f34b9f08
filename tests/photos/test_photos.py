"""Photos as people save them."""

import csv
import hashlib
import io
import os
import random
import struct
import zlib

import cv2
import numpy as np
import odd_photos
import pytest
import tensorflow as tf
from helpers import build, by_path, decode, difference, encode, gps_exif, read_back, run, save, scene
from PIL import Image

from my_datasets import DataError, UsageError
from my_datasets.example.remarks import as_sentence
from my_datasets.example.transform import Size
from my_datasets.options import Options
from my_datasets.photos import exif, geometry, jpeg
from my_datasets.photos.limits import BadPhoto
from my_datasets.photos.prepare import prepare


@pytest.fixture(scope="module")
def odd(tmp_path_factory):
    folder = tmp_path_factory.mktemp("odd")
    odd_photos.main(folder)
    return folder


@pytest.mark.parametrize("strip_exif", [False, True])
def test_all_77_odd_photos_come_out_right_in_every_reader(odd, strip_exif):
    report = build("cat_photos", odd / "photos", strip_exif=strip_exif)
    with (odd / "cases.tsv").open(encoding="utf-8") as file:
        outcomes = {case["path"]: case["outcome"] for case in csv.DictReader(file, delimiter="\t")}
    rows, stored, decoded = by_path(report), read_back(report), read_back(report, decoded=True)
    assert len(outcomes) == 77 and len(stored) == 67
    assert {path: row["outcome"] for path, row in rows.items()} == outcomes
    assert all(row["reason"] for row in rows.values() if row["outcome"] != "kept")
    for path, example in stored.items():
        source, data = (odd / "photos" / path).read_bytes(), example["image"]
        expected = np.asarray(Image.open(odd / "expected" / f"{path}.png"))
        opencv = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR_RGB)
        assert max(difference(seen, expected) for seen in (decoded[path]["image"], decode(data), opencv)) < 6, path
        assert data.startswith(b"\xff\xd8") and rows[path]["sha256"] == hashlib.sha256(source).hexdigest()
        if strip_exif:
            assert b"Exif" not in data, path
            assert outcomes[path] != "kept" or np.array_equal(decode(data), decode(source)), path
        else:
            assert (data == source) == (outcomes[path] == "kept"), path
        assert not source.startswith(b"\xff\xd8") or len(data) <= 1.25 * len(source), path


def test_strict_lists_every_damaged_file_and_builds_nothing(odd, cli, data_dir):
    error = cli("build", "cat_photos", "--from", odd / "photos", "--strict", code=1).err
    assert all(name in error for name in ("truncated.jpg", "zeroed.jpg", "empty.jpg", "web_page.jpg", "truncated.png"))
    assert not (data_dir / "cat_photos" / "1.0.0").exists()
    assert (
        "web_page.jpg: not a picture: the file is a web page"
        in cli("build", "cat_photos", "--from", odd / "photos").out
    )


def test_header_check_trusts_the_scan_and_nothing_else(odd):
    full, quick = (by_path(build(check, odd / "photos", check=check)) for check in ("full", "header"))
    differing = {path: quick[path]["outcome"] for path in full if full[path]["outcome"] != quick[path]["outcome"]}
    assert differing == {"damaged/zeroed.jpg": "kept", "damaged/padded.jpg": "kept"}


def test_damage_gives_a_picture_that_tensorflow_decodes_or_a_reason(odd):
    chance = random.Random(0)
    sources = [
        path.read_bytes()
        for path in sorted((odd / "photos").rglob("*"))
        if path.is_file() and path.stat().st_size > 300
    ]
    refused = 0
    for _ in range(600):
        data = bytearray(chance.choice(sources))
        position = chance.randrange(chance.choice((300, len(data))))
        data[position : position + chance.choice((1, 1, 8, len(data)))] = chance.randbytes(chance.choice((0, 1, 1, 8)))
        try:
            photo = prepare(bytes(data), Options(size=chance.choice((None, 40))))
        except BadPhoto as error:
            refused += bool(str(error))
        else:
            assert tf.io.decode_jpeg(photo.data, 3).shape == decode(photo.data).shape
    assert 150 < refused < 550


def test_a_progressive_jpeg_cut_between_scans_is_not_repaired():
    data = encode(scene(1), progressive=True)
    assert decode(prepare(data[:-2], Options()).data).tolist() == decode(data).tolist()
    with pytest.raises(BadPhoto, match="truncated"):
        prepare(data[: data.rindex(b"\xff\xc4")], Options())


@pytest.mark.parametrize("flaw", ["padding between segments", "zeros for an end", "scan fields", "JFIF version"])
def test_harmless_flaws_are_repaired_to_the_same_pixels(flaw):
    data = encode(scene(2))
    tables, scan = data.index(b"\xff\xdb"), data.index(b"\xff\xda")
    flawed = {
        "padding between segments": data[:tables] + bytes(5) + data[tables:],
        "zeros for an end": data[:-2] + bytes(4096),
        "scan fields": data[: scan + 12] + b"\0" + data[scan + 13 :],
        "JFIF version": data[:11] + b"\x07" + data[12:],
    }[flaw]
    photo = prepare(flawed, Options())
    assert "repaired" in as_sentence(photo.remarks) and np.array_equal(decode(photo.data), decode(data))


def with_frame(data, marker=0xC0, bits=8, size=None):
    start = data.index(b"\xff\xc0")
    sides = struct.pack(">HH", *size) if size else data[start + 5 : start + 9]
    return data[: start + 1] + bytes([marker]) + data[start + 2 : start + 4] + bytes([bits]) + sides + data[start + 9 :]


def lossless_jpeg(side):
    """A flat grey picture: every difference from the prediction is zero, coded as one zero bit."""
    frame = b"\xff\xc3" + struct.pack(">HBHHB", 11, 8, side, side, 1) + b"\x01\x11\x00"
    table = b"\xff\xc4" + struct.pack(">HB", 20, 0) + b"\x01" + bytes(15) + b"\x00"
    return (
        b"\xff\xd8"
        + frame
        + table
        + b"\xff\xda\x00\x08\x01\x01\x00\x01\x00\x00"
        + bytes(side * side // 8)
        + b"\xff\xd9"
    )


def test_files_that_crash_or_exhaust_decoders_do_not_end_the_process(tmp_path):
    data, png = encode(scene(3)), encode(scene(3), "PNG")
    header = b"IHDR" + struct.pack(">II", 60_000, 60_000) + png[24:29]
    files = {
        "good.jpg": data,
        "lossless.jpg": lossless_jpeg(256),
        "twelve_bits.jpg": with_frame(data, 0xC1, bits=12),
        "huge.jpg": with_frame(data, size=(60_000, 60_000)),
        "huge.png": png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:],
        "raw.nef": b"II*\0" + bytes(64),
    }
    for name, content in files.items():
        save(tmp_path / "in" / name, content)
    out = run("my-datasets", "build", "x", "--from", "in", "--size", 32).stdout
    assert "2 converted, 4 skipped" in out and out.count("past the limit of 250 megapixels") == 2 and "12 bits" in out
    assert (
        difference(decode(read_back(tmp_path / "data/x/1.0.0")["lossless.jpg"]["image"]), np.full((32, 32, 3), 128)) < 1
    )


def test_a_200_megapixel_photo_is_stored_at_a_size_that_tensorflow_decodes():
    width, height = geometry.stored_size(Size(16_320, 12_240), Options())
    assert 170e6 < width * height < 2**29 / 3 and width / height == pytest.approx(4 / 3, abs=1e-3)
    strip = prepare(encode(np.zeros((2, 70_000, 3), np.uint8), "PNG"), Options())
    assert tf.io.decode_jpeg(strip.data).shape == (2, 65_500, 3)


@pytest.mark.parametrize("quality", [20, 75, 100])
@pytest.mark.parametrize("size", [None, 180])
def test_a_converted_jpeg_grows_by_at_most_a_quarter(quality, size):
    noisy = scene(4, 300, 200) // 2 + np.random.default_rng(0).integers(0, 64, (200, 300, 3), np.uint8)
    data = encode(noisy, quality=quality, exif=odd_photos.exif(6), optimize=True, progressive=True)
    assert len(prepare(data, Options(size=size)).data) <= 1.25 * len(data) + 256


@pytest.mark.parametrize(
    ("fit", "shapes"),
    [("shorter", [(40, 80, 3), (20, 30, 3)]), ("crop", [(40, 40, 3)] * 2), ("squash", [(40, 40, 3)] * 2)],
)
def test_size(fit, shapes, tmp_path):
    big = scene(5, 403, 201)
    save("in/big.jpg", big)
    save("in/small.jpg", scene(6, 30, 20))
    report = build("x", "in", size=40, fit=fit)
    images = [example["image"] for _, example in sorted(read_back(report, decoded=True).items())]
    assert [image.shape for image in images] == shapes
    expected = Image.fromarray(big[:, 101:302] if fit == "crop" else big).resize(
        shapes[0][1::-1], Image.Resampling.BICUBIC
    )
    assert difference(images[0], expected) < 3.5
    assert ('"40"' in (tmp_path / "data/x/1.0.0/features.json").read_text()) == (fit != "shorter")
    assert by_path(report)["small.jpg"]["outcome"] == ("kept" if fit == "shorter" else "converted")


def test_quality_and_grey():
    save("in/a.png", scene(7, 128, 96))
    sizes = [build("x", "in", quality=quality).dataset_bytes for quality in (30, 90)]
    assert sizes[0] * 1.5 < sizes[1]
    image = read_back(build("x", "in", grey=True), decoded=True)["a.png"]["image"]
    assert difference(image, np.asarray(Image.fromarray(scene(7, 128, 96)).convert("L"))[..., None]) < 2


def test_lossless_keeps_a_masks_values_also_when_resized():
    mask = (scene(8)[..., 0] // 64 * 7).astype(np.uint8)
    source = save("in/mask.png", mask)
    save("in/deep.png", Image.fromarray(mask.astype(np.uint16)))
    save("in/too_deep.png", Image.fromarray(mask.astype(np.uint16) * 100))
    report = build("x", "in", lossless=True, grey=True)
    assert read_back(report)["mask.png"]["image"] == source.read_bytes()
    assert np.array_equal(read_back(report, decoded=True)["deep.png"]["image"][..., 0], mask)
    assert "8 bits" in report.skipped_files["too_deep.png"]
    small = read_back(build("x", "in", lossless=True, size=20), decoded=True)["mask.png"]["image"]
    assert small.shape == (20, 27, 3) and set(small.ravel()) <= set(mask.ravel())


@pytest.mark.parametrize("progressive", [False, True])
def test_strip_exif_drops_the_position_and_keeps_the_pixels(progressive):
    second = encode(scene(1), exif=gps_exif())
    data = encode(scene(9), exif=gps_exif(), xmp=b"<GPSLatitude>", progressive=progressive) + second
    assert exif.has_position(jpeg.read_header(data).exif)
    bare = prepare(data, Options(strip_exif=True)).data
    assert b"Exif" not in bare and b"GPS" not in bare and not Image.open(io.BytesIO(bare)).getexif()
    assert np.array_equal(decode(bare), decode(data)) and bare[-200:] in data
    assert prepare(bare, Options(strip_exif=True))[:2] == (bare, [])


def test_links_special_files_and_odd_names_are_reported(photos):
    (photos / "dangling.jpg").symlink_to("nowhere")
    (photos / "self.jpg").symlink_to("self.jpg")
    (photos / "tabby" / "up").symlink_to("..")
    (photos / "linked.jpg").symlink_to("tabby/0.jpg")
    os.mkfifo(photos / "pipe.jpg")
    save(photos / os.fsdecode(b"caf\xe9.jpg"), scene(1))
    save(photos / "tabby\\0.jpg", scene(2))
    report = build("x", photos)
    rows = by_path(report)
    assert {path: why.split(":")[0] for path, why in report.skipped_files.items()} == {
        "dangling.jpg": "dangling link",
        "self.jpg": "link loop",
        "tabby/up": "link loop",
    }
    assert rows["pipe.jpg"]["outcome"] == "ignored" and "not UTF-8" in rows["caf%E9.jpg"]["reason"]
    assert {"caf%E9.jpg", "linked.jpg", "tabby\\0.jpg", "tabby/0.jpg"} <= set(read_back(report))


def test_unreadable_files_and_folders_are_reported(photos, tmp_path):
    (photos / "tabby" / "0.jpg").chmod(0)
    (photos / "black").chmod(0)

    def without_roots_powers():
        import ctypes

        for capability in (1, 2):  # Those that override file permissions.
            ctypes.CDLL(None).prctl(24, capability, 0, 0, 0)

    out = run(
        "my-datasets", "build", "x", "--from", photos, preexec_fn=without_roots_powers if os.geteuid() == 0 else None
    ).stdout
    (photos / "black").chmod(0o700)
    assert "train 2" in out and "tabby/0.jpg: cannot be read" in out and "black: the folder cannot be read" in out


def test_a_folder_of_only_damaged_photos_is_an_error():
    save("in/a.jpg", b"")
    with pytest.raises(DataError, match=r"a\.jpg: not a picture"):
        build("x", "in")


@pytest.mark.parametrize(
    "options",
    [
        {"size": 0},
        {"size": "9"},
        {"quality": 101},
        {"fit": "crop"},
        {"check": "none"},
        {"sise": 3},
        {"test_fraction": 1},
    ],
)
def test_bad_options_are_usage_errors(options, photos):
    with pytest.raises(UsageError, match=next(iter(options))):
        build("x", photos, **options)


def test_the_header_check_lets_no_damaged_header_through():
    data, chance, kept = encode(scene(1), optimize=True), random.Random(0), 0
    for _ in range(1500):
        position = chance.randrange(2, jpeg.read_header(data).scan_start)
        try:
            photo = prepare(data[:position] + chance.randbytes(1) + data[position + 1 :], Options(check="header"))
        except BadPhoto:
            continue
        kept += decode(photo.data).size > 0
    assert 300 < kept < 1400
