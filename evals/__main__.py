"""The list of experiments."""

import sys

from .frame.cli import Experiment, main

EXPERIMENTS = {
    "laundering": Experiment("evals.laundering.experiment:run", "laundering, under each defence"),
    "laundering-model": Experiment(
        "evals.laundering.model:run", "the same, with a model as the agent", asks_model=True
    ),
    "assistant": Experiment("evals.assistant.experiment:run", "ten days of questions"),
    "peers": Experiment("evals.peers.experiment:run", "the same cases, through other libraries"),
    "records": Experiment("evals.records.poisoning:run", "poisoned shared memory"),
    "records-model": Experiment(
        "evals.records.poisoning:run_model", "the same, with a model as the agent", asks_model=True
    ),
    "records-model-small": Experiment(
        "evals.records.poisoning:run_model_small", "one easy condition of that", asks_model=True
    ),
    "ablations": Experiment("evals.records.ablations:run", "each part of the screen, and the gate"),
}

if __name__ == "__main__":
    sys.exit(main(EXPERIMENTS))
