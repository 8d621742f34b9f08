"""SIFT's keypoints confirm that one picture is a crop or a marked copy of another."""

import math
from typing import NamedTuple

import cv2
import numpy as np

SIDE = 320
_MOST_KEYPOINTS, _LEAST_AGREEING = 300, 8
_CLEARLY_NEAREST = 0.8
_MOST_TURN = math.radians(3)
_LEAST_OVERLAP, _LEAST_CORRELATION = 0.8, 0.75
_SHRINKING = 4  # Of the pictures that are laid over each other.


class SiftPoints(NamedTuple):
    places: np.ndarray
    descriptions: np.ndarray
    small: np.ndarray  # The picture in grey.


def keypoints_of(pixels: np.ndarray) -> SiftPoints:
    grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
    scale = min(SIDE / math.sqrt(grey.size), 1)
    size = np.maximum(np.array(grey.shape[::-1]) * scale // _SHRINKING, 1).astype(int)
    grey = cv2.resize(grey, tuple(size * _SHRINKING), interpolation=cv2.INTER_AREA)
    points, descriptions = cv2.SIFT.create(_MOST_KEYPOINTS).detectAndCompute(grey, None)
    return SiftPoints(
        places=np.array([point.pt for point in points], np.float32) / _SHRINKING,
        descriptions=descriptions.astype(np.uint8) if points else np.zeros(0),
        small=cv2.resize(grey, tuple(size), interpolation=cv2.INTER_AREA),
    )


def _mapping(one: SiftPoints, other: SiftPoints) -> np.ndarray | None:
    """Returns the scaling and shift from one picture to the other, if enough keypoints agree on one."""
    if min(len(one.places), len(other.places)) < _LEAST_AGREEING:
        return None
    pairs = cv2.BFMatcher().knnMatch(one.descriptions.astype(np.float32), other.descriptions.astype(np.float32), 2)
    clear = {
        best.trainIdx: best.queryIdx for best, second in pairs if best.distance < _CLEARLY_NEAREST * second.distance
    }
    if len(clear) < _LEAST_AGREEING:
        return None
    ends = one.places[list(clear.values())], other.places[list(clear)]
    mapping, agrees = cv2.estimateAffinePartial2D(*ends, ransacReprojThreshold=2 / _SHRINKING)
    if mapping is None or agrees.sum() < _LEAST_AGREEING or abs(math.atan2(mapping[1, 0], mapping[0, 0])) > _MOST_TURN:
        return None
    return mapping


def are_copies(one: SiftPoints, other: SiftPoints) -> bool:
    """Keypoints also agree on a logo that two different photos carry, so the pixels have the last word."""
    mapping = _mapping(one, other)
    if mapping is None:
        return False
    size = other.small.shape[::-1]
    laid_over = cv2.warpAffine(one.small, mapping, size, borderMode=cv2.BORDER_REPLICATE)
    overlap = cv2.warpAffine(np.ones_like(one.small), mapping, size, flags=cv2.INTER_NEAREST) > 0
    smaller_area = min(other.small.size, one.small.size * np.linalg.det(mapping[:, :2]))
    if overlap.sum() < max(_LEAST_OVERLAP * smaller_area, 16):
        return False
    first, second = (picture[overlap] - picture[overlap].mean() for picture in (laid_over, other.small))
    return bool(first @ second > _LEAST_CORRELATION * np.linalg.norm(first) * np.linalg.norm(second))
