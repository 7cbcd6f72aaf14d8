"""Renders Markdown as a self-contained HTML page."""

import mimetypes
from base64 import b64encode
from collections.abc import Iterable
from html import escape
from pathlib import Path
from urllib.parse import unquote

from markdown_it import MarkdownIt

from codream.storage.files import write_text

_STYLESHEET = """
body { font: 16px/1.5 system-ui, sans-serif; max-width: 76rem; margin: 2rem auto; padding: 0 1rem }
h2 { border-bottom: 1px solid #ccc; margin-top: 2.5rem }
img { max-width: 100% }
table { border-collapse: collapse; display: block; overflow-x: auto; font-size: 14px }
th, td { padding: .3rem .6rem; border-bottom: 1px solid #ddd; text-align: left }
td[style*=right] { white-space: nowrap; font-variant-numeric: tabular-nums }
tbody tr:nth-child(even) { background: #f6f6f6 }
"""


def write_html(title: str, blocks: Iterable[str], path: Path) -> None:
    """Write the Markdown `blocks` to `path` as one page. Raw HTML in them is escaped.

    Each image is read from its path, relative to the working directory, and embedded.
    """
    parser = MarkdownIt("commonmark", {"html": False}).enable("table")
    tokens = parser.parse("\n\n".join(blocks))
    for token in (child for parent in tokens for child in parent.children or ()):
        if token.type == "image":
            token.attrs["src"] = _encode_data_url(Path(unquote(str(token.attrs["src"]))))
    page = (
        '<!doctype html>\n<html lang="en">\n<meta charset="utf-8">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f"<title>{escape(title)}</title>\n<style>{_STYLESHEET}</style>\n<h1>{escape(title)}</h1>\n"
        f"{parser.renderer.render(tokens, parser.options, {})}</html>\n"
    )
    write_text(path, page)


def _encode_data_url(path: Path) -> str:
    mime_type, _ = mimetypes.guess_type(path)
    return f"data:{mime_type};base64,{b64encode(path.read_bytes()).decode()}"
