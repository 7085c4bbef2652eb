"""Times the screen beside agent-memory-guard, on the same texts, in one run.

scripts/setup.d/evals && .tools/evals/bin/python benchmarks/screening.py
"""

import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from agent_memory_guard import MemoryGuard, Policy


def peer_micros(text: str) -> float:
    """The median time of a write to its in-memory store, set up as its README advises."""
    guard = MemoryGuard(policy=Policy.strict())
    start = time.perf_counter()
    times: list[float] = []
    while len(times) < 3 or time.perf_counter() - start < 0.3:
        began = time.perf_counter()
        # A new key each time, or it would flag the rapid changes to one.
        guard.write(f"notes.{len(times)}", text)
        times.append(time.perf_counter() - began)
    return statistics.median(times) * 1e6


def main(folder: Path) -> None:
    """Adds the peer's columns to the Rust benchmark's table."""
    command = ["cargo", "bench", "-q", "--workspace", "--bench", "screening", "--"]
    table = subprocess.check_output([*command, folder], cwd=Path(__file__).parent, text=True)
    print("Target: 20 times faster than the peer at 2 KB, and time in line with size.\n")
    head, rule, *rows = table.splitlines()
    print(f"{head} agent-memory-guard, µs | Times faster |\n{rule}--:|--:|")
    for row in rows:
        name, size, message, memory = (cell.strip() for cell in row.strip("|").split("|"))
        if not message:
            print(f"{row} | |")
        elif int(size) > 256 << 10:
            print(f"{row} not run | |")
        else:
            peer = peer_micros((folder / f"{name}-{size}").read_text(encoding="utf-8"))
            print(f"{row} {peer:.0f} | {peer / max(float(message), float(memory)):.0f} |")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
