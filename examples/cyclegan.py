"""A compact CycleGAN in Keras, small enough for a CPU. It saves as it trains, and goes on from there when run again.

python examples/cyclegan.py day.mp4 night.mp4 --steps 1000 --score
python examples/cyclegan.py ~/cats ~/dogs --steps 1000
python examples/cyclegan.py ~/cats ~/dogs --translate ~/new_cats --to as_dogs
python examples/cyclegan.py ~/cats ~/dogs --translate ~/new_dogs --to as_cats --direction BtoA
"""

import argparse
import re
import tempfile
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
import tensorflow_datasets as tfds
from keras import layers

import my_datasets

CYCLE_WEIGHT = 1.0  # The paper has 10, with which so small a model hardly dares to change a picture.
LEARNING_RATE, POOL_SIZE = 1e-3, 50
COLOUR_GAIN, DETAIL_GAIN = 5.0, 0.02


def convolution(x, filters, strides=1, **options):
    """The edge is mirrored, since zeros there would draw a frame around the picture."""
    padded = keras.ops.pad(x, [(0, 0), (1, 1), (1, 1), (0, 0)], "reflect")
    return layers.Conv2D(filters, 3, strides, **options)(padded)


def generator(filters=16):
    image = keras.Input((None, None, 3))
    fine = convolution(image, filters, activation="relu")
    x = convolution(fine, 2 * filters, strides=2, activation="relu")
    for _ in range(2):
        x = x + convolution(convolution(x, 2 * filters, activation="relu"), 2 * filters)
    x = layers.Concatenate()([layers.UpSampling2D(interpolation="bilinear")(x), fine])
    detail = convolution(convolution(x, filters, activation="relu"), 3, kernel_initializer="zeros")
    # Each pixel's colour has a direct way out, which learns faster. So the picture stays sharp from the start.
    faded = keras.initializers.Constant(np.eye(3).reshape(1, 1, 3, 3) / (2 * COLOUR_GAIN))
    colour = layers.Conv2D(3, 1, kernel_initializer=faded)(image)
    return keras.Model(image, COLOUR_GAIN * colour + DETAIL_GAIN * detail)


def discriminator(filters=16):
    """Judges each patch, and not the whole picture."""
    image = keras.Input((None, None, 3))
    x = layers.Conv2D(filters, 4, 2, padding="same", activation="leaky_relu")(image)
    x = layers.Conv2D(2 * filters, 3, 2, padding="same", activation="leaky_relu")(x)
    return keras.Model(image, layers.Conv2D(1, 3, padding="same")(x))


def distance(x, y):
    return tf.reduce_mean(tf.abs(x - y))


def miss(verdict, wanted):
    return tf.reduce_mean(tf.square(verdict - wanted))


class ImagePool(tf.Module):
    """Half of the time a discriminator gets an earlier fake in place of the new one, which steadies training."""

    def __init__(self, size):
        self.images = tf.Variable(tf.zeros([POOL_SIZE, 1, size, size, 3]))
        self.seen = tf.Variable(0)
        self.random = tf.random.Generator.from_seed(0)

    def swap(self, fake):
        is_full = self.seen >= POOL_SIZE
        slot = tf.where(is_full, self.random.uniform([], 0, POOL_SIZE, tf.int32), self.seen)
        swaps = is_full & (self.random.uniform([]) < 0.5)
        earlier = self.images[slot]
        self.images[slot].assign(tf.where(is_full & ~swaps, earlier, fake))
        self.seen.assign_add(1)
        return tf.where(swaps, earlier, fake)


class CycleGAN:
    def __init__(self, size):
        self.to_b, self.to_a, self.judge_a, self.judge_b = generator(), generator(), discriminator(), discriminator()
        self.pool_a, self.pool_b = ImagePool(size), ImagePool(size)
        self.teams = []
        for first, second in ((self.to_b, self.to_a), (self.judge_a, self.judge_b)):
            weights = first.trainable_variables + second.trainable_variables
            optimizer = keras.optimizers.Adam(LEARNING_RATE, beta_1=0.5)
            optimizer.build(weights)
            self.teams.append((optimizer, weights))
        self.state = [one.value for optimizer, weights in self.teams for one in weights + optimizer.variables]

    @tf.function
    def step(self, a, b):
        with tf.GradientTape(persistent=True) as tape:
            fake_b, fake_a = self.to_b(a), self.to_a(b)
            cycle = distance(self.to_a(fake_b), a) + distance(self.to_b(fake_a), b)
            forgers = miss(self.judge_a(fake_a), 1) + miss(self.judge_b(fake_b), 1)
            forgers += CYCLE_WEIGHT * cycle
            judges = miss(self.judge_a(a), 1) + miss(self.judge_b(b), 1)
            judges += miss(self.judge_a(self.pool_a.swap(fake_a)), 0) + miss(self.judge_b(self.pool_b.swap(fake_b)), 0)
        for loss, (optimizer, weights) in zip((forgers, judges), self.teams, strict=True):
            optimizer.apply(tape.gradient(loss, weights), weights)
        return cycle


