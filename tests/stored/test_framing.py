"""Damaged TFRecord files give right data or a clear error."""

import gzip
import random
import re
import struct
import tracemalloc
import zipfile
from pathlib import Path

import pytest
from helpers import encode, save, scene, write_records

from my_datasets import DataError, DatasetWarning, read_records
from my_datasets.stored import framing

PAYLOADS = [random.Random(n).randbytes(size) for n, size in enumerate((300, 0, 1, 5000, 64, 0x8B1F, 700))] + [bytes(90)]


def payloads(path, on_damage=None):
    return [record.payload for record in framing.read(Path(path), on_damage)]


@pytest.mark.parametrize("compression", ["", "GZIP", "ZLIB"])
def test_tensorflows_files_are_read_whatever_their_name(compression):
    assert payloads(write_records("file.bin", PAYLOADS, compression)) == PAYLOADS
    assert payloads(write_records("file.bin", PAYLOADS[5:], compression)) == PAYLOADS[5:]  # A length like gzip's magic.


def test_our_frames_are_tensorflows_and_joined_gzip_files_are_read():
    data = write_records("file", PAYLOADS).read_bytes()
    assert b"".join(part for payload in PAYLOADS for part in framing.frame(payload)) == data
    assert payloads(save("twice", gzip.compress(data) * 2)) == PAYLOADS * 2


def test_every_change_names_its_record_and_salvage_gets_all_the_others():
    data = write_records("file", PAYLOADS).read_bytes()
    starts = [record.offset for record in framing.read(Path("file"))] + [len(data)]
    chance = random.Random(0)
    for _ in range(400):
        number = chance.randrange(len(PAYLOADS))
        position = chance.randrange(
            starts[number], min(starts[number + 1], starts[number] + chance.choice((12, 10**6)))
        )
        change = chance.choice(("flip", "delete", "truncate"))
        rest = {
            "flip": bytes([data[position] ^ 1 << chance.randrange(8)]) + data[position + 1 :],
            "delete": data[position + 1 :],
        }
        path = save("damaged", data[:position] + rest.get(change, b""))
        damage = []
        expected = PAYLOADS[:number] + PAYLOADS[number + 1 :] * (change != "truncate")
        assert payloads(path, damage.append) == expected
        if change != "truncate" or position != starts[number]:
            assert damage[0][1:3] == (number, starts[number])
            with pytest.raises(DataError, match=f"damaged: record {number} at byte {starts[number]}: .*--salvage"):
                payloads(path)


@pytest.mark.parametrize("compression", ["GZIP", "ZLIB"])
def test_damaged_compressed_files_never_give_wrong_data(compression):
    data = write_records("file", PAYLOADS, compression).read_bytes()
    chance = random.Random(1)
    for _ in range(150):
        position = chance.randrange(12, len(data))
        path = save(
            "damaged", data[:position] + chance.choice((b"", bytes([data[position] ^ 255]) + data[position + 1 :]))
        )
        damage = []
        found = payloads(path, damage.append)
        assert all(payload in PAYLOADS for payload in found) and (damage or found == PAYLOADS)
        assert position < 6000 or found[:4] == PAYLOADS[:4]


@pytest.mark.parametrize("length", [1 << 30, 1 << 62])
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_an_absurd_length_allocates_nothing(length, pack):
    header = struct.pack("<Q", length)
    path = save("absurd", pack(header + framing._checksum(header) + bytes(1000)))
    tracemalloc.start()
    with pytest.raises(DataError, match=f"record 0 at byte 0.*{length:,} bytes"):
        payloads(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4 << 20


def test_other_files_are_named_for_what_they_are(cli):
    with zipfile.ZipFile("a zip", "w") as archive:
        archive.writestr("x", "y")
    save("empty", b"")
    save("a Git LFS pointer", b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n")
    save("a JPEG", encode(scene(0)))
    save("text", b"file_name,label\n1.jpg,cat\n")
    for name in ("a zip", "empty", "a Git LFS pointer", "a JPEG", "text"):
        assert f"{name} is {name}" in cli("inspect", name, code=1).err
    assert "does not exist" in cli("inspect", "nothing*", code=1).err


def test_salvage_in_every_reader(cli):
    data = bytearray(write_records("file", [{"image": encode(scene(n)), "label": n} for n in range(5)]).read_bytes())
    data[len(data) // 2] ^= 1
    save("file", bytes(data))
    labels = []
    with pytest.raises(DataError, match="record 2 at byte"):
        labels.extend(example["label"] for example in read_records("file"))
    with pytest.warns(DatasetWarning, match="record 2 at byte"):
        assert labels == [0, 1] and read_records("file", salvage=True).to_numpy()["label"].tolist() == [0, 1, 3, 4]
    for command in (["inspect", "file"], ["export", "file", "out"], ["build", "x", "--from", "file"]):
        assert re.search(r"record 2 at byte \d+", cli(*command, code=1).err)
        result = cli(*command, "--salvage", "--json")
        assert "record 2" in result.out + result.err
        assert result.json[{"inspect": "records", "export": "count", "build": "kept"}[command[0]]] == 4
