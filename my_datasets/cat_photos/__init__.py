"""The cat_photos dataset. Its spec lives here, so that the command line can build it without importing TFDS."""

from pathlib import Path

from my_datasets.paths import bundled
from my_datasets.spec import Spec

SPEC = Spec(
    name="cat_photos",
    kind="photos",
    description=Path(__file__).with_name("README.md").read_text("utf-8").strip(),
    sample=bundled("dummy_data/cat_photos"),
)
