"""The connected blobs of a mask."""

import cv2
import numpy as np
from numpy.typing import NDArray

GATHERS: tuple[np.ufunc, ...] = np.minimum, np.minimum, np.maximum, np.maximum, np.add


def components(mask: NDArray[np.uint8]) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    """Take 0 and 1. Return each pixel's blob, and each blob's left, top, width, height and area. Blob 0 has no size.

    OpenCV's own statistics visit every pixel of the paper. These visit only the two ends of each run of ink.
    """
    count, labels = cv2.connectedComponents(mask)
    framed = cv2.copyMakeBorder(mask, 0, 0, 1, 1, cv2.BORDER_CONSTANT, value=(0,)).ravel()
    edges = np.flatnonzero(framed[1:] != framed[:-1])
    rows, lefts = np.divmod(edges[::2], mask.shape[1] + 2)
    lengths, blobs = edges[1::2] - edges[::2], labels.ravel()[edges[::2] - 2 * rows].astype(np.intp)
    stats = np.zeros((5, count), np.intp)
    stats[:2, 1:] = mask.size
    for row, gather, values in zip(stats, GATHERS, (lefts, rows, lefts + lengths, rows + 1, lengths), strict=True):
        gather.at(row, blobs, values)
    stats[2:4] -= stats[:2]
    return np.asarray(labels, np.int32), stats.T.astype(np.int32)
