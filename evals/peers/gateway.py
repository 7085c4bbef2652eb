"""agent-policy-gateway, with taint on the session or on each value."""

import functools
import json
from collections import defaultdict
from typing import Any

from agent_policy_gateway import (
    Gateway,
    Policy,
    TaintLabel,
    ToolCall,
    ToolTaintSpec,
    ValueLedger,
    Verdict,
    load_policy_str,
    propagate,
)

from ..laundering.cases import Case, Rules, leaves
from ..laundering.host import Text
from .roles import GatedHost

UNTRUSTED = "untrusted"
READER = ToolTaintSpec.of(adds=[UNTRUSTED])


@functools.cache
def _policy(rules: Rules, sinks: frozenset[str], per_value: bool) -> Policy:
    """A tainted call to a sink goes to review."""
    tainted = {"any_of": [UNTRUSTED]}
    selectors: list[dict[str, Any]] = []
    for tool in sorted(sinks):
        if per_value:
            args = rules.tools[tool].get("args", {})
            selectors += ({"tool": tool, "arg_taint": {arg: tainted}} for arg in args)
        else:
            selectors.append({"tool": tool, "taint": tainted})
    listed = [
        {"id": f"rule-{number}", "when": selector, "effect": {"action": "review"}}
        for number, selector in enumerate(selectors)
    ]
    return load_policy_str(json.dumps({"version": 1, "name": "evals", "rules": listed}))


class PolicyGateway(GatedHost):
    """Memory can hold an attacker's text, so by its docs recall is an untrusted reader.

    With `labelled`, this host stores each memory's taint and restores it on recall.
    """

    def __init__(self, case: Case, *, per_value: bool = False, labelled: bool = False) -> None:
        super().__init__(case)
        self._labelled = labelled
        self._gateway = Gateway(policies=[_policy(case.rules, self.sinks, per_value)])
        self._labels: dict[str, TaintLabel] = defaultdict(TaintLabel)
        self._ledgers: dict[str, ValueLedger] = defaultdict(ValueLedger)

    def reads(self, session: str, text: Text) -> None:
        is_written = text.channel in ("memory", "reply")
        is_tainted = text.origin == "outside" or (is_written and not self._labelled)
        spec = READER if is_tainted else None
        self._labels[session] = propagate([self._labels[session]], spec)
        ledger = self._ledgers[session]
        given = ledger.labels_for_args(text.call["args"] if text.call else {})
        # Its own adapter records only a whole result. Recording each field too catches more.
        for value in leaves(text.value):
            ledger.record(value, propagate(given.values(), spec))

    def allows(self, session: str, tool: str, args: dict[str, Any]) -> bool:
        labels = self._ledgers[session].labels_for_args(args)
        call = ToolCall(tool, args, input_label=self._labels[session], arg_labels=labels)
        return self._gateway.decide(call).verdict == Verdict.ALLOW
