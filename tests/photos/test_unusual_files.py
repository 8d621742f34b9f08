"""What is stored decodes, and what is sound is stored."""

import struct

import cv2
import numpy as np
import pytest
from helpers import build, difference, encode, read_back, save, scene, write_records


@pytest.mark.parametrize("lacking", [1, 4, 12])
def test_a_png_that_is_cut_short_is_never_stored_so(lacking):
    save("in/cut.png", encode(scene(0), "PNG")[:-lacking])
    save("in/whole.png", scene(1))
    report = build("x", "in", lossless=True)
    assert len(read_back(report, decoded=True)) == 2 - report.skipped
    assert report.kept == 1


def test_sound_but_unusual_pictures_are_stored():
    data = encode(scene(0))
    save("in/stray_bytes.jpg", data[:20] + b"\x12\x34" + data[20:])
    save("in/float.tif", cv2.imencode(".tif", scene(0)[..., ::-1] / np.float32(255))[1].tobytes())
    found = read_back(build("x", "in"), decoded=True)
    assert [difference(one["image"], scene(0)) < 4 for one in found.values()] == [True, True]


@pytest.mark.parametrize(("tag", "value"), [(258, 12), (277, 7)], ids=["bits", "channels"])
def test_a_tiff_of_a_kind_that_we_do_not_read_is_not_called_damaged(tag, value, photos):
    tags = {256: 8, 257: 8, 258: 8, 259: 1, 262: 1, 273: 128, 277: 1, 278: 8, 279: 448, tag: value}
    entries = b"".join(struct.pack("<HHIHH", number, 3, 1, one, 0) for number, one in sorted(tags.items()))
    save(photos / "odd.tif", (b"II*\0" + struct.pack("<IH", 8, len(tags)) + entries).ljust(576, b"\0"))
    assert build("x", photos).skipped_files["odd.tif"].startswith("unsupported")


def test_an_hdr_picture_is_named_in_the_summary():
    before, marker, after = encode(scene(0), "AVIF").partition(b"colrnclx")
    save("in/hdr.avif", before + marker + struct.pack(">HH", 9, 16) + after[4:])
    save("in/plain.avif", before + marker + after)
    assert "hdr.avif: unsupported: an HDR picture" in repr(build("x", "in"))


@pytest.mark.parametrize(
    "rows",
    [
        [{"image": encode(scene(0))}, {"image": 1.5}, {"image": encode(scene(1))}],
        [{"image": encode(scene(0)), "filename": "a.jpg"}, {"image": encode(scene(1)), "filename": 7}],
        [{"image": one, "height": 48, "width": 64, "depth": 3} for one in (1, scene(0).tobytes(), scene(1).tobytes())],
    ],
    ids=["float", "name", "raw"],
)
def test_a_record_of_another_type_is_skipped_and_named_or_kept(rows, cli):
    report = build("x", write_records("in.tfrecord", rows))
    assert len(read_back(report, decoded=True)) + len(report.skipped_files) == len(rows)
    assert report.skipped <= 1
    assert cli("inspect", "in.tfrecord", "--json").json["records"] == len(rows)
