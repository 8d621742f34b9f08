"""Reads cat_photos back through `tfds.load`, and prints what came."""

import tensorflow_datasets as tfds

import my_datasets  # noqa: F401  (registers cat_photos)

splits, info = tfds.load("cat_photos", with_info=True)
classes = info.features["label"].names
for split, dataset in splits.items():
    print(f"{split}: {len(dataset)} photos")
    for example in tfds.as_numpy(dataset.take(5)):
        label = classes[example["label"]] if example["label"] >= 0 else "none"
        print(f"  {example['image/filename'].decode()}  {example['image'].shape}  label: {label}")
