"""Write one page with all of this workspace's results."""

from codream.pipeline.paths import REPORT
from codream.pipeline.report import format_report
from codream.pipeline.selection_types import ReportSelection
from codream.reporting.html import write_html
from stages.common import run


def main(name: str, selection: ReportSelection) -> None:
    write_html(f"codream's {name}", format_report(selection, level=2), REPORT)


if __name__ == "__main__":
    run(main)
