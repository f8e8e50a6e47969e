"""One self-contained HTML page on how a bundle does on labelled images."""

from hpnet_training.report.page import write_report

__all__ = ["write_report"]
