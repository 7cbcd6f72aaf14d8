"""Anti-aliased rasterization in numba: supersampled convex polygons, and boxes with exact coverage.

Coordinates are in pixels of the image, which is (height, width, 3) uint8.

Call these functions from Python only: the cache of a kernel in another file ignores edits here.
"""

import math

import numpy as np
from numba import njit

SAMPLES_X, SAMPLES_Y = 4, 2
"""The samples per pixel. Road edges are mostly vertical, so the x axis has more."""

# A sample packs its three channels into 10 bits each, so that one addition sums all of them.
_RED_BLUE_MASK = 1023 << 20 | 1023


@njit(cache=True)
def draw_polygons(
    image: np.ndarray, polygons: np.ndarray, colors: np.ndarray, level_offset: int
) -> None:
    """Draw convex `polygons`, (count, corners, 2), in order on black, and subtract `level_offset`.

    The `image` is written one row at a time, so that the samples stay in the L1 cache.
    """
    count, height, width = len(polygons), len(image) * SAMPLES_Y, image.shape[1] * SAMPLES_X
    row_ranges, spans = np.zeros((count, 2), np.int64), np.empty((count, 2, height), np.uint16)
    packed_colors = np.empty(count, np.uint32)
    for index in range(count):
        row_ranges[index] = _compute_spans(polygons[index], width, spans[index])
        packed_colors[index] = (
            int(colors[index, 0]) << 20 | int(colors[index, 1]) << 10 | int(colors[index, 2])
        )
    samples, sums = np.empty((SAMPLES_Y, width), np.uint32), np.empty(width, np.uint32)
    flat_samples, image_rows = samples.reshape(-1), image.reshape(len(image), -1)
    for y in range(len(image)):
        top = y * SAMPLES_Y
        for sample in range(len(flat_samples)):
            flat_samples[sample] = 0
        for index in range(count):
            start, stop = max(row_ranges[index, 0], top), min(row_ranges[index, 1], top + SAMPLES_Y)
            for row in range(start, stop):
                x0, x1 = spans[index, 0, row], spans[index, 1, row]
                sample_row, color = np.uint64(row - top), packed_colors[index]
                # Unsigned indices need no wraparound check, so the compiler vectorises this loop.
                for column in range(np.uint64(min(x0, x1)), np.uint64(max(x0, x1))):
                    samples[sample_row, column] = color
        _average_samples(samples, sums, image_rows[y], level_offset)


@njit(cache=True)
def _compute_spans(corners: np.ndarray, width: int, spans: np.ndarray) -> tuple[int, int]:
    """Write a polygon's two edges in each row to `spans`, (2, rows). Return its range of rows."""
    height = spans.shape[1]
    top, bottom = height, 0
    for corner in range(len(corners)):
        x0, y0 = corners[corner - 1, 0], corners[corner - 1, 1]
        x1, y1 = corners[corner, 0], corners[corner, 1]
        start = _find_first_sample(min(y0, y1) * SAMPLES_Y, height)
        stop = _find_first_sample(max(y0, y1) * SAMPLES_Y, height)
        if start < stop:
            top, bottom = min(top, start), max(bottom, stop)
            side, slope = np.uint64(y0 < y1), (x1 - x0) / (y1 - y0)
            for row in range(np.uint64(start), np.uint64(stop)):
                x = x0 + ((row + 0.5) / SAMPLES_Y - y0) * slope
                spans[side, row] = _find_first_sample(x * SAMPLES_X, width)
    return top, bottom


@njit(cache=True)
def _find_first_sample(edge: float, sample_count: int) -> int:
    """Return the first sample whose centre is at or after `edge`, or `sample_count` if none is."""
    return math.ceil(min(max(edge - 0.5, 0.0), float(sample_count)))


@njit(cache=True)
def _average_samples(
    samples: np.ndarray, sums: np.ndarray, out: np.ndarray, level_offset: int
) -> None:
    """Average the `samples` of one image row into `out`, (width x 3). `sums` is a work buffer."""
    for column in range(len(sums)):
        sums[column] = samples[0, column] + samples[1, column]
    for x in range(len(sums) // 4):
        a, b, c, d = sums[4 * x], sums[4 * x + 1], sums[4 * x + 2], sums[4 * x + 3]
        red_blue = np.uint32(
            (a & _RED_BLUE_MASK)
            + (b & _RED_BLUE_MASK)
            + (c & _RED_BLUE_MASK)
            + (d & _RED_BLUE_MASK)
        )
        green = np.uint32(a + b + c + d - red_blue)
        # Shifting by three additional bits divides by the 8 samples.
        out[3 * x] = red_blue >> 23
        out[3 * x + 1] = green >> 13
        out[3 * x + 2] = red_blue >> 3 & 255
    offset = np.uint8(level_offset)
    for index in range(len(out)):
        out[index] = max(out[index], offset) - offset


@njit(cache=True)
def blend_boxes(image: np.ndarray, boxes: np.ndarray, colors: np.ndarray) -> None:
    """Blend `boxes`, each (left, top, right, bottom), into `image` by the area that they cover."""
    for index in range(len(boxes)):
        left, top, right, bottom = boxes[index]
        for y in range(max(0, int(top)), min(image.shape[0], math.ceil(bottom))):
            for x in range(max(0, int(left)), min(image.shape[1], math.ceil(right))):
                coverage = (min(right, x + 1) - max(left, x)) * (min(bottom, y + 1) - max(top, y))
                for channel in range(3):
                    background = image[y, x, channel] * (1 - coverage)
                    image[y, x, channel] = background + colors[index, channel] * coverage
