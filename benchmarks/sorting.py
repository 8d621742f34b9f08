"""How well a few labels sort the rest: `python benchmarks/sorting.py CLASSES...`

Each CLASSES has a folder of photos for each class. 400 of them are drawn, ten times.
"""

import sys
import time
from pathlib import Path

import numpy as np
from run import table

from my_datasets.content.embeddings import Embedder
from my_datasets.content.sorting import Sorter

HEAP, LABELS_A_CLASS, SCREENFUL, DRAWS = 400, 5, 28, 10


def actions(sorter, right, labels):
    """Counts what a person who makes no mistake does. A click, the naming of a selection and an accept are one each."""
    count = len(labels) + len(set(right))
    while unlabelled := [row for row in range(len(right)) if row not in labels]:
        proposals = sorter.proposed(labels, unlabelled)
        screen = (sorted(proposals, key=lambda row: proposals[row].proposed) or unlabelled)[:SCREENFUL]
        wrong = [row for row in screen if row not in proposals or proposals[row].proposed != right[row]]
        count += 1 + 2 * len(wrong)  # Each wrong one is taken out, and then named.
        labels |= {row: right[row] for row in screen}
    return count


def measured(embeddings, classes, seed):
    rows = np.random.default_rng(seed).permutation(len(classes))[:HEAP]
    right = classes[rows].tolist()
    sorter = Sorter(embeddings[rows])
    labels = {row: name for row, name in enumerate(right) if right[:row].count(name) < LABELS_A_CLASS}
    unlabelled = [row for row in range(len(right)) if row not in labels]
    hits = [one.proposed == right[row] for row, one in sorter.proposed(labels, unlabelled).items()]
    return sum(hits) / len(unlabelled), np.mean(hits[: len(unlabelled) // 2]), actions(sorter, right, labels)


def slowest_refit(embeddings, classes):
    rows = np.random.default_rng(0).integers(0, len(classes), 10_000)
    sorter = Sorter(embeddings[rows])
    times = []
    for count in (25, 1500, 5000):
        start = time.perf_counter()
        sorter.proposed(dict(enumerate(classes[rows[:count]].tolist())), range(count, len(rows)))
        times.append(time.perf_counter() - start)
    return max(times)


def main(folders):
    rows = []
    for folder in folders:
        paths = sorted(folder.glob("*/*"))
        classes = np.array([path.parent.name for path in paths])
        embeddings = np.stack(list(Embedder(None).of_encoded(path.read_bytes() for path in paths)))
        right, surer, count = np.mean([measured(embeddings, classes, seed) for seed in range(DRAWS)], axis=0)
        seconds = slowest_refit(embeddings, classes)
        rows.append(
            (folder.name, len(set(classes)), f"{right:.3f}", f"{surer:.3f}", f"{count:.0f}", f"{seconds:.2f} s")
        )
    table(["set", "classes", "right", "of the surer half", "actions", "new proposals for 10,000"], rows)


if __name__ == "__main__":
    main(list(map(Path, sys.argv[1:])))
