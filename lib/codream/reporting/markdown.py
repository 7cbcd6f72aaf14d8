"""Formats tables and text as Markdown."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from codream.storage.files import write_text


def escape_markdown(text: str) -> str:
    """Return `text` on one line and with its markup escaped, so that it is safe in a table cell."""
    return re.sub(r"([\\`*_\[\]<>|&~$])", r"\\\1", " ".join(text.split()))


def format_table(
    header: Sequence[str], rows: Iterable[Sequence[str]], text_column_count: int = 1
) -> str:
    """Return a table in which all but the first `text_column_count` columns are right-aligned."""
    alignments = ["---" if index < text_column_count else "--:" for index in range(len(header))]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in (header, alignments, *rows))


def write_markdown(path: Path, blocks: Iterable[str]) -> None:
    """Write `blocks`, such as headings, paragraphs and tables, with blank lines between them."""
    write_text(path, "\n\n".join(blocks) + "\n")
