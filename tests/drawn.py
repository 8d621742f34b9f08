"""Pictures of classes that a pretrained model tells apart."""

import numpy as np
from helpers import save, scene
from PIL import Image, ImageDraw


def drawn(kind, seed):
    """Many discs, stripes or crosses on a backdrop of their own."""
    chance = np.random.default_rng(seed)
    picture = Image.fromarray(scene(seed, 256, 224))
    pen = ImageDraw.Draw(picture)
    for x, y, size in zip(*chance.integers(0, 240, (2, 24)), chance.integers(8, 24, 24), strict=True):
        colour = tuple(chance.integers(0, 256, 3).tolist())
        if kind == "discs":
            pen.ellipse((x - size, y - size, x + size, y + size), colour, "black", 2)
        elif kind == "stripes":
            pen.rectangle((x, 0, x + size // 3, 224), colour)
        else:
            pen.line((x - size, y - size, x + size, y + size), colour, 4)
            pen.line((x - size, y + size, x + size, y - size), colour, 4)
    return picture


def draw_classes(folders, count=14):
    """`folders` gives each kind of picture its folder."""
    for number, (kind, folder) in enumerate(folders.items()):
        for seed in range(100 * number, 100 * number + count):
            save(f"{folder}/{seed}.jpg", drawn(kind, seed))
