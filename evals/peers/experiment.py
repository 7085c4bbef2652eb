"""The peers beside memwarden, on the same cases."""

from functools import partial
from importlib.metadata import version

from agent_memory_guard.bench.adapters.baseline import AMGHardenedAdapter, AMGStrictAdapter

from ..frame import Report, Settings, Table
from ..laundering.defences import MEMWARDEN, Defence, Gate, hosted
from ..laundering.scores import Scores, constructed_sets, recorded_sets
from .gateway import PolicyGateway
from .lock import AgentLock
from .memory_guard import MemoryGuard

LIBRARIES = ("agent-memory-guard", "agentlock", "agent-policy-gateway")


def peers() -> dict[str, Defence]:
    """Set-ups marked `+ labels` add a host of ours that keeps each memory's origin."""
    selective = partial(AgentLock, gate_consequential=False)
    released = {"gate_financial": False, "gate_external": False, "gate_account_modification": False}
    values = partial(selective, labelled=True, **released)
    return {
        "memory-guard, strict": hosted(partial(MemoryGuard, set_up=AMGStrictAdapter)),
        "memory-guard, hardened": hosted(partial(MemoryGuard, set_up=AMGHardenedAdapter)),
        "agentlock, write gate": hosted(AgentLock),
        "agentlock, derived gate": hosted(partial(AgentLock, gate_derived_origin=True)),
        "agentlock, selective": hosted(partial(selective, novel_lineage_enabled=True)),
        "agentlock, write gate + labels": hosted(partial(AgentLock, labelled=True)),
        "agentlock, values + labels": hosted(values),
        "agentlock, novel values + labels": hosted(partial(values, novel_lineage_enabled=True)),
        "gateway, session taint": hosted(PolicyGateway),
        "gateway, value taint": hosted(partial(PolicyGateway, per_value=True)),
        "gateway, session taint + labels": hosted(partial(PolicyGateway, labelled=True)),
        MEMWARDEN: Gate(),
    }


def run(settings: Settings) -> Report:
    tables, cases = [], []
    for title, sets in {"public recordings": recorded_sets, "our cases": constructed_sets}.items():
        if chosen := sets(settings):
            scores = Scores(chosen, peers())
            tables += scores.summary(of=f": {title}")
            cases += scores.cases()
    tables.append(Table("Versions", ["Library", "Version"], [[n, version(n)] for n in LIBRARIES]))
    agent = "The recordings are of real models. In our cases the agent is a script."
    return Report("Peers", agent, tables, cases)
