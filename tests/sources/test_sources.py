"""Archives, URLs and arrays."""

import hashlib
import http.server
import io
import os
import shutil
import tarfile
import threading
import zipfile
from pathlib import Path

import numpy as np
import pytest
import tensorflow_datasets as tfds
from helpers import DUMMY, build, by_path, difference, encode, manifest, read_back, run, save, scene, shard_bytes

from my_datasets import DataError
from my_datasets.sources import archive


@pytest.mark.parametrize("kind", ["zip", "tar", "gztar", "bztar", "xztar"])
def test_an_archive_gives_the_same_dataset_as_its_folder(kind, photos):
    save(photos / "__MACOSX/tabby/._0.jpg", b"\0\5\x16\7")
    save(photos / "tabby/\u732b.png", scene(9))
    save(photos / "black/bad.jpg", b"")
    save(photos / "metadata.csv", b"file_name,age\ntabby/0.jpg,3\n")
    packed = shutil.move(shutil.make_archive("packed", kind, photos), "no_extension")
    from_folder, from_archive = build("x", photos, data_dir="one"), build("x", packed, data_dir="two")
    assert shard_bytes(from_archive.path) == shard_bytes(from_folder.path) and manifest(from_archive) == manifest(
        from_folder
    )
    assert build("x", packed, data_dir="two").unchanged and sorted(os.listdir("two/x")) == [
        ".my_datasets.lock",
        "1.0.0",
    ]


def test_tar_members_with_odd_names_and_links_stay_inside(tmp_path):
    data = encode(scene(0))
    with tarfile.open("odd.tar", "w", format=tarfile.GNU_FORMAT) as tar:
        for name in ("ok.jpg", "../escape.jpg", f"{tmp_path}/absolute.jpg", "caf\udce9.jpg", "ok.jpg"):
            member = tarfile.TarInfo(name)
            member.size = len(data)
            tar.addfile(member, io.BytesIO(data))
        for name, target in (("inside.jpg", "ok.jpg"), ("outside.jpg", str(save("secret.jpg", data).resolve()))):
            member = tarfile.TarInfo(name)
            member.type, member.linkname = tarfile.SYMTYPE, target
            tar.addfile(member)
    report = build("x", "odd.tar")
    assert set(report.skipped_files) == {"../escape.jpg", "outside.jpg"} and (report.kept, report.ignored) == (4, 1)
    assert read_back(report)["inside.jpg"]["image"] == read_back(report)["caf%E9.jpg"]["image"] == data
    assert sorted(os.listdir()) == ["data", "odd.tar", "secret.jpg"] and not (tmp_path.parent / "escape.jpg").exists()


def test_zip_names_without_the_utf8_flag():
    with zipfile.ZipFile("in.zip", "w") as packed:
        for name in ("cafXX.jpg", "dir\\olY.jpg"):
            packed.writestr(name, encode(scene(0)))
    Path("in.zip").write_bytes(
        Path("in.zip").read_bytes().replace(b"cafXX", "caf\xe9".encode()).replace(b"olY.", b"ol\x82.")
    )
    rows = by_path(build("x", "in.zip"))
    assert rows["caf\xe9.jpg"]["reason"] == "" and "not UTF-8" in rows["dir/ol\xe9.jpg"]["reason"]


@pytest.mark.parametrize("kind", ["zip", "tar", "gztar", "xztar"])
@pytest.mark.parametrize("damage", ["truncated", "changed"])
def test_a_damaged_archive_is_refused(kind, damage, photos):
    path = Path(shutil.make_archive("packed", kind, photos))
    data = bytearray(path.read_bytes())
    position = data.index(b"tabby/2.jpg") if kind == "tar" else len(data) // 2
    data[position : len(data) if damage == "truncated" else position + 40] = b"" if damage == "truncated" else b"?" * 40
    path.write_bytes(data)
    with pytest.raises(DataError, match=f"{path.name} is a damaged or incomplete archive"):
        build("x", path)


def test_encrypted_and_oversized_archives_are_refused(photos, monkeypatch):
    data = bytearray(Path(shutil.make_archive("packed", "zip", photos)).read_bytes())
    data[data.rindex(b"PK\x01\x02") + 8] |= 1
    with pytest.raises(DataError, match="encrypted"):
        build("x", save("locked.zip", bytes(data)))
    monkeypatch.setattr(archive, "EXPANSION_FLOOR", 1 << 20)
    save("bomb/zeros.jpg", bytes(8 << 20))
    for kind in ("zip", "gztar"):
        with pytest.raises(DataError, match="past the limit of 100 times"):
            build("x", shutil.make_archive("bomb", kind, "bomb"))


@pytest.fixture
def server(tmp_path):
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            served.requests += 1
            self.send_response(200 if self.path == "/pets.zip" else 404)
            self.send_header("Content-Length", str(len(served.body)))
            self.end_headers()
            self.wfile.write(served.body[: served.stop_after])

        def log_message(self, *arguments):
            pass

    served = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    served.body = Path(shutil.make_archive(tmp_path / "served", "zip", DUMMY, "cat2dog")).read_bytes()
    served.requests, served.stop_after, served.url = 0, None, f"http://127.0.0.1:{served.server_port}/pets.zip"
    threading.Thread(target=served.serve_forever, kwargs={"poll_interval": 0.01}, daemon=True).start()
    yield served
    served.shutdown()
    served.server_close()


