"""Rasterizes and downscales CarRacing's window in numba, with the same pixels as pygame.

The window is stored as *cells*: the runs of a row that each become one column of an observation.
Most cells have a single colour, and only a *mixed* cell has its pixels written or read. Every
rounding here affects the image, and the tests compare all of them with pygame's.
"""

from typing import NamedTuple, Self

import numpy as np
from numba import njit

WIDTH, CELL_COUNT = 1000, 96
_MIXED = 1 << 24

# `pygame.transform.smoothscale` measures a cell in fixed point with 14 fractional bits, and splits
# its last pixel with the next cell.
_FRACTION_BITS = 14
_CELL_WIDTH = (WIDTH << _FRACTION_BITS) // CELL_COUNT
_CELL_EDGES = np.arange(CELL_COUNT + 1) * _CELL_WIDTH
_CELL_STARTS = -(-_CELL_EDGES >> _FRACTION_BITS)
_CARRY_WEIGHTS = (_CELL_STARTS << _FRACTION_BITS) - _CELL_EDGES  # of the pixel before each cell
_COLUMN_TO_CELL = np.repeat(np.arange(CELL_COUNT), np.diff(_CELL_STARTS))

_FIXED_ONE = 1 << 16  # positions along a polygon's edge are in 16.16 fixed point

Point = tuple[int, int]


class Canvas(NamedTuple):
    """An image whose pixels are written lazily. Colours are 0xRRGGBB."""

    pixels: np.ndarray
    """(rows, WIDTH). Only the pixels of mixed cells are valid."""
    cells: np.ndarray
    """(rows, CELL_COUNT): the colour of each cell, or `_MIXED`."""

    @classmethod
    def from_color(cls, pixels: np.ndarray, color: int) -> Self:
        """Return a canvas filled with `color`, which uses `pixels` as its buffer."""
        return cls(pixels, np.full((len(pixels), CELL_COUNT), color, np.uint32))


@njit(cache=True, inline="always")
def _materialize_cell(canvas: Canvas, row: int, column: int) -> None:
    """Make the cell at a pixel mixed, so that its pixels can be read and written."""
    cell = _COLUMN_TO_CELL[column]
    color = canvas.cells[row, cell]
    if color != _MIXED:
        canvas.cells[row, cell] = _MIXED
        for x in range(_CELL_STARTS[cell], _CELL_STARTS[cell + 1]):
            canvas.pixels[row, x] = color


@njit(cache=True)
def materialize_box(canvas: Canvas, rows: tuple[int, int], columns: tuple[int, int]) -> None:
    """Make the pixels valid in the half-open ranges `rows` and `columns`."""
    for row in range(*rows):
        for cell in range(_COLUMN_TO_CELL[columns[0]], _COLUMN_TO_CELL[columns[1] - 1] + 1):
            _materialize_cell(canvas, row, _CELL_STARTS[cell])


@njit(cache=True, inline="always")
def _fill_span(canvas: Canvas, row: int, start: int, stop: int, color: int) -> None:
    """Fill the columns from `start` to `stop` of `row`, clipped to the canvas."""
    start, stop = max(start, 0), min(stop, WIDTH)
    if start < stop:
        first_cell, last_cell = _COLUMN_TO_CELL[start], _COLUMN_TO_CELL[stop - 1]
        for low, high in (
            (start, min(stop, _CELL_STARTS[first_cell + 1])),
            (max(start, _CELL_STARTS[last_cell]), stop),
        ):
            _materialize_cell(canvas, row, low)
            for column in range(low, high):
                canvas.pixels[row, column] = color
        for cell in range(first_cell + 1, last_cell):
            canvas.cells[row, cell] = color


@njit(cache=True)
def downscale_rows(canvas: Canvas, out: np.ndarray) -> None:
    """Scale each row into `out`, (rows, CELL_COUNT), rounding as `smoothscale` on x86 and Arm."""
    pixels, cells = canvas
    for row in range(len(cells)):
        previous_pixel, left_matches_above = 0, True
        for cell in range(CELL_COUNT):
            last_pixel = color = cells[row, cell]
            matches_above = row > 0 and cells[row - 1, cell] == color != _MIXED
            if matches_above and left_matches_above:
                out[row, cell] = out[row - 1, cell]
            else:
                start, end = _CELL_STARTS[cell], _CELL_STARTS[cell + 1] - 1
                interior_sum = _widen_channels(color) * (end - start)
                if color == _MIXED:
                    last_pixel = pixels[row, end]
                    for column in range(start, end):
                        interior_sum += _widen_channels(pixels[row, column])
                out[row, cell] = _average_cell(cell, previous_pixel, interior_sum, last_pixel)
            previous_pixel, left_matches_above = last_pixel, matches_above


@njit(cache=True, inline="always")
def _widen_channels(color: int) -> int:
    """Give each channel 16 bits, so that colours can be summed. `_MIXED` becomes 0."""
    return color & 0xFF00FF | (color & 0xFF00) << 24


