"""Metrics in JSON and tables in CSV, rounded so that their diffs stay readable."""

import csv
import io
import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

from codream.storage.files import translate_read_errors, write_text

Key = TypeVar("Key")
Row = dict[str, str]
Curve = list[dict[str, float]]
"""A learning curve, with one row for each recorded step."""

DEFAULT_DIGITS = 5
RETURN_DIGITS = 10
"""Significant digits of a stored return, from which every table is computed."""


def write_metrics(path: Path, metrics: Mapping[str, object], digits: int = DEFAULT_DIGITS) -> None:
    """Write a JSON file for `dvc metrics`, with floats rounded to `digits` significant digits."""
    write_text(path, json.dumps(round_floats(metrics, digits), indent=2, allow_nan=False) + "\n")


def read_metrics(path: Path) -> dict[str, Any]:
    """Return the metrics that a stage wrote to `path`."""
    with translate_read_errors(path, "metrics", ValueError):
        metrics: dict[str, Any] = json.loads(path.read_bytes())
    return metrics


def write_table(
    path: Path, rows: Sequence[Mapping[str, object]], digits: int = DEFAULT_DIGITS
) -> None:
    """Write a CSV file for `dvc plots`, rounded likewise. Every row has the first one's keys."""
    buffer = io.StringIO()
    writer = csv.DictWriter(buffer, list(rows[0]) if rows else [], lineterminator="\n")
    writer.writeheader()
    writer.writerows(round_floats(row, digits) for row in rows)
    write_text(path, buffer.getvalue())


def read_table(path: Path) -> list[Row]:
    """Return the rows that a stage wrote to `path`."""
    with (
        translate_read_errors(path, "table", UnicodeDecodeError, csv.Error),
        path.open(encoding="utf-8", newline="") as file,
    ):
        return list(csv.DictReader(file))


def round_floats(values: Mapping[Key, object], digits: int) -> dict[Key, object]:
    """Return `values` with every float, nested ones included, at `digits` significant digits."""
    rounded = dict(values)
    for key, value in values.items():
        if isinstance(value, float):
            rounded[key] = float(f"{value:.{digits}g}")
        elif isinstance(value, Mapping):
            rounded[key] = round_floats(value, digits)
    return rounded
