"""What we are measured against, each as a competent user would write it. `python peers.py NAME ARGUMENTS...`"""

import os
import sys
from pathlib import Path


def stock_builder(folder, data_dir):
    """A GeneratorBasedBuilder that hands TFDS the files' bytes and checks nothing."""
    import tensorflow_datasets as tfds

    class Stock(tfds.core.GeneratorBasedBuilder):
        VERSION = tfds.core.Version("1.0.0")

        def _info(self):
            features = {
                "image": tfds.features.Image(encoding_format="jpeg"),
                "image/filename": tfds.features.Text(),
                "label": tfds.features.ClassLabel(names=["photo"]),
            }
            return tfds.core.DatasetInfo(builder=self, features=tfds.features.FeaturesDict(features))

        def _split_generators(self, dl_manager):
            return {"train": self._generate_examples()}

        def _generate_examples(self):
            for path in Path(folder).iterdir():
                yield path.name, {"image": path.read_bytes(), "image/filename": path.name, "label": 0}

    Stock(data_dir=data_dir).download_and_prepare()


def imagefolder(folder, out):
    os.environ.update(HF_HUB_OFFLINE="1", HF_DATASETS_OFFLINE="1", HF_HOME=f"{out}/home")
    import datasets

    datasets.load_dataset("imagefolder", data_dir=folder).save_to_disk(f"{out}/saved")


def webdataset(folder, out):
    import webdataset

    os.makedirs(out)
    with webdataset.ShardWriter(f"{out}/%06d.tar", maxsize=128e6, verbose=0) as shards:
        for path in sorted(Path(folder).iterdir()):
            shards.write({"__key__": path.stem, "jpg": path.read_bytes(), "cls": 0})


def pillow_resize(folder, out):
    from PIL import Image

    os.makedirs(out)
    for path in sorted(Path(folder).iterdir()):
        picture = Image.open(path).convert("RGB")
        scale = 286 / min(picture.size)
        size = round(picture.width * scale), round(picture.height * scale)
        picture.resize(size, Image.Resampling.BICUBIC).save(Path(out, path.name), quality=95)


def tfrecord_scan(folder):
    import tensorflow as tf

    records = tf.data.TFRecordDataset(sorted(map(str, Path(folder).glob("*.tfrecord-*"))))
    print(int(records.batch(256).reduce(0, lambda count, batch: count + tf.size(batch))))


def tfds_batches(name, data_dir, batch_size, antialias=False):
    """Shuffles encoded bytes, decodes in a parallel map with the fast DCT, and skips a resize that is not needed."""
    import tensorflow as tf
    import tensorflow_datasets as tfds

    skip = {"image": tfds.decode.SkipDecoding()}
    config = tfds.ReadConfig(try_autocache=False)
    dataset, info = tfds.load(
        name, split="train", data_dir=data_dir, decoders=skip, shuffle_files=True, read_config=config, with_info=True
    )
    is_sized = info.features["image"].shape[:2] == (286, 286)

    def augment(example):
        image = tf.io.decode_jpeg(example["image"], channels=3)
        image = image if is_sized else tf.image.resize(image, (286, 286), "bicubic", antialias=antialias)
        image = tf.image.random_flip_left_right(tf.image.random_crop(image, (256, 256, 3)))
        return tf.cast(image, tf.float32) / 127.5 - 1

    dataset = dataset.shuffle(1000).map(augment, tf.data.AUTOTUNE, deterministic=False)
    return dataset.batch(batch_size).prefetch(tf.data.AUTOTUNE)


def torch_batches(folder, batch_size):
    """torchvision's transforms call these same Pillow methods."""
    import random

    import numpy as np
    import torch
    from PIL import Image

    class Photos(torch.utils.data.Dataset):
        paths = sorted(Path(folder).iterdir())

        def __len__(self):
            return len(self.paths)

        def __getitem__(self, index):
            picture = Image.open(self.paths[index]).convert("RGB").resize((286, 286), Image.Resampling.BICUBIC)
            left, top = random.randint(0, 30), random.randint(0, 30)
            picture = picture.crop((left, top, left + 256, top + 256))
            if random.random() < 0.5:
                picture = picture.transpose(Image.Transpose.FLIP_LEFT_RIGHT)
            return torch.from_numpy(np.array(picture)).permute(2, 0, 1).float().div_(127.5).sub_(1)

    workers = len(os.sched_getaffinity(0))
    return torch.utils.data.DataLoader(
        Photos(), batch_size, shuffle=True, num_workers=workers, persistent_workers=True, multiprocessing_context="fork"
    )


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
