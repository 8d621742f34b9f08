"""What we are measured against, each as a competent user would write it. `python peers.py NAME ARGUMENTS...`"""

import os
import sys
from pathlib import Path

CORES = len(os.sched_getaffinity(0))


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


def bare_loop(folder, out):
    """The least that a checked build must do: read, hash, strictly decode, checksum, write and sync, on all cores."""
    import hashlib
    from concurrent.futures import ThreadPoolExecutor

    import google_crc32c
    import simplejpeg

    def framed(name):
        with open(os.path.join(folder, name), "rb", buffering=0) as file:
            data = file.read()
        hashlib.sha256(data).hexdigest()
        simplejpeg.decode_jpeg(data, "GRAY", min_height=1, min_width=1, strict=True)
        return len(data).to_bytes(8, "little") + data + google_crc32c.value(data).to_bytes(4, "little")

    names = sorted(os.listdir(folder))
    chunks = (names[start : start + 64] for start in range(0, len(names), 64))
    os.makedirs(out)
    with ThreadPoolExecutor(CORES) as pool, open(Path(out, "records"), "wb") as records:
        records.writelines(pool.map(lambda chunk: b"".join(map(framed, chunk)), chunks))
        records.flush()
        os.fsync(records.fileno())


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


def tf_data(data_dir, batch_size, autotune, cache=False):
    """Shuffles encoded bytes, and decodes in a parallel map with the fast DCT and no antialiasing."""
    import tensorflow as tf
    import tensorflow_datasets as tfds

    threads = tf.data.AUTOTUNE if autotune else CORES

    def load(example):
        return tf.image.resize(tf.io.decode_jpeg(example["image"], channels=3), (286, 286), "bicubic")

    def augment(image):
        image = tf.image.random_flip_left_right(tf.image.random_crop(image, (256, 256, 3)))
        return tf.cast(image, tf.float32) / 127.5 - 1

    def side(split):
        skip, config = {"image": tfds.decode.SkipDecoding()}, tfds.ReadConfig(try_autocache=False)
        dataset = tfds.load("full", split=split, data_dir=data_dir, decoders=skip, read_config=config)
        if cache:
            dataset = dataset.map(lambda one: tf.saturate_cast(load(one), tf.uint8), threads).cache()
        work = augment if cache else lambda one: augment(load(one))
        return dataset.shuffle(1000).map(work, threads, deterministic=False).batch(batch_size)

    options = tf.data.Options()
    options.autotune.enabled = autotune
    pairs = tf.data.Dataset.zip(side("trainA"), side("trainB"))
    return pairs.prefetch(tf.data.AUTOTUNE if autotune else 2).with_options(options)


def grain_opencv(folder, batch_size):
    """On threads, with no antialiasing."""
    import cv2
    import grain
    import numpy as np

    def load(path, random):
        image = cv2.resize(cv2.imread(path, cv2.IMREAD_COLOR_RGB), (286, 286), interpolation=cv2.INTER_CUBIC)
        top, left = random.integers(0, 31, 2)
        image = image[top : top + 256, left : left + 256]
        image = (cv2.flip(image, 1) if random.random() < 0.5 else image).astype(np.float32)
        image *= 1 / 127.5
        image -= 1
        return image

    photos = grain.MapDataset.source(sorted(map(str, Path(folder).iterdir())))
    a, b = (photos.seed(seed).shuffle().random_map(load).batch(batch_size) for seed in (1, 2))
    return grain.experimental.ZipMapDataset([a, b]).to_iter_dataset(grain.ReadOptions(CORES, 2 * CORES))


def torch_loader(folder, batch_size):
    """torchvision's transforms call these same Pillow methods."""
    import random

    import numpy as np
    import torch
    from PIL import Image

    def load(path):
        picture = Image.open(path).convert("RGB").resize((286, 286), Image.Resampling.BICUBIC)
        left, top = random.randint(0, 30), random.randint(0, 30)
        picture = picture.crop((left, top, left + 256, top + 256))
        if random.random() < 0.5:
            picture = picture.transpose(Image.Transpose.FLIP_LEFT_RIGHT)
        return torch.from_numpy(np.array(picture)).permute(2, 0, 1).float().div_(127.5).sub_(1)

    class Pairs(torch.utils.data.Dataset):
        paths = sorted(Path(folder).iterdir())

        def __len__(self):
            return len(self.paths)

        def __getitem__(self, index):
            return load(self.paths[index]), load(random.choice(self.paths))

    return torch.utils.data.DataLoader(
        Pairs(), batch_size, shuffle=True, num_workers=CORES, persistent_workers=True, multiprocessing_context="fork"
    )


MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


def torch_classifier(folder, batch_size):
    """The Pillow methods that torchvision's RandomResizedCrop calls. The window has a quarter of the area or more."""
    import random

    import numpy as np
    import torch
    from PIL import Image

    mean, std = (torch.tensor(values).view(3, 1, 1) * 255 for values in (MEAN, STD))

    class Photos(torch.utils.data.Dataset):
        paths = sorted(Path(folder).iterdir())

        def __len__(self):
            return len(self.paths)

        def __getitem__(self, index):
            picture = Image.open(self.paths[index]).convert("RGB")
            area, aspect = picture.width * picture.height * random.uniform(0.25, 1), (4 / 3) ** random.uniform(-1, 1)
            width = min(round((area * aspect) ** 0.5), picture.width)
            height = min(round((area / aspect) ** 0.5), picture.height)
            left, top = random.randint(0, picture.width - width), random.randint(0, picture.height - height)
            picture = picture.crop((left, top, left + width, top + height))
            picture = picture.resize((224, 224), Image.Resampling.BILINEAR)
            if random.random() < 0.5:
                picture = picture.transpose(Image.Transpose.FLIP_LEFT_RIGHT)
            return torch.from_numpy(np.array(picture)).permute(2, 0, 1).contiguous().float().sub_(mean).div_(std), 0

    return torch.utils.data.DataLoader(
        Photos(), batch_size, shuffle=True, num_workers=CORES, persistent_workers=True, multiprocessing_context="fork"
    )


def tuned_classes(data_dir, batch_size, autotune, load, finish=None):
    """Shuffles encoded bytes, and calls `load` on each example in a parallel map and `finish` on each batch."""
    import tensorflow as tf
    import tensorflow_datasets as tfds

    skip, config = {"image": tfds.decode.SkipDecoding()}, tfds.ReadConfig(try_autocache=False)
    dataset = tfds.load(
        "classes", split="train", data_dir=data_dir, decoders=skip, read_config=config, as_supervised=True
    )
    options = tf.data.Options()
    options.autotune.enabled = autotune
    loaded = dataset.shuffle(1000).map(load, tf.data.AUTOTUNE if autotune else CORES, deterministic=False)
    batches = loaded.batch(batch_size).map(finish) if finish else loaded.batch(batch_size)
    return batches.prefetch(tf.data.AUTOTUNE if autotune else 2).with_options(options)


def tf_classifier(data_dir, batch_size, autotune):
    """Decodes only the window, with the fast DCT, and resizes it bilinearly with no antialiasing."""
    import tensorflow as tf

    def load(data, label):
        start, size, _ = tf.image.sample_distorted_bounding_box(
            tf.io.extract_jpeg_shape(data),
            tf.zeros([1, 0, 4]),
            min_object_covered=0,
            area_range=(0.25, 1),
            use_image_if_no_bounding_boxes=True,
        )
        window = tf.io.decode_and_crop_jpeg(data, tf.concat([start[:2], size[:2]], 0), channels=3)
        image = tf.image.random_flip_left_right(tf.image.resize(window, (224, 224)))
        return (image - tf.constant(MEAN) * 255) / (tf.constant(STD) * 255), label

    return tuned_classes(data_dir, batch_size, autotune, load)


def tf_thumbnails(data_dir, batch_size, autotune):
    """Takes a window of 28 from each picture of 32, and scales the batch as a whole."""
    import tensorflow as tf

    def load(data, label):
        window = tf.image.random_crop(tf.io.decode_jpeg(data, channels=3), (28, 28, 3))
        return tf.image.random_flip_left_right(window), label

    def scale(images, labels):
        return tf.cast(images, tf.float32) / 127.5 - 1, labels

    return tuned_classes(data_dir, batch_size, autotune, load, scale)


