"""`my_datasets.distance`, and the report's comparison of two domains."""

import numpy as np
import pytest
from clips import film
from drawn import draw_classes, drawn
from helpers import build, write

import my_datasets
from my_datasets.content import kid


def direct(x, y):
    def kernel(a, b):
        return (a @ b.T / a.shape[1] + 1) ** 3

    def within(a):
        return (kernel(a, a).sum() - np.trace(kernel(a, a))) / (len(a) * (len(a) - 1))

    return within(x) + within(y) - 2 * kernel(x, y).mean()


def between(x, y):
    return kid.between(*(kid.sampled(map(kid.Scored, side)) for side in (x, y)))


def test_frames_of_one_scene_count_as_one_picture():
    chance = np.random.default_rng(0)

    def frames(video_count):
        scenes = chance.normal(0, 2, (12, 32))
        return kid.sampled(
            kid.Scored(scenes[time // 10] + chance.normal(0, 0.1, 32), f"{time // 10 % video_count}.mp4", time)
            for time in range(120)
        )

    for video_count in (1, 12):
        assert frames(video_count).scene_count == 12
        found = [kid.between(frames(video_count), frames(video_count)) for _ in range(40)]
        scores, errors = np.array(found).T
        assert abs(scores.mean()) < 0.5 * scores.std() and 0.6 < errors.mean() / scores.std() < 2


def test_one_still_scene_gives_no_score(model):
    film("a.mp4", [np.asarray(drawn("discs", 0))] * 20, range(20))
    build("x", "a.mp4")
    with pytest.raises(my_datasets.DataError, match="only 1 scene"):
        my_datasets.distance(("x", "train"), ("x", "train"), model)


def test_it_is_the_formula_and_its_error_is_the_jackknifes():
    chance = np.random.default_rng(0)
    x, y = chance.normal(0, 2, (30, 16)), chance.normal(0.5, 2, (21, 16))
    without_x = [direct(np.delete(x, row, 0), y) for row in range(30)]
    without_y = [direct(x, np.delete(y, row, 0)) for row in range(21)]
    assert between(x, y) == pytest.approx((direct(x, y), np.sqrt(29 * np.var(without_x) + 20 * np.var(without_y))))


def test_a_mixture_is_as_far_as_the_square_of_its_share():
    chance = np.random.default_rng(0)

    def mixed(share):
        return chance.normal(0, 1, (600, 16)) + (np.arange(600) < 600 * share)[:, None]

    whole = between(mixed(1), mixed(0)).kid
    for share in (0, 0.25, 0.5):
        found = between(mixed(share), mixed(0))
        assert abs(found.kid - share**2 * whole) < 3 * found.error < 0.2 * whole


def test_a_long_stream_is_sampled_evenly(monkeypatch):
    monkeypatch.setattr(kid, "MOST_PICTURES", 200)
    kept = kid.sampled(kid.Scored(np.full(2, number)) for number in range(5000)).embeddings
    assert kept.shape == (200, 2) and 2200 < kept.mean() < 2800


def test_a_folder_a_split_and_batches_give_one_distance_which_the_report_has_too(cli, model, embedding_cache):
    draw_classes({"discs": "in/trainA", "stripes": "in/trainB"}, 20)
    for seed in range(20):
        drawn("discs", 500 + seed).save(write(f"in/testA/{seed}.jpg", ""))
    build("x", "in")
    of_folders = my_datasets.distance("in/trainA", "in/trainB", model)
    batches = my_datasets.batches("x", "trainA", batch_size=8, framework="numpy", as_supervised=True)
    of_batches = my_datasets.distance(batches, ("x", "trainB"), model, value_range=(-1, 1))
    assert of_batches.kid == pytest.approx(of_folders.kid, rel=1e-3) and of_folders.kid > 4 * of_folders.error

    report = cli("report", "x", "--content", "--model", model, "--json", "--out", "x.html").json
    far, same, lacking = report["domain_distance"].values()
    assert far["kid"] == pytest.approx(of_folders.kid, rel=0.2) and lacking is None
    assert abs(same["kid"]) < 3 * same["error"] < far["kid"]


def test_the_json_compares_the_sides_sizes_and_brightness_with_no_model(cli):
    drawn("discs", 0).save(write("a/0.jpg", ""))
    drawn("discs", 1).reduce(2).point(lambda level: level // 4).save(write("b/0.jpg", ""))
    build("x", a="a", b="b")
    a, b = cli("report", "x", "--json").json["sides"].values()
    assert (a["shorter_side"], b["shorter_side"]) == (224, 112) and a["brightness"] > 3 * b["brightness"]


@pytest.mark.parametrize(
    ("side", "message"),
    [
        ("few", "at least 20 pictures a side"),
        ("x", r'\("x", "test"\)'),
        ([np.zeros((2, 8, 8, 3), np.uint8)], "pictures has 2"),
        ([np.full((2, 8, 8, 3), 0.5)], "value_range"),
        ([(np.zeros((2, 8, 8, 3)),) * 2], "give one side"),
    ],
)
def test_what_cannot_be_scored_is_refused(side, message, model):
    draw_classes({"discs": "few"}, 3)
    with pytest.raises((my_datasets.DataError, my_datasets.UsageError), match=message):
        my_datasets.distance(side, iter([]), model)
