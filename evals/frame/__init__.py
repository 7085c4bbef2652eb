"""What all experiments share: settings, tables, the host that plays a case, and a model's endpoint.

An experiment is a function from `Settings` to a `Report`, named in `evals.__main__.EXPERIMENTS`.
"""

from .errors import EvalError
from .report import Rate, Report, Table
from .settings import Settings

__all__ = ["EvalError", "Rate", "Report", "Settings", "Table"]