def train(model, name, steps, size, folder, out):
    epoch = my_datasets.cyclegan_batches(name, load_size=size * 9 // 8, crop_size=size, seed=0)
    pairs, done = iter(epoch.repeat()), tf.Variable(0)
    # The place in the epoch is saved under the number of photos. With more photos, a new epoch begins.
    place = {f"pairs_of_{len(my_datasets.source(name, 'all'))}": pairs}
    checkpoint = tf.train.Checkpoint(state=model.state, pools=[model.pool_a, model.pool_b], done=done, **place)
    saves = tf.train.CheckpointManager(checkpoint, folder, max_to_keep=1)
    if saves.latest_checkpoint:
        checkpoint.restore(saves.latest_checkpoint).expect_partial()
        print(f"Going on after step {int(done)}, from {folder}")

    losses = []
    for step in range(int(done) + 1, steps + 1):
        for optimizer, _ in model.teams:  # Level for the first half, and then down to 0.
            optimizer.learning_rate = LEARNING_RATE * min(1, 2 * (steps + 1 - step) / steps)
        losses.append(float(model.step(*next(pairs))))
        if step % max(steps // 5, 1) == 0 or step == steps:
            done.assign(step)
            saves.save()
            print(f"step {step}: cycle loss {sum(losses) / len(losses):.3f}", flush=True)
            losses.clear()
    my_datasets.show(epoch.map(lambda a, b: (a, tf.clip_by_value(model.to_b(a), -1, 1))), count=8).savefig(out)


def score(model, name, size):
    """Both domains are seen at the size that the model works at, or the distance would mostly measure sharpness."""
    splits = tfds.builder(name).info.splits
    has_a_test = all(f"test{side}" in splits and splits[f"test{side}"].num_examples >= 20 for side in "AB")
    split = "test" if has_a_test else "train"
    a, b = (my_datasets.batches(name, split + side, batch_size=16, size=size, channels=3) for side in "AB")
    # Frames keep their video and their time, which tell `distance` the scenes.
    translated = a.map(lambda batch: {**batch, "image": model.to_b(batch["image"])})
    for title, pictures in (("untranslated", a), ("translated", translated)):
        found = my_datasets.distance(pictures, b, value_range=(-1, 1))
        print(f"KID of {title} {split}A to {split}B: {found.kid:.1f} +- {found.error:.1f}")


def translate(network, photos, to):
    with tempfile.TemporaryDirectory() as data_dir:
        my_datasets.build("inputs", photos, kind="photos", data_dir=data_dir)
        for batch in my_datasets.batches("inputs", "all", batch_size=1, channels=3, shuffle=False, data_dir=data_dir):
            _, height, width, _ = batch["image"].shape
            even = tf.pad(batch["image"], [(0, 0), (0, height % 2), (0, width % 2), (0, 0)], "SYMMETRIC")
            result = network(even)[:, :height, :width]
            print(*my_datasets.save_images(result, batch["image/filename"], to, value_range=(-1, 1)))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("a", help="the folder or the video of domain A, or the name of an unpaired dataset")
    parser.add_argument("b", nargs="?", help="the folder or the video of domain B")
    parser.add_argument("--steps", type=int, default=1000)
    parser.add_argument("--size", type=int, default=48, help="an even number of pixels")
    parser.add_argument("--out", default="cyclegan.png", help="where to draw each A beside its translation")
    parser.add_argument("--score", action="store_true", help="print how near the translations come to domain B")
    parser.add_argument("--checkpoints", default="checkpoints", help="where each dataset's model is saved")
    parser.add_argument("--translate", metavar="FOLDER", help="translate these photos with the saved model")
    parser.add_argument("--to", metavar="FOLDER", default="translated")
    parser.add_argument("--direction", choices=["AtoB", "BtoA"], default="AtoB")
    arguments = parser.parse_args()

    name = arguments.a
    if arguments.b:
        sides = (Path(side).resolve().name.lower() for side in (arguments.a, arguments.b))
        name = "gan_" + re.sub("[^a-z0-9]+", "_", "2".join(sides)).strip("_")
    folder = str(Path(arguments.checkpoints, name))
    keras.utils.set_random_seed(0)
    model = CycleGAN(arguments.size)

    if arguments.translate:
        saved = tf.train.latest_checkpoint(folder) or parser.error(f"{folder} has no model. Train one first.")
        tf.train.Checkpoint(state=model.state).restore(saved).expect_partial()
        translate(model.to_b if arguments.direction == "AtoB" else model.to_a, arguments.translate, arguments.to)
        return
    if arguments.b:
        print(my_datasets.build(name, a=arguments.a, b=arguments.b))
    train(model, name, arguments.steps, arguments.size, folder, arguments.out)
    if arguments.score:
        score(model, name, arguments.size)


if __name__ == "__main__":
    main()
