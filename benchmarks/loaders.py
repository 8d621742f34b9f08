"""Races input pipelines over whole epochs. Each is a process of its own, and they take turns, an epoch at a time."""

import contextlib
import multiprocessing
import statistics
import time
from typing import NamedTuple

import peers
import psutil


class Epoch(NamedTuple):
    images_a_second: float
    idle_seconds: float  # From the last batch to the end of the loop.
    megabytes: float


def ours(data_dir, batch_size, name="full", **options):
    import my_datasets

    return my_datasets.cyclegan_batches(name, batch_size=batch_size, data_dir=data_dir, **options)


def our_batches(**options):
    import my_datasets

    return my_datasets.batches(as_supervised=True, **options)


def serve(pipe, name, options):
    loader = {"ours": ours, "our_batches": our_batches, **vars(peers)}[name](**options)
    while pipe.recv():
        start, images = time.perf_counter(), 0
        for step in loader:
            images += sum(part.shape[0] for part in step if len(getattr(part, "shape", ())) == 4)
            last = time.perf_counter()
        end = time.perf_counter()
        pipe.send(Epoch(images / (end - start), end - last, psutil.Process().memory_info().rss / 1e6))


@contextlib.contextmanager
def started(name, options):
    """Gives a function that runs one epoch."""
    context = multiprocessing.get_context("spawn")
    here, there = context.Pipe()
    process = context.Process(target=serve, args=(there, name, options))
    process.start()
    there.close()

    def epoch():
        here.send(True)
        return here.recv()

    try:
        yield epoch
    finally:
        here.send(False)
        process.join()


def race(contenders, repeats):
    """Each contender's median images a second and longest idle time, over the epochs after its first."""
    with contextlib.ExitStack() as stack:
        loaders = {label: stack.enter_context(started(*one)) for label, one in contenders.items()}
        rounds = [{label: epoch() for label, epoch in loaders.items()} for _ in range(repeats + 1)][1:]
    rates = {label: statistics.median(one[label].images_a_second for one in rounds) for label in contenders}
    return rates, {label: max(one[label].idle_seconds for one in rounds) for label in contenders}