@njit(cache=True, inline="always")
def _average_cell(cell: int, previous_pixel: int, interior_sum: int, last_pixel: int) -> int:
    """Return the colour of `cell`, from its two split pixels and the widened sum of the others."""
    last_weight, average = (1 << _FRACTION_BITS) - _CARRY_WEIGHTS[cell + 1], 0
    for shift, widened_shift in ((0, 0), (8, 32), (16, 16)):
        total = interior_sum >> widened_shift & 0xFFFF
        total += (previous_pixel >> shift & 255) * _CARRY_WEIGHTS[cell] >> _FRACTION_BITS
        total += (last_pixel >> shift & 255) * last_weight >> _FRACTION_BITS
        average |= total * ((1 << 16 + _FRACTION_BITS) // _CELL_WIDTH) >> 16 << shift
    return average


@njit(cache=True)
def draw_outlined_polygons(canvas: Canvas, polygons: np.ndarray, colors: np.ndarray) -> None:
    """Draw each polygon as `gfxdraw.aapolygon` followed by `gfxdraw.filled_polygon` does.

    `polygons` is (count, 4, 2) in integer pixels, and `colors` is (count).
    """
    for index in range(len(polygons)):
        corners, color = polygons[index], colors[index]
        for edge in range(4):
            (x0, y0), (x1, y1) = corners[edge], corners[(edge + 1) % 4]
            is_visible, start, end = _clip_line(canvas.pixels.shape, (x0, y0), (x1, y1))
            if is_visible:
                _draw_line(canvas, start, end, color)
        _fill_polygon(canvas, corners, color)


@njit(cache=True)
def _clip_line(shape: tuple[int, int], start: Point, end: Point) -> tuple[bool, Point, Point]:
    """Return whether a line intersects a canvas of `shape`, and its clipped endpoints."""
    while True:
        excess, end_excess = _compute_excess(shape, start), _compute_excess(shape, end)
        if excess[0] * end_excess[0] > 0 or excess[1] * end_excess[1] > 0:
            return False, start, end
        if excess == (0, 0):
            if end_excess == (0, 0):
                return True, start, end
            start, end, excess = end, start, end_excess
        (x, y), dx = start, end[0] - start[0]
        slope = np.float32(end[1] - y) / np.float32(dx) if dx else np.float32(np.inf)
        if excess[0]:
            start = x - excess[0], y - int(np.float32(excess[0]) * slope)
        else:
            start = x - int(np.float32(excess[1]) / slope), y - excess[1]


@njit(cache=True, inline="always")
def _compute_excess(shape: tuple[int, int], point: Point) -> Point:
    """Return the signed distance on each axis by which `point` is outside a canvas of `shape`."""
    x, y = point
    return x - min(max(x, 0), shape[1] - 1), y - min(max(y, 0), shape[0] - 1)


@njit(cache=True)
def _draw_line(canvas: Canvas, start: Point, end: Point, color: int) -> None:
    """Draw Xiaolin Wu's line: each step on the major axis blends `color` into two pixels."""
    _fill_span(canvas, start[1], start[0], start[0] + 1, color)
    (x0, y0), (x1, y1) = (end, start) if start[1] > end[1] else (start, end)
    dx, dy, x_direction = abs(x1 - x0), y1 - y0, 1 if x1 > x0 else -1
    if not dx or not dy:
        for row in range(y0, y1 + 1):
            _fill_span(canvas, row, min(x0, x1), max(x0, x1) + 1, color)
    else:
        slope = min(dx, dy) * _FIXED_ONE // max(dx, dy)
        for major in range(1, max(dx, dy)):
            floor, fraction = major * slope >> 16, major * slope >> 8 & 255
            for minor, weight in ((floor, 255 - fraction), (floor + 1, fraction)):
                y_offset, x_offset = (major, minor) if dy > dx else (minor, major)
                row, column = y0 + y_offset, x0 + x_offset * x_direction
                _materialize_cell(canvas, row, column)
                background = canvas.pixels[row, column]
                canvas.pixels[row, column] = _blend_colors(background, color, weight)


@njit(cache=True, inline="always")
def _blend_colors(background: int, foreground: int, weight: int) -> int:
    alpha = 255 * weight >> 8
    red_blue = (background & 0xFF00FF) * (256 - alpha) + (foreground & 0xFF00FF) * alpha
    green = (background & 0xFF00) * (256 - alpha) + (foreground & 0xFF00) * alpha
    return (red_blue & 0xFF00FF00 | green & 0xFF0000) >> 8


@njit(cache=True)
def _fill_polygon(canvas: Canvas, corners: np.ndarray, color: int) -> None:
    """In each row, fill the spans between pairs of the edges that cross it."""
    top, bottom = corners[:, 1].min(), corners[:, 1].max()
    crossings = np.empty(4, np.int64)
    for row in range(max(top, 0), min(bottom + 1, len(canvas.pixels))):
        count = 0
        for edge in range(4):
            upper, lower = edge, (edge + 1) % 4
            if corners[upper, 1] > corners[lower, 1]:
                upper, lower = lower, upper
            x0, y0 = corners[upper, 0], corners[upper, 1]
            x1, y1 = corners[lower, 0], corners[lower, 1]
            if y0 <= row < y1 or y0 < row == y1 == bottom:
                crossing = x0 * _FIXED_ONE + (row - y0) * _FIXED_ONE // (y1 - y0) * (x1 - x0)
                index = count  # an insertion sort
                while index and crossings[index - 1] > crossing:
                    crossings[index] = crossings[index - 1]
                    index -= 1
                crossings[index] = crossing
                count += 1
        for span in range(0, count, 2):
            left = (crossings[span] + _FIXED_ONE // 2 + 1) >> 16
            right = (crossings[span + 1] + _FIXED_ONE // 2 - 1) >> 16
            _fill_span(canvas, row, min(left, right), max(left, right) + 1, color)
