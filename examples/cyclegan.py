"""A compact CycleGAN in Keras, small enough for a CPU.

my-datasets add cat2dog --from dummy_data/cat2dog
python examples/cyclegan.py cat2dog --steps 1000 --out cat2dog.png
"""

import argparse

import keras
import tensorflow as tf
from keras import layers

import my_datasets

CYCLE_WEIGHT, IDENTITY_WEIGHT = 10.0, 1.0


def block(x, filters, strides=1, activation="relu"):
    x = layers.Conv2D(filters, 3, strides, padding="same")(x)
    return layers.Activation(activation)(layers.GroupNormalization(groups=1)(x))


def generator(filters=16):
    image = keras.Input((None, None, 3))
    fine = block(image, filters)
    x = block(fine, 2 * filters, strides=2)
    for _ in range(2):
        x = x + block(block(x, 2 * filters), 2 * filters, activation="linear")
    x = block(layers.Concatenate()([layers.UpSampling2D()(x), fine]), filters)
    return keras.Model(image, layers.Conv2D(3, 3, padding="same", activation="tanh")(x))


def discriminator(filters=16):
    """Judges each patch, and not the whole picture."""
    image = keras.Input((None, None, 3))
    x = layers.Conv2D(filters, 4, 2, padding="same", activation="leaky_relu")(image)
    x = block(x, 2 * filters, strides=2, activation="leaky_relu")
    return keras.Model(image, layers.Conv2D(1, 3, padding="same")(x))


def distance(x, y):
    return tf.reduce_mean(tf.abs(x - y))


def miss(verdict, wanted):
    return tf.reduce_mean(tf.square(verdict - wanted))


class CycleGAN:
    def __init__(self):
        self.to_b, self.to_a, self.judge_a, self.judge_b = generator(), generator(), discriminator(), discriminator()
        self.teams = [
            (keras.optimizers.Adam(1e-3, beta_1=0.5), first.trainable_variables + second.trainable_variables)
            for first, second in ((self.to_b, self.to_a), (self.judge_a, self.judge_b))
        ]

    @tf.function
    def step(self, a, b):
        with tf.GradientTape(persistent=True) as tape:
            fake_b, fake_a = self.to_b(a), self.to_a(b)
            verdict_a, verdict_b = self.judge_a(fake_a), self.judge_b(fake_b)
            cycle = distance(self.to_a(fake_b), a) + distance(self.to_b(fake_a), b)
            identity = distance(self.to_a(a), a) + distance(self.to_b(b), b)
            forgers = miss(verdict_a, 1) + miss(verdict_b, 1) + CYCLE_WEIGHT * cycle + IDENTITY_WEIGHT * identity
            judges = miss(verdict_a, 0) + miss(verdict_b, 0) + miss(self.judge_a(a), 1) + miss(self.judge_b(b), 1)
        for loss, (optimizer, weights) in zip((forgers, judges), self.teams, strict=True):
            optimizer.apply(tape.gradient(loss, weights), weights)
        return cycle


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("name", help="an unpaired dataset")
    parser.add_argument("--steps", type=int, default=1000)
    parser.add_argument("--size", type=int, default=48, help="an even number of pixels")
    parser.add_argument("--out", default="cyclegan.png", help="where to draw each A beside its translation")
    arguments = parser.parse_args()

    keras.utils.set_random_seed(0)
    size, model, losses = arguments.size, CycleGAN(), []
    epoch = my_datasets.cyclegan_batches(arguments.name, load_size=size * 9 // 8, crop_size=size, seed=0)
    for step, (a, b) in enumerate(epoch.repeat().take(arguments.steps), 1):
        losses.append(float(model.step(a, b)))
        if step % max(arguments.steps // 5, 1) == 0:
            print(f"step {step}: cycle loss {sum(losses) / len(losses):.3f}")
            losses.clear()
    my_datasets.show(epoch.map(lambda a, b: (a, model.to_b(a))), count=8).savefig(arguments.out)


if __name__ == "__main__":
    main()
