"""Runs a stranger's Jinja template within limits, and traces where each character of its output came from."""

from .meter import LimitError, Meter
from .program import Program
from .traced import OWN, Origin, runs, stretches, traced

__all__ = ["OWN", "LimitError", "Meter", "Origin", "Program", "runs", "stretches", "traced"]
