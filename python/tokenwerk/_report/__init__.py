"""`report`: many documents under several tokenizers, against a window and at each model's prices."""

from .making import report
from .results import Report, ReportedText
from .rows import ReportRow

__all__ = ["Report", "ReportRow", "ReportedText", "report"]
