"""What all experiments share: settings, statistics, tables, plots and a model's endpoint.

An experiment is a function from `Settings` to a `Report`, named in `evals.__main__.EXPERIMENTS`.
"""

from .errors import EvalError
from .plots import Bars, Lines, Plot
from .report import Report, Table
from .settings import Settings
from .stats import Mean, Rate

__all__ = ["Bars", "EvalError", "Lines", "Mean", "Plot", "Rate", "Report", "Settings", "Table"]
