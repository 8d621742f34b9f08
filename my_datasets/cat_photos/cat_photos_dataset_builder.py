"""The cat_photos builder."""

import tensorflow_datasets as tfds

from my_datasets.builders.kinds import PhotosBuilder
from my_datasets.cat_photos import SPEC
from my_datasets.spec import Spec


class Builder(PhotosBuilder):
    """Any folder of photos, or a small sample of drawn cats until there is one."""

    VERSION = tfds.core.Version(SPEC.version)
    RELEASE_NOTES = {"1.0.0": "First release."}  # noqa: RUF012
    pkg_dir_path = tfds.core.Path(__file__).parent

    @classmethod
    def _spec(cls) -> Spec:
        return SPEC
