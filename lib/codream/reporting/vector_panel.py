"""Draws a vector observation as a video panel of horizontal bars, and names its entries."""

from collections.abc import Sequence
from functools import cache

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from codream.reporting.video import PANEL_SIZE

BAR_RANGE = 3
"""The number of standard deviations from the mean at which a bar is longest."""
MAX_LABELLED_BARS = 18
MAX_BARS = PANEL_SIZE // 2
BAR_COLOR = (0, 114, 178)
_BACKGROUND_COLOR = (232, 232, 232)
_AXIS_COLOR = (150, 150, 150)
_MAX_ROW_HEIGHT = 24
_MAX_LABEL_WIDTH = 72
_VALUE_WIDTH = 48
_MARGIN = 4


def render_bars(labels: Sequence[str], values: np.ndarray, scores: np.ndarray) -> Image.Image:
    """Return a panel with a row for each entry: its label, its standardized score and its value.

    More than `MAX_LABELLED_BARS` entries have no text. Of more than `MAX_BARS`, consecutive ones
    share a row, which shows the score of the largest magnitude.
    """
    panel = Image.new("RGB", (PANEL_SIZE, PANEL_SIZE), _BACKGROUND_COLOR)
    draw, font = ImageDraw.Draw(panel), _load_font()
    groups = np.array_split(np.nan_to_num(scores), min(len(scores), MAX_BARS))
    lengths = [np.clip(group[np.abs(group).argmax()] / BAR_RANGE, -1, 1) for group in groups]
    row_height = min(PANEL_SIZE // len(lengths), _MAX_ROW_HEIGHT)
    top, bottom = ((PANEL_SIZE + sign * row_height * len(lengths)) // 2 for sign in (-1, 1))
    left, right = _MARGIN, PANEL_SIZE - _MARGIN
    if len(labels) <= MAX_LABELLED_BARS:
        labels = list(map(_shorten_label, labels))
        for row, (label, value) in enumerate(zip(labels, values, strict=True)):
            middle = top + row_height * (2 * row + 1) // 2
            draw.text((left, middle), label, "black", font, anchor="lm")
            draw.text((right, middle), f"{value:.3g}", "black", font, anchor="rm")
        left += round(max(map(font.getlength, labels))) + _MARGIN
        right -= _VALUE_WIDTH
    center, gap = (left + right) // 2, row_height // 5
    draw.line((center, top, center, bottom - 1), _AXIS_COLOR)
    for row, length in enumerate(lengths):
        start, end = sorted((center, center + round(length * (right - center))))
        row_top = top + row * row_height
        draw.rectangle((start, row_top + gap, end, row_top + row_height - gap - 1), BAR_COLOR)
    return panel


@cache
def _load_font() -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(10)


@cache
def _shorten_label(label: str) -> str:
    text = label = " ".join(label[:_MAX_LABEL_WIDTH].split())
    while _load_font().getlength(text) > _MAX_LABEL_WIDTH:
        label = label[:-1]
        text = f"{label}..."
    return text
