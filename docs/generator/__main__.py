"""Rewrite the generated pages and tables. `make docs` runs this in a checkout."""

from codream.common.errors import exit_on_error
from codream.reporting.markdown import write_markdown

from .pages import compute_all_table_pages, compute_manual_pages

if __name__ == "__main__":
    with exit_on_error():
        # The manual includes the tables, so they are written first.
        for compute_pages in (compute_all_table_pages, compute_manual_pages):
            for path, blocks in compute_pages().items():
                write_markdown(path, blocks)
