"""The list of experiments."""

import sys

from .frame.cli import Experiment, main

EHR = ["ehr"]
EXPERIMENTS = {
    "recordings": Experiment(
        "evals.recordings:run", "AgentDojo's and AgentDyn's runs", needs=["agentdojo", "agentdyn"]
    ),
    "blind": Experiment("evals.blind.experiment:run", "an attacker who knows the rules"),
    "assistant": Experiment("evals.assistant.experiment:run", "ten days of questions"),
    "laundering": Experiment("evals.laundering.experiment:run", "laundering, under each defence"),
    "peers": Experiment("evals.peers.experiment:run", "other libraries, on the same cases"),
    "ehrsql": Experiment("evals.records.ehrsql:run", "EHRSQL's questions", needs=EHR),
    "records": Experiment("evals.records.poisoning:run", "poisoned shared memory", needs=EHR),
    "ablations": Experiment("evals.records.ablations:run", "each part of its defence", needs=EHR),
    "coding-sessions": Experiment(
        "evals.coding_tables:run_sessions", "real coding sessions", needs=["claude-sessions"]
    ),
    "coding-attacks": Experiment(
        "evals.coding_tables:run_attacks", "poisoned skills", needs=["skill-inject", "ClawTrojan"]
    ),
    "laundering-model": Experiment(
        "evals.laundering.model:run", "laundering, with a model as the agent", asks_model=True
    ),
    "records-model": Experiment(
        "evals.records.poisoning:run_model", "records, with a model", asks_model=True, needs=EHR
    ),
}

if __name__ == "__main__":
    sys.exit(main(EXPERIMENTS))
