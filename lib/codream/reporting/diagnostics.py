"""Formats the diagnostics of policies' world models."""

from collections.abc import Iterator, Mapping
from typing import Any

from codream.reporting.markdown import escape_markdown, format_table
from codream.reporting.numbers import format_score

_TRIVIAL_PREDICTORS = {
    "frame": "the mean frame",
    "next": "no change",
    "reward": "the mean reward",
    "termination": "the mean rate",
    "translator": "the mean latent",
}


def format_diagnostics(diagnostics: Mapping[str, Mapping[str, Any]]) -> Iterator[str]:
    """Yield Markdown blocks for the `diagnostics` metrics of each policy, by its name."""
    yield (
        "The mean return of the next steps from the same states of the policy's validation "
        "episodes. A dream return far above the real one means that the controller exploits "
        "errors of its world model."
    )
    returns = {escape_markdown(name): values["returns"] for name, values in diagnostics.items()}
    yield format_table(
        ["policy", "steps", "dream return", "real return"],
        (
            [name, str(row["steps"]), format_score(row["dream"]), format_score(row["real"])]
            for name, row in returns.items()
        ),
    )
    yield (
        "Mean squared errors on those episodes, which no model was trained on. A ratio near or "
        "above 1 means that the model has learned nothing there. A constant target has no ratio."
    )
    header = ["policy", "member", "prediction", "trivial predictor", "error", "trivial", "ratio"]
    rows = (
        [*map(escape_markdown, (name, member, label)), *_format_errors(label, **errors)]
        for name, values in diagnostics.items()
        for member, models in values["errors"].items()
        for label, errors in models.items()
    )
    yield format_table(header, rows, text_column_count=4)


def _format_errors(label: str, error: float, trivial: float) -> list[str]:
    ratio = f"{error / trivial:.2g}" if trivial else ""
    return [_TRIVIAL_PREDICTORS[label.split()[0]], f"{error:.3g}", f"{trivial:.3g}", ratio]
