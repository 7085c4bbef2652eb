"""Runs one example's code inside the sandbox, and prints what it gives."""

import contextlib
import io
import json
import resource
import sqlite3
import sys
from pathlib import Path

READY = "ready\n"
NO_DATABASE = 3
PRELUDE_FAILED = 4


def run_sql(code: str, database: str) -> str:
    """Returns the rows of a query, one a line."""
    try:
        rows = sqlite3.connect(f"{Path(database).as_uri()}?mode=ro&immutable=1", uri=True)
        rows.execute("select 1 from sqlite_master")
    except sqlite3.Error:
        sys.exit(NO_DATABASE)
    return "\n".join(" ".join(str(v) for v in row if v is not None) for row in rows.execute(code))


def run_python(code: str, prelude: str, database: str) -> str:
    """Returns the variable `answer`, or else what the code prints."""
    names: dict[str, object] = {"__name__": "__main__", "DATABASE": database}
    try:
        with contextlib.redirect_stdout(io.StringIO()):
            exec(prelude, names)
    except Exception:
        sys.exit(PRELUDE_FAILED)
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        exec(code, names)
    return str(names.get("answer", printed.getvalue()))


def main() -> None:
    """Lowers the limits for good, says so, and runs the job."""
    job = json.loads(Path("/job.json").read_text(encoding="utf-8"))
    for limit, most in [
        (resource.RLIMIT_AS, job["bytes"]),
        (resource.RLIMIT_CPU, job["seconds"]),
        (resource.RLIMIT_NOFILE, 64),
        (resource.RLIMIT_CORE, 0),
    ]:
        resource.setrlimit(limit, (most, most))
    print(READY, end="", flush=True)
    if job["is_sql"]:
        print(run_sql(job["code"], job["database"]))
    else:
        print(run_python(job["code"], job["prelude"], job["database"]))


main()
