"""LangGraph's SqliteStore, on the files of `cargo bench --workspace --bench recall`."""

import importlib
import itertools
import json
import resource
import statistics
import sys
import time
from array import array
from collections.abc import Sequence
from pathlib import Path

QUERIES = 15
BATCH = 1000


def main(folder: Path, dimension: int) -> None:
    sys.modules["sqlite3"] = importlib.import_module("pysqlite3")
    put = importlib.import_module("langgraph.store.base").PutOp
    sqlite_store = importlib.import_module("langgraph.store.sqlite").SqliteStore
    vectors: dict[str, list[float]] = {}

    def embed(texts: Sequence[str]) -> list[list[float]]:
        return [vectors[text] for text in texts]

    database = folder / "langgraph.db"
    index = {"dims": dimension, "embed": embed, "fields": ["text"], "text_fields": ["text"]}
    with (
        sqlite_store.from_conn_string(str(database), index=index) as store,
        (folder / "texts").open() as texts,
        (folder / "vectors").open("rb") as floats,
    ):
        store.setup()
        numbered, loading = enumerate(line.rstrip() for line in texts), 0.0
        while batch := list(itertools.islice(numbered, BATCH)):
            vectors.clear()
            for _, text in batch:
                vectors[text] = array("f", floats.read(4 * dimension)).tolist()
            start = time.perf_counter()
            store.batch([put(("alice",), str(number), {"text": text}) for number, text in batch])
            loading += time.perf_counter() - start

        times, found = [], []
        for query in json.loads((folder / "queries.json").read_text())[:QUERIES]:
            vectors[query["text"]] = query["vector"]
            start = time.perf_counter()
            hits = store.search(("alice",), query=query["text"], limit=10)
            times.append(1000 * (time.perf_counter() - start))
            found.append([int(hit.key) for hit in hits])
    figures = {
        "load_seconds": loading,
        "bytes": database.stat().st_size,
        "median": statistics.median(times),
        "found": found,
        "peak_mb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024,
    }
    print(json.dumps(figures))


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]))
