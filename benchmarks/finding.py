"""What the report finds among planted faults, beside cleanvision: `python benchmarks/finding.py PHOTOS`"""

import json
import random
import sys
import tempfile
import time
from pathlib import Path

import workloads
from PIL import Image, ImageEnhance, ImageFilter, ImageOps
from run import OURS, output_of, peer, table


def cropped(picture, left, top, right, bottom):
    width, height = picture.size
    return picture.crop((left * width, top * height, (1 - right) * width, (1 - bottom) * height))


COPIES = {
    "half size": lambda picture, _: picture.reduce(2),
    "squashed to 256 x 256": lambda picture, _: picture.resize((256, 256), Image.BILINEAR),
    "mirrored": lambda picture, _: ImageOps.mirror(picture),
    "cropped by 5% a side": lambda picture, _: cropped(picture, *[0.05] * 4),
    "cropped by 0 to 5% a side": lambda picture, chance: cropped(picture, *(chance.uniform(0, 0.05) for _ in range(4))),
    "20% brighter": lambda picture, _: ImageEnhance.Brightness(picture).enhance(1.2),
    "grey": lambda picture, _: picture.convert("L"),
}
FAULTS = {
    "blurry": lambda picture, chance: picture.filter(
        ImageFilter.GaussianBlur(chance.uniform(0.008, 0.02) * min(picture.size))
    ),
    "dark": lambda picture, chance: ImageEnhance.Brightness(picture).enhance(chance.uniform(0.1, 0.25)),
    "washed_out": lambda picture, chance: Image.blend(
        picture, Image.new("RGB", picture.size, "white"), chance.uniform(0.6, 0.85)
    ),
}


def plant(paths, folder, edits):
    """Each photo, and an edited copy of each kind, named by the photo's number and the kind's."""
    folder.mkdir()
    chance = random.Random(0)
    for number, path in enumerate(paths):
        (folder / f"{number}-original.jpg").write_bytes(path.read_bytes())
        for kind, edit in enumerate(edits.values()):
            edit(Image.open(path).convert("RGB"), chance).save(folder / f"{number}-{kind}.jpg", quality=85)


def findings(folder):
    """Ours and cleanvision's: the flagged names, the groups of names, and the seconds taken."""
    data = ("--data-dir", folder.parent)
    output_of(OURS, "build", "planted", "--from", folder, *data)
    for command in ((OURS, "report", "planted", "--json", *data), peer("cleanvision", folder)):
        start = time.perf_counter()
        found = json.loads(output_of(*command).splitlines()[-1])

        def names(photos):
            return {tuple(Path(one if isinstance(one, str) else one["path"]).stem.split("-")) for one in photos}

        groups = [names(group["photos"] if isinstance(group, dict) else group) for group in found["duplicates"]]
        yield {flag: names(found[flag]) for flag in FAULTS}, groups, time.perf_counter() - start


def copies(paths, folder):
    plant(paths, folder, COPIES)
    columns = []
    for _, groups, seconds in findings(folder):
        found = [kind for group in groups for number, kind in group if (number, "original") in group]
        wrong = sum(len({number for number, _ in group}) > 1 for group in groups)
        columns.append([*(found.count(str(kind)) for kind in range(len(COPIES))), wrong, f"{seconds:.1f} s"])
    rows = [*COPIES, "groups that mix different photos", f"time for {len(paths) * (len(COPIES) + 1):,} photos"]
    table([f"copies found, of {len(paths)}", "ours", "cleanvision"], zip(rows, *columns, strict=True))


def faults(paths, folder):
    plant(paths, folder, FAULTS)
    columns = []
    for flagged, _, _ in findings(folder):
        hits = [sum(kind == str(index) for _, kind in flagged[flag]) for index, flag in enumerate(FAULTS)]
        columns.append(
            [*hits, len({number for names in flagged.values() for number, kind in names if kind == "original"})]
        )
    rows = [*FAULTS, "untouched photos flagged"]
    table([f"faults found, of {len(paths)}", "ours", "cleanvision"], zip(rows, *columns, strict=True))


if __name__ == "__main__":
    for part in (copies, faults):
        with tempfile.TemporaryDirectory() as work:
            part(workloads.jpeg_files(sys.argv[1]), Path(work, "photos"))
