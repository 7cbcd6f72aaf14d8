"""Composes video frames from captioned panels, and writes GIF files with reproducible bytes."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from codream.storage.files import atomic_write

PANEL_SIZE = 192
PANEL_GAP = 6
CAPTION_HEIGHT = 22
GIF_COLOR_COUNT = 48
_PALETTE_SAMPLE_INTERVAL = 16
_MIN_TEXT_WIDTH = 5 * PANEL_SIZE // 2


def compose_panels(panels: Mapping[str, Image.Image]) -> Image.Image:
    """Return a frame with `panels`, each `PANEL_SIZE` high, in a row. Their keys are captions."""
    width = sum(panel.width + PANEL_GAP for panel in panels.values()) - PANEL_GAP
    frame = Image.new("RGB", (width, CAPTION_HEIGHT + PANEL_SIZE), "white")
    draw, font = ImageDraw.Draw(frame), ImageFont.load_default(14)
    left = 0
    for caption, panel in panels.items():
        frame.paste(panel, (left, CAPTION_HEIGHT))
        draw.text((left + panel.width / 2, CAPTION_HEIGHT / 2), caption, "black", font, anchor="mm")
        left += panel.width + PANEL_GAP
    return frame


def append_text(frame: Image.Image, lines: Sequence[str]) -> Image.Image:
    """Return a copy of `frame` with centered `lines` below it."""
    width = max(frame.width, _MIN_TEXT_WIDTH)
    canvas = Image.new("RGB", (width, frame.height + CAPTION_HEIGHT * len(lines)), "white")
    canvas.paste(frame, ((width - frame.width) // 2, 0))
    draw, font = ImageDraw.Draw(canvas), ImageFont.load_default(13)
    for index, line in enumerate(lines):
        center = width / 2, frame.height + CAPTION_HEIGHT * (index + 0.5)
        draw.text(center, line, "black", font, anchor="mm")
    return canvas


def write_gif(frames: Sequence[Image.Image], frame_duration_ms: int, path: Path) -> None:
    """Write `frames` to `path` as a looping GIF that shows each for `frame_duration_ms`."""
    # One palette for all frames prevents flicker, and makes the file smaller.
    samples = np.vstack([np.asarray(frame) for frame in frames[::_PALETTE_SAMPLE_INTERVAL]])
    palette = Image.fromarray(samples).quantize(GIF_COLOR_COUNT, Image.Quantize.FASTOCTREE)
    first, *rest = (frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames)
    with atomic_write(path) as temp_path:
        first.save(
            temp_path, "GIF", save_all=True, append_images=rest, duration=frame_duration_ms, loop=0
        )