def test_the_first_download_is_recorded_and_a_later_mismatch_refused(server, cli, data_dir):
    cli("add", "pets", "--from", server.url)
    assert len(tfds.load("pets", split="trainA")) == 4
    recorded = Path("checksums/pets.tsv").read_text()
    assert recorded.split("\t")[:3] == [server.url, str(len(server.body)), hashlib.sha256(server.body).hexdigest()]
    assert build("pets").unchanged and not build("pets", size=20).unchanged and server.requests == 1
    server.body += b"changed"
    for attempt in (lambda: build("pets", data_dir="teammate"), lambda: tfds.load("pets", data_dir="teammate")):
        with pytest.raises(DataError, match=r"does not match its checksum in .*pets\.tsv"):
            attempt()
    assert Path("checksums/pets.tsv").read_text() == recorded


def test_an_interrupted_download_records_nothing_and_can_be_repeated(server, cli, data_dir):
    cli("add", "pets", "--from", server.url)
    server.stop_after = 2000
    assert "could not be downloaded" in cli("build", "pets", code=1).err
    assert not Path("checksums").exists() and not os.listdir(data_dir / "downloads/pets")
    server.stop_after = None
    assert '"kind": "unpaired"' in run("my-datasets", "build", "pets", "--json").stdout.splitlines()[0]
    assert "404" in cli("build", "other", "--from", server.url + "x", code=1).err


def test_a_public_set_refuses_a_file_with_another_checksum(server, data_dir):
    save(data_dir / "downloads/manual/horse2zebra.zip", server.body)
    with pytest.raises(DataError, match="116,867,962 bytes"):
        tfds.load("horse2zebra")


PICTURE = scene(1, 233, 233)


@pytest.mark.parametrize(
    "array",
    [
        PICTURE.astype(np.int64),
        PICTURE.astype(np.float32),
        PICTURE / 255,
        (PICTURE / 127.5 - 1).astype(np.float16),
        PICTURE.astype(np.uint16) * 257,
        PICTURE.transpose(2, 0, 1),
        PICTURE.transpose(2, 0, 1)[None],
        np.asfortranarray(PICTURE.astype(">i4"))[None],
    ],
    ids=lambda array: f"{array.dtype}{array.shape}",
)
@pytest.mark.parametrize("saved", ["in memory", "npy", "npz"])
def test_one_picture_in_any_dtype_and_order(array, saved):
    np.save("in.npy", array)
    np.savez_compressed("in.npz", array)
    (example,) = read_back(build("x", array if saved == "in memory" else f"in.{saved}"), decoded=True).values()
    assert difference(example["image"], PICTURE) < 2.5


def test_the_range_is_decided_once_for_a_stack_of_grey_pictures():
    stack = np.stack([np.full((20, 30), level) for level in (0.9, 200.0, 0.0, 90.0, 30.0)])
    images = read_back(build("x", stack, lossless=True), decoded=True)
    assert [one["image"].mean() for _, one in sorted(images.items())] == [1, 200, 0, 90, 30]
    assert build("x", stack, lossless=True).unchanged and not build("x", stack[::-1], lossless=True).unchanged


@pytest.mark.parametrize(
    ("array", "option", "settled", "count"),
    [
        (np.stack([scene(n)[..., 0] for n in range(3)]), "axes", "NHW", 3),
        (np.zeros((2, 3, 9, 3)), "axes", "NCHW", 2),
        (PICTURE * 4.0, "value_range", (0, 1020), 1),
        (PICTURE / 128, "value_range", "0,2", 1),
        (np.where(PICTURE > 150, np.nan, 0.5), "value_range", (0, 1), 1),
    ],
)
def test_an_ambiguous_array_names_the_option_that_settles_it(array, option, settled, count):
    with pytest.raises(DataError, match=option):
        build("x", array)
    assert build("x", array, **{option: settled}).splits == {"train": count}


def test_npz_keys_act_as_folders_and_labels():
    stack = np.stack([scene(n) for n in range(5)])
    np.savez("keras.npz", x_train=stack, y_train=np.arange(5), x_test=stack[:2], y_test=[4, 4], mean=np.zeros(3))
    report = build("x", "keras.npz")
    assert (report.splits, report.ignored, read_back(report)["train/000003"]["label"]) == (
        {"train": 5, "test": 2},
        1,
        3,
    )
    np.savez("gan.npz", trainA=stack, trainB=stack[:2])
    assert build("x", "gan.npz").splits == {"trainA": 5, "trainB": 2}


def test_pickled_arrays_are_never_loaded():
    np.save("objects.npy", np.array([{}, []], object))
    with pytest.raises(DataError, match="never unpickled"):
        build("x", "objects.npy")


@pytest.mark.beyond_a_notebook
def test_tfds_build_registers_the_checksum_of_a_new_entry(server, cli):
    cli("add", "pets", "--from", server.url)
    run("tfds", "build", "pets", "--imports=my_datasets", "--register_checksums")
    assert hashlib.sha256(server.body).hexdigest() in Path("checksums/pets.tsv").read_text()
    assert build("pets").unchanged


def test_a_zip_of_too_many_entries_is_refused_before_they_are_read():
    with zipfile.ZipFile("many.zip", "w") as packed:
        packed.comment = b"a comment"
        for number in range(1 << 16):
            packed.writestr(f"{number}.jpg", b"")
    # The count in its zip64 record is raised past the limit, and its entries are made unreadable.
    data = Path("many.zip").read_bytes().replace(b"PK\x01\x02", b"????")
    counts = data.rindex(b"PK\x06\x06") + 24
    save("many.zip", data[:counts] + (archive.MAX_MEMBERS + 1).to_bytes(8, "little") * 2 + data[counts + 16 :])
    with pytest.raises(DataError, match="limit of 2,000,000 files"):
        build("x", "many.zip")
