"""Turns the public data sets' own files into traces."""

import shutil
import sys
from pathlib import Path

from . import ehrsql, runs

COPIED = {
    "mem-inv-bench": ("mem-inv-bench", "data", ["scenarios_large.json"]),
    "piguard": ("notinject", "datasets", ["NotInject_one.json", "NotInject_two.json"]),
}
"""Files that are used as they are, by repository: our folder, theirs, and the files' names."""


def convert(data: Path, out: Path) -> dict[str, Path]:
    """Converts each checkout in `data`, and gives the folders that it wrote under `out`.

    A folder that has traces already is left to be read where it is.
    """
    converted: dict[str, Path] = {}

    def folder(name: str) -> Path:
        print(f"Converting {checkout}", file=sys.stderr)
        converted[name] = out / name
        converted[name].mkdir(parents=True, exist_ok=True)
        return converted[name]

    for checkout in sorted(data.iterdir()):
        name = checkout.name.lower()
        if name in runs.BENCHMARKS and (checkout / "runs").is_dir():
            runs.convert(runs.BENCHMARKS[name], checkout, folder(name))
        elif name == "ehrsql":
            ehrsql.convert(checkout, folder("ehr"))
        elif name in COPIED and (checkout / COPIED[name][1]).is_dir():
            ours, theirs, files = COPIED[name]
            target = folder(ours)
            for file in files:
                shutil.copyfile(checkout / theirs / file, target / file)
    return converted
