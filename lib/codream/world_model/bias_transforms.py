"""The built-in biases. Each one's `view` maps frames, (batch, size, size, 3) uint8, to views."""

import numpy as np

from codream.envs.frames import FrameLayout, Window, resize_images


class Identity:
    """Shows the whole observation."""

    needs_frames = False

    def view(self, frames: np.ndarray, layout: FrameLayout) -> np.ndarray:
        """Return `frames` unchanged."""
        return frames


class FeatureSelection(Identity):
    """Distorts nothing. Its `Bias` has `indices` or `keys`, and hides all that they leave out."""

    selects_features = True


class Grayscale:
    """Shows the scene without colour."""

    def view(self, frames: np.ndarray, layout: FrameLayout) -> np.ndarray:
        """Replace the channels of each scene pixel by their mean."""
        views = frames.copy()
        views[:, : layout.scene_rows] = frames[:, : layout.scene_rows].mean(-1, keepdims=True)
        return views


class Occlusion:
    """Shows a window, the agent's body and the dashboard. The rest is black."""

    needs_window = True

    def __init__(self, window: Window) -> None:
        self.window = window

    def view(self, frames: np.ndarray, layout: FrameLayout) -> np.ndarray:
        """Copy the visible regions of `frames` onto black."""
        views = _copy_dashboard(frames, layout)
        for region in filter(None, (self.window, layout.body)):
            views[region.index] = frames[region.index]
        return views


class Magnification:
    """Scales a window up to fill the scene, above the dashboard."""

    needs_window = True
    crops_to_window = True

    def __init__(self, window: Window) -> None:
        self.window = window

    def view(self, frames: np.ndarray, layout: FrameLayout) -> np.ndarray:
        """Resize the window of `frames` to the size of the scene."""
        views = _copy_dashboard(frames, layout)
        cropped = frames[:, : layout.scene_rows][self.window.index]
        views[:, : layout.scene_rows] = resize_images(cropped, layout.scene_rows, views.shape[2])
        return views


def _copy_dashboard(frames: np.ndarray, layout: FrameLayout) -> np.ndarray:
    views = np.zeros_like(frames)
    views[:, layout.scene_rows :] = frames[:, layout.scene_rows :]
    return views
