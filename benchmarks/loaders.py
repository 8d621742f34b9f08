"""Prints the images a second of one input pipeline. `python loaders.py LOADER NAME_OR_FOLDER DATA_DIR SECONDS`"""

import sys
import time

import peers

BATCH = 16


def batches(loader, name, data_dir):
    """Yields, without end, how many images each step gave."""
    if loader == "torch":
        source = peers.torch_batches(name, BATCH)
        while True:
            yield from map(len, source)
    elif loader.startswith("tfds"):
        yield from map(len, peers.tfds_batches(name, data_dir, BATCH, antialias=loader != "tfds").repeat())
    else:
        import my_datasets

        # A step is half a batch from each domain, so that every loader hands over as many images at a time.
        pairs = my_datasets.cyclegan_batches(
            name, batch_size=BATCH // 2, data_dir=data_dir, pure_tf=loader == "pure_tf"
        )
        yield from (len(a) + len(b) for a, b in pairs.repeat())


def images_during(steps, seconds):
    start, images = time.perf_counter(), 0
    while time.perf_counter() - start < seconds:
        images += next(steps)
    return images / (time.perf_counter() - start)


if __name__ == "__main__":
    steps, seconds = batches(*sys.argv[1:4]), float(sys.argv[4])
    next(steps)
    images_during(steps, seconds / 3)  # Lets autotuning settle, and drains what was prefetched at the start.
    print(images_during(steps, seconds))
