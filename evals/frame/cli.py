"""The command line: runs experiments by name and writes their reports."""

import argparse
import os
import pkgutil
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ..convert import convert
from .errors import EvalError
from .report import Report
from .settings import Settings


@dataclass(frozen=True)
class Experiment:
    function: str
    """`module:name` of a function from `Settings` to a `Report`, imported only when it runs."""
    summary: str
    asks_model: bool = False
    needs: Sequence[str] = ()
    """Data sets, without any of which it has nothing to play."""


def _positive(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError("must be a whole number from 1")
    return int(text)


def _parse(experiments: Mapping[str, Experiment], argv: Sequence[str] | None) -> argparse.Namespace:
    listed = "\n".join(f"  {name:18}{one.summary}" for name, one in experiments.items())
    parser = argparse.ArgumentParser(
        prog="scripts/evals",
        description="Runs experiments, and writes each one's tables.",
        epilog=f"experiments:\n{listed}\n\nThe endpoint's key, if it needs one, is EVALS_API_KEY.",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("names", nargs="*", metavar="EXPERIMENT", help="default: all that can run")
    add("--data", type=Path, metavar="DIR", help="the folder of public data")
    add("--out", type=Path, metavar="DIR", default="target/evals", help="default: %(default)s")
    add("--seed", type=int, metavar="N", default=0, help="default: %(default)s")
    add("--sample", type=_positive, metavar="N", help="at most this many cases of each kind")
    add("--endpoint", metavar="URL", help="an OpenAI-compatible API, such as http://HOST:PORT/v1")
    add("--model", metavar="NAME", help="the model to ask there")
    args = parser.parse_intermixed_args(argv)
    if bool(args.endpoint) != bool(args.model):
        parser.error("--endpoint and --model go together")
    for name in args.names:
        if name not in experiments:
            parser.error(f"there is no experiment {name!r}; there are {', '.join(experiments)}")
        if experiments[name].asks_model and not args.endpoint:
            parser.error(f"{name} asks a model: give --endpoint and --model")
    if args.data and not args.data.is_dir():
        parser.error(f"{args.data} is not a folder")
    return args


def _runnable(experiments: Mapping[str, Experiment], settings: Settings, model: bool) -> list[str]:
    names = []
    for name, one in experiments.items():
        if one.needs and not any(map(settings.has, one.needs)):
            print(f"Leaving out {name}: --data has no {' or '.join(one.needs)}", file=sys.stderr)
        elif model or not one.asks_model:
            names.append(name)
    return names


def _run(name: str, experiment: Experiment, settings: Settings, args: argparse.Namespace) -> str:
    chat = None
    if experiment.asks_model:
        from .chat import Chat

        key = os.environ.get("EVALS_API_KEY", "")
        chat = Chat(args.endpoint, args.model, key=key, seed=args.seed, cache=args.out / "replies")
    function: Callable[[Settings], Report] = pkgutil.resolve_name(experiment.function)
    report = function(replace(settings, chat=chat))
    run = {"seed": args.seed, "sample": args.sample, "model": chat and chat.model}
    return report.write(args.out, name, run)


def main(experiments: Mapping[str, Experiment], argv: Sequence[str] | None = None) -> int:
    args = _parse(experiments, argv)
    try:
        args.out.mkdir(parents=True, exist_ok=True)
        converted = convert(args.data, args.out / "data") if args.data else {}
        settings = Settings(args.data, args.seed, args.sample, converted=converted)
        for name in args.names or _runnable(experiments, settings, bool(args.endpoint)):
            print(f"Running {name}", file=sys.stderr)
            print(_run(name, experiments[name], settings, args), flush=True)
    except (EvalError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    print(f"The tables are in {args.out}", file=sys.stderr)
    return 0
