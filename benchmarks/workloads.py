"""The workloads, made from any folder of JPEGs."""

import io
import itertools
import random
import struct
import subprocess
from pathlib import Path

from PIL import Image

COUNTS = {"small": 20_000, "web": 8_000, "phone": 60, "thumbnails": 20_000}


def jpeg_files(folder):
    return sorted(path for path in Path(folder).rglob("*") if path.suffix.lower() in (".jpg", ".jpeg"))


def _encode(picture, quality):
    buffer = io.BytesIO()
    picture.save(buffer, "JPEG", quality=quality)
    return buffer.getvalue()


def _phone_photo(tiles):
    photo = Image.new("RGB", (4000, 3000))
    for top, left in itertools.product(range(0, 3000, 375), range(0, 4000, 500)):
        photo.paste(next(tiles), (left, top))
    return _encode(photo, 91)


def _random_crop(picture, chance):
    left, top = chance.randint(0, picture.width - 256), chance.randint(0, picture.height - 256)
    return _encode(picture.crop((left, top, left + 256, top + 256)), 75)


def _originals(name, photos, count):
    if name == "web":
        return [path.read_bytes() for path in photos]
    size = {"small": (256, 256), "thumbnails": (32, 32)}.get(name, (500, 375))
    pictures = [Image.open(path).convert("RGB").resize(size, Image.Resampling.BICUBIC) for path in photos[:1000]]
    if name in ("small", "thumbnails"):
        return [_encode(picture, 75) for picture in pictures]
    tiles = itertools.cycle(pictures)
    if name == "crops":  # Mostly different pictures, where the others repeat theirs.
        chance = random.Random(0)
        return (_random_crop(next(tiles), chance) for _ in range(count))
    return [_phone_photo(tiles) for _ in range(count)]


def make(name, photos, work, count=None):
    """The workload's folder, made on first use. Repeated photos differ in a comment, so no two files are alike."""
    count = count or COUNTS[name]
    folder = Path(work) / f"{name}_{count}"
    if not folder.exists():
        draft = folder.with_suffix(".draft")
        draft.mkdir(parents=True, exist_ok=True)
        originals = itertools.cycle(_originals(name, jpeg_files(photos), count))
        for number, data in enumerate(itertools.islice(originals, count)):
            comment = b"\xff\xfe" + struct.pack(">H", 10) + b"%08d" % number
            (draft / f"{number:06d}.jpg").write_bytes(data[:2] + comment + data[2:])
        draft.rename(folder)
    return folder


def film(photos, work, repeats, b_frames=3):
    """1080p H.264 at 8 Mbit/s: a pan of 20 s over a mosaic of photos, again and again. It needs ffmpeg."""
    part = Path(work, f"pan_{b_frames}.mp4")
    if not part.exists():
        mosaic = make("phone", photos, work, 1) / "000000.jpg"
        still = ["-loop", "1", "-r", "30", "-t", "20", "-i", mosaic]
        pan = ["-vf", "crop=1920:1080:t*100:t*60,noise=alls=6:allf=t"]
        encoding = ["-pix_fmt", "yuv420p", "-preset", "veryfast", "-b:v", "8M", "-bf", str(b_frames)]
        subprocess.run(["ffmpeg", "-v", "error", "-y", *still, *pan, *encoding, part], check=True)
    path = Path(work, f"film_{b_frames}_{repeats}.mp4")
    if not path.exists():
        looped = ["-stream_loop", str(repeats - 1), "-i", part]
        subprocess.run(["ffmpeg", "-v", "error", *looped, "-c", "copy", path], check=True)
    return path


def tiny(work, count):
    """Photos of 8 x 8 in folders of 10,000. Those of a folder are links to one file, to spare the disk."""
    folder = Path(work) / f"tiny_{count}"
    if not folder.exists():
        draft = folder.with_suffix(".draft")
        for start in range(0, count, 10_000):
            first = draft / f"class{start // 10_000:03d}" / f"{start:07d}.jpg"
            first.parent.mkdir(parents=True)
            first.write_bytes(_encode(Image.effect_noise((8, 8), 50).convert("RGB"), 75))
            for number in range(start + 1, start + 10_000):
                first.with_name(f"{number:07d}.jpg").hardlink_to(first)
        draft.rename(folder)
    return folder