class BareThumbnails:
    """One thread, with the files in memory: it decodes into one stack, and cuts, flips and scales that."""

    def __init__(self, folder, batch_size):
        self.files = [path.read_bytes() for path in sorted(Path(folder).iterdir())]
        self.batch_size = batch_size

    def __iter__(self):
        import cv2
        import numpy as np
        import simplejpeg

        random = np.random.default_rng()
        order = random.permutation(len(self.files)).tolist()
        for start in range(0, len(order), self.batch_size):
            numbers = order[start : start + self.batch_size]
            stack = np.empty((len(numbers), 32, 32, 3), np.uint8)
            for number, row in zip(numbers, stack, strict=True):
                simplejpeg.decode_jpeg(self.files[number], buffer=row)
            windows = np.lib.stride_tricks.sliding_window_view(stack.reshape(-1, 32, 96), (28, 84), (1, 2))
            tops, lefts = random.integers(0, 5, (2, len(numbers)))
            cut = windows[np.arange(len(numbers)), tops, 3 * lefts].reshape(-1, 28, 28, 3)
            flips = np.flatnonzero(random.random(len(numbers)) < 0.5)
            cut[flips] = cv2.flip(cut[flips].reshape(-1, 28, 3), 1).reshape(-1, 28, 28, 3)
            yield (cut * np.float32(1 / 127.5) - 1,)


class BareCache:
    """Threads cut, flip and scale pictures that are in memory at load size, into batches that they use again."""

    def __init__(self, count, batch_size):
        import numpy as np

        self.sides = np.random.default_rng().integers(0, 256, (2, count, 286, 286, 3), np.uint8)
        self.batch_size = batch_size

    def __iter__(self):
        from concurrent.futures import ThreadPoolExecutor

        import cv2
        import numpy as np

        random = np.random.default_rng()
        count = self.sides.shape[1]
        steps = np.stack([random.permutation(count), *random.integers(0, 31, (2, count)), random.integers(0, 2, count)])
        spare = np.empty((4 * CORES, 2, 8, 256, 256, 3), np.float32)

        def load(start):
            batches = spare[start // 8 % len(spare)]
            for side, batch in zip(self.sides, batches, strict=True):
                for row, (number, top, left, flips) in zip(batch, steps.T[start : start + 8].tolist(), strict=False):
                    window = side[number, top : top + 256, left : left + 256]
                    window = cv2.flip(window, 1) if flips else window
                    cv2.addWeighted(window, 1 / 127.5, window, 0, -1, row, cv2.CV_32F)
            return batches

        with ThreadPoolExecutor(CORES) as pool:
            for a, b in pool.map(load, range(0, count, 8)):
                yield from (
                    (a[n : n + self.batch_size], b[n : n + self.batch_size]) for n in range(0, 8, self.batch_size)
                )


def torch_instances(folder, file, batch_size, size):
    """pycocotools draws each mask, and Pillow resizes and flips it with its photo."""
    import random

    import numpy as np
    import torch
    from PIL import Image
    from pycocotools.coco import COCO

    coco = COCO(file)

    class Instances(torch.utils.data.Dataset):
        images = tuple(coco.imgs.values())

        def __len__(self):
            return len(self.images)

        def __getitem__(self, index):
            image = self.images[index]
            objects = coco.imgToAnns[image["id"]]
            step = random.choice((1, -1))
            picture = Image.open(Path(folder, image["file_name"])).convert("RGB")
            picture = np.asarray(picture.resize((size, size), Image.Resampling.BILINEAR))[:, ::step]
            masks = [Image.fromarray(coco.annToMask(one)).resize((size, size), Image.NEAREST) for one in objects]
            masks = np.stack([np.asarray(mask)[:, ::step] for mask in masks])
            target = {"masks": torch.from_numpy(masks), "boxes": torch.tensor([one["bbox"] for one in objects])}
            return torch.from_numpy(picture.copy()).permute(2, 0, 1).float().div_(255), target

    return torch.utils.data.DataLoader(
        Instances(), batch_size, True, num_workers=CORES, persistent_workers=True, multiprocessing_context="fork"
    )


def cleanvision(folder):
    import json

    from cleanvision import Imagelab

    lab = Imagelab(data_path=folder)
    lab.find_issues(verbose=False)
    flags = {"blurry": "is_blurry_issue", "dark": "is_dark_issue", "washed_out": "is_light_issue"}
    found = {flag: list(lab.issues.index[lab.issues[column]]) for flag, column in flags.items()}
    found["duplicates"] = [one for kind in ("exact", "near") for one in lab.info[f"{kind}_duplicates"]["sets"]]
    print(json.dumps(found))


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
