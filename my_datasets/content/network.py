"""This is DINOv2, a vision transformer, in TensorFlow's ops. A picture's embedding is its class token."""

import json
import math
from pathlib import Path

import cv2
import numpy as np
import tensorflow as tf
from safetensors import SafetensorError
from safetensors.numpy import load_file

from my_datasets.content.weights import CONFIG_NAME, REPOSITORY, SIDE, WEIGHTS_NAME
from my_datasets.errors import DataError

_MEAN = (0.485, 0.456, 0.406)
_DEVIATION = (0.229, 0.224, 0.225)


class Network:
    def __init__(self, folder: Path) -> None:
        try:
            self._config = json.loads((folder / CONFIG_NAME).read_bytes())
            if self._config["model_type"] != "dinov2":
                raise ValueError(f"its model_type is {self._config['model_type']}")
            self._weights = load_file(folder / WEIGHTS_NAME)
            pictures = tf.TensorSpec([1, SIDE, SIDE, 3], tf.uint8)
            self._run = tf.function(self._embedded, autograph=False, jit_compile=True).get_concrete_function(pictures)
        except (OSError, ValueError, KeyError, TypeError, SafetensorError) as error:
            raise DataError(
                f"{folder} holds no DINOv2 model that can be read ({type(error).__name__}: {error}). "
                f"Give a folder with {CONFIG_NAME} and {WEIGHTS_NAME} of {REPOSITORY}."
            ) from error

    def __call__(self, pixels: np.ndarray) -> np.ndarray:
        """Takes an RGB picture of `SIDE` x `SIDE` in uint8."""
        return np.asarray(self._run(tf.constant(pixels[np.newaxis])))[0]

    def _weight(self, name: str) -> np.ndarray:
        return self._weights[name].astype(np.float32)

    def _dense(self, tokens: tf.Tensor, name: str) -> tf.Tensor:
        kernel = self._weight(f"{name}.weight")
        return tf.nn.bias_add(tokens @ kernel.reshape(len(kernel), -1).T, self._weight(f"{name}.bias"))

    def _normalised(self, tokens: tf.Tensor, name: str) -> tf.Tensor:
        centred = tokens - tf.reduce_mean(tokens, -1, keepdims=True)
        variance = tf.reduce_mean(centred * centred, -1, keepdims=True)
        standard = centred * tf.math.rsqrt(variance + self._config["layer_norm_eps"])
        return standard * self._weight(f"{name}.weight") + self._weight(f"{name}.bias")

    def _positions(self, count: int) -> np.ndarray:
        """Resizes the learnt grid to `count` a side. OpenCV's bicubic is PyTorch's, and TensorFlow's is another."""
        learnt = self._weight("embeddings.position_embeddings")[0]
        side = math.isqrt(len(learnt) - 1)
        planes = learnt[1:].T.reshape(-1, side, side)
        grid = np.stack([cv2.resize(plane, (count, count), interpolation=cv2.INTER_CUBIC) for plane in planes], -1)
        return np.concatenate([learnt[:1], grid.reshape(count * count, -1)])

    def _tokens(self, pictures: tf.Tensor) -> tf.Tensor:
        patch = self._config["patch_size"]
        count = SIDE // patch
        standard = (tf.cast(pictures, tf.float32) / 255 - _MEAN) / _DEVIATION
        patches = tf.transpose(tf.reshape(standard, [-1, count, patch, count, patch, 3]), [0, 1, 3, 5, 2, 4])
        flat = tf.reshape(patches, [-1, count * count, 3 * patch * patch])
        class_token = self._weight("embeddings.cls_token")
        tokens = tf.concat([class_token, self._dense(flat, "embeddings.patch_embeddings.projection")], axis=1)
        return tokens + self._positions(count)

    def _attention(self, tokens: tf.Tensor, asking: int, name: str) -> tf.Tensor:
        """Only the first `asking` tokens get a result."""
        width = self._config["hidden_size"]
        heads = self._config["num_attention_heads"]

        def by_head(own: tf.Tensor, part: str) -> tf.Tensor:
            projected = self._dense(own, f"{name}.attention.{part}")
            return tf.transpose(tf.reshape(projected, [-1, own.shape[1], heads, width // heads]), [0, 2, 1, 3])

        queries = by_head(tokens[:, :asking], "query") / math.sqrt(width // heads)
        shares = tf.nn.softmax(tf.matmul(queries, by_head(tokens, "key"), transpose_b=True))
        mixed = tf.transpose(shares @ by_head(tokens, "value"), [0, 2, 1, 3])
        return self._dense(tf.reshape(mixed, [-1, asking, width]), f"{name}.output.dense")

    def _embedded(self, pictures: tf.Tensor) -> tf.Tensor:
        tokens = self._tokens(pictures)
        layers = self._config["num_hidden_layers"]
        for number in range(layers):
            name = f"encoder.layer.{number}"
            asking = 1 if number == layers - 1 else tokens.shape[1]  # In the end only the class token is wanted.
            attended = self._attention(self._normalised(tokens, f"{name}.norm1"), asking, f"{name}.attention")
            tokens = tokens[:, :asking] + attended * self._weight(f"{name}.layer_scale1.lambda1")
            hidden = tf.nn.gelu(self._dense(self._normalised(tokens, f"{name}.norm2"), f"{name}.mlp.fc1"))
            tokens += self._dense(hidden, f"{name}.mlp.fc2") * self._weight(f"{name}.layer_scale2.lambda1")
        return self._normalised(tokens[:, 0], "layernorm")
