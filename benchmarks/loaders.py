"""Races input pipelines. Each is a process of its own, and they take short turns while the others are suspended."""

import contextlib
import multiprocessing
import statistics
import time

import peers
import psutil

BATCH = 16
TURNS = 6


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


def count_images(images, *arguments):
    for count in batches(*arguments):
        images.value += count


class Loader:
    def __init__(self, *arguments):
        context = multiprocessing.get_context("spawn")
        self.images = context.RawValue("q")
        self.process = context.Process(target=count_images, args=(self.images, *arguments))
        self.process.start()

    def send(self, signal):
        process = psutil.Process(self.process.pid)
        for one in [process, *process.children(recursive=True)]:
            signal(one)

    def warm_up(self, seconds):
        while not self.images.value:
            assert self.process.is_alive()
            time.sleep(0.1)
        self.turn(seconds)  # Lets autotuning settle, and drains what was prefetched at the start.

    def turn(self, seconds):
        """Images a second."""
        before, start = self.images.value, time.perf_counter()
        self.send(psutil.Process.resume)
        time.sleep(seconds)
        self.send(psutil.Process.suspend)
        return (self.images.value - before) / (time.perf_counter() - start)


def race(contenders, repeats, seconds):
    """The median images a second of each `(loader, name, data_dir)`."""
    loaders = []
    with contextlib.ExitStack() as cleanup:
        for arguments in contenders:
            loaders.append(Loader(*arguments))
            cleanup.callback(loaders[-1].send, psutil.Process.kill)
            loaders[-1].warm_up(seconds)
        runs = []
        for _ in range(repeats):
            turns = [[loader.turn(seconds / TURNS) for loader in loaders] for _ in range(TURNS)]
            runs.append(list(map(statistics.mean, zip(*turns, strict=True))))
    return list(map(statistics.median, zip(*runs, strict=True)))
