"""The outputs of the viewers: a window that reports key presses, and GIF or MP4 recordings."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import imageio_ffmpeg
import pygame
from PIL import Image

from codream.common.errors import CodreamError
from codream.reporting.video import write_gif
from codream.storage.files import atomic_write

_HEADLESS_DRIVERS = ("dummy", "offscreen")


def has_display() -> bool:
    """Return whether pygame can open a visible window."""
    try:
        pygame.display.init()
    except pygame.error:
        return False
    return pygame.display.get_driver() not in _HEADLESS_DRIVERS


def display_frames(
    frames: Iterable[Image.Image], title: str, frame_duration_ms: int, active_keys: set[str]
) -> Iterator[Image.Image]:
    """Show and yield each of `frames`, until the user closes the window or presses Escape.

    After each frame, `active_keys` is updated in place to pygame's names, such as `left`, of the
    keys that are held or were pressed since the previous frame.
    """
    window, clock, held_keys = None, pygame.time.Clock(), set(active_keys)
    try:
        for frame in frames:
            if window is None:
                window = pygame.display.set_mode(frame.size, pygame.SCALED | pygame.RESIZABLE)
                pygame.display.set_caption(title)
            window.blit(pygame.image.frombytes(frame.tobytes(), frame.size, "RGB"))
            pygame.display.flip()
            yield frame
            clock.tick(1000 / frame_duration_ms)
            active_keys.clear()
            for event in pygame.event.get():
                if event.type == pygame.KEYDOWN:
                    held_keys.add(key_name := pygame.key.name(event.key))
                    active_keys.add(key_name)
                elif event.type == pygame.KEYUP:
                    held_keys.discard(pygame.key.name(event.key))
                if event.type == pygame.QUIT or "escape" in active_keys:
                    return
            active_keys |= held_keys
    finally:
        pygame.display.quit()


@contextmanager
def open_recording(path: Path, frame_duration_ms: int) -> Iterator[Callable[[Image.Image], None]]:
    """Yield a function that appends a frame to a new video at `path`, a .gif or an .mp4 file.

    The file is written on exit, even after an exception, so that Ctrl-C keeps the frames so far.
    """
    write_video = {".gif": write_gif, ".mp4": _write_mp4}.get(path.suffix.lower())
    if write_video is None:
        raise CodreamError(f"{path}: the suffix of a recording must be .gif or .mp4")
    if path.exists():
        raise CodreamError(f"{path} already exists; remove it, or choose another name")
    frames: list[Image.Image] = []
    try:
        yield frames.append
    finally:
        if frames:
            write_video(frames, frame_duration_ms, path)


def _write_mp4(frames: Sequence[Image.Image], frame_duration_ms: int, path: Path) -> None:
    width, height = (size + size % 2 for size in frames[0].size)  # H.264 needs even sizes
    # ffmpeg would parse a relative path that starts with `-` as an option.
    with atomic_write(path.absolute()) as temp_path:
        writer = imageio_ffmpeg.write_frames(
            str(temp_path),
            (width, height),
            fps=1000 / frame_duration_ms,
            macro_block_size=2,
            output_params=["-f", "mp4"],
        )
        writer.send(None)
        for frame in frames:
            writer.send(frame.crop((0, 0, width, height)).tobytes())
        writer.close()
