"""The style that all figures share, and PNG files with the same bytes on every run."""

from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from codream.storage.files import atomic_write

PALETTE = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#56b4e9", "#000000")
"""The colorblind-safe palette of Okabe and Ito."""
_LINE_STYLES = ("-", "--", "-.")


def get_line_style(index: int) -> dict[str, Any]:
    """Return the `plot` arguments of line `index`. Each cycle of the palette has its own dashes."""
    cycle, color_index = divmod(index, len(PALETTE))
    return {"color": PALETTE[color_index], "linestyle": _LINE_STYLES[cycle % len(_LINE_STYLES)]}


def escape_mathtext(text: str) -> str:
    """Escape the dollar signs in `text`, between which matplotlib would parse mathtext."""
    return text.replace("$", r"\$")


def save_figure(figure: Figure, path: Path) -> None:
    """Write `figure` to `path` as a PNG, without matplotlib's version in its metadata."""
    with atomic_write(path) as temp_path:
        figure.savefig(temp_path, format="png", dpi=100, metadata={"Software": None})
