"""The model, and the methods that work on its embeddings."""

import numpy as np
import pytest
from drawn import drawn
from helpers import let_torchvision_load

from my_datasets.content import neighbours
from my_datasets.content.embeddings import Embedder, squashed
from my_datasets.content.wrong_labels import doubts


@pytest.mark.beyond_a_notebook
def test_embeddings_are_those_of_the_reference_implementation(model):
    import torch

    let_torchvision_load()
    from transformers import Dinov2Model

    pictures = [np.asarray(drawn(kind, 0)) for kind in ("discs", "stripes", "crosses")]
    standard = (np.stack(list(map(squashed, pictures))) / 255 - (0.485, 0.456, 0.406)) / (0.229, 0.224, 0.225)
    with torch.no_grad():
        expected = Dinov2Model.from_pretrained(model)(torch.tensor(standard).float().permute(0, 3, 1, 2)).pooler_output
    np.testing.assert_allclose(list(Embedder(model).of_pixels(pictures)), expected, atol=2e-3)


def clusters(sizes, seed=0):
    chance = np.random.default_rng(seed)
    labels = np.repeat(np.arange(len(sizes)), sizes)
    centres = chance.standard_normal((len(sizes), 64))
    return (centres[labels] + 1.3 * chance.standard_normal((len(labels), 64))).astype(np.float32), labels


@pytest.mark.parametrize("sizes", [[200] * 5, [500, 500], [20] * 50, [700] * 3])
def test_swapped_labels_are_found_with_their_class_surest_first(sizes):
    embeddings, right = clusters(sizes)
    labels = right.copy()
    labels[::20] = (labels[::20] + 1) % len(sizes)
    found = doubts(embeddings, labels)
    hits = sum(labels[row] != right[row] == proposed for row, proposed, _ in found)
    assert hits >= 0.9 * len(found) and hits >= 0.85 * len(labels[::20])
    assert [one.chance for one in found] == sorted((one.chance for one in found), reverse=True)


def test_small_classes_and_labels_that_mean_nothing_are_not_flagged():
    embeddings, labels = clusters([400, 400, 10, 3, 1])
    assert doubts(embeddings, labels) == []
    assert len(doubts(embeddings[:800], np.random.default_rng(0).integers(0, 2, 800))) < 8
    assert doubts(embeddings[:5], labels[:5]) == []


def test_the_search_of_a_large_set_finds_the_neighbours_of_a_whole_search(monkeypatch):
    embeddings, _ = clusters([150] * 20)
    whole = neighbours.nearest(embeddings, 3)
    vectors = neighbours.unit(embeddings)
    np.testing.assert_array_equal(whole.rows, np.argsort(-vectors @ vectors.T, axis=1)[:, 1:4])
    monkeypatch.setattr(neighbours, "_MOST_SEARCHED_WHOLE", 100)
    assert np.mean(neighbours.nearest(embeddings, 3).rows == whole.rows) > 0.85
