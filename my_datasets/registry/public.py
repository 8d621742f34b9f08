"""These datasets come with the package: cat_photos, and the public CycleGAN sets, whose URLs are in checksums/."""

import functools
from pathlib import Path

from my_datasets.files import bundled
from my_datasets.spec import Kind, Spec

# What its builder class says, for the command line, which does not import TFDS.
CAT_PHOTOS = Spec(
    name="cat_photos",
    kind=Kind.PHOTOS,
    description=(Path(__file__).parent.parent / "cat_photos/README.md").read_text("utf-8").strip(),
)

_CITATION = """@inproceedings{zhu2017cyclegan,
  author = {Zhu, Jun-Yan and Park, Taesung and Isola, Phillip and Efros, Alexei A.},
  title = {Unpaired Image-to-Image Translation using Cycle-Consistent Adversarial Networks},
  booktitle = {IEEE International Conference on Computer Vision (ICCV)},
  year = {2017},
  url = {https://arxiv.org/abs/1703.10593}
}"""


@functools.cache
def entries() -> dict[str, Spec]:
    return {
        file.stem: Spec(
            name=file.stem,
            sources=(file.read_text().split("\t")[0],),
            kind=Kind.UNPAIRED,
            description=f"The {file.stem} dataset of the CycleGAN paper, in two unpaired domains.",
            homepage="https://junyanz.github.io/CycleGAN/",
            citation=_CITATION,
            checksums=file,
        )
        for file in sorted(bundled("checksums").glob("*.tsv"))
        if "." not in file.stem  # The others are locks.
    }
