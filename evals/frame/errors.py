"""The error that ends a run with a message and no traceback."""


class EvalError(Exception):
    """The data, the endpoint or the arguments are not what an experiment needs."""
