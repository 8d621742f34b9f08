"""The three kinds of dataset, and builder classes made from specs."""

import functools
import types

import tensorflow_datasets as tfds

from my_datasets.builders.base import SourceBuilder
from my_datasets.files import Json
from my_datasets.spec import Kind, Spec


class PhotosBuilder(SourceBuilder, skip_registration=True):
    """This builder stores photos with a label from their class folder, in `train`, `validation` and `test`."""

    KIND = Kind.PHOTOS


class UnpairedBuilder(SourceBuilder, skip_registration=True):
    """This builder stores two sides for CycleGAN, in `trainA`, `trainB`, `testA` and `testB`."""

    KIND = Kind.UNPAIRED


class PairedBuilder(SourceBuilder, skip_registration=True):
    """This builder stores pairs of `image_a` and `image_b` for pix2pix, in `train`, `validation` and `test`."""

    KIND = Kind.PAIRED


@functools.lru_cache(maxsize=64)
def builder_class(spec: Spec) -> type[SourceBuilder]:
    base = {base.KIND: base for base in (SourceBuilder, PhotosBuilder, UnpairedBuilder, PairedBuilder)}[spec.kind]

    def reduce(builder: SourceBuilder) -> tuple[object, ...]:
        # The class cannot be imported by name, so its spec travels in its place.
        return _restore, (spec, builder._arguments)

    namespace = {
        "name": spec.name,
        "VERSION": tfds.core.Version(spec.version),
        "_spec": classmethod(lambda cls: spec),
        "__reduce__": reduce,
        "__module__": __name__,
        "__doc__": spec.description,
    }
    class_name = spec.name.title().replace("_", "")
    return types.new_class(class_name, (base,), {"skip_registration": True}, lambda body: body.update(namespace))


def _restore(spec: Spec, arguments: Json) -> SourceBuilder:
    return builder_class(spec)(**arguments)
