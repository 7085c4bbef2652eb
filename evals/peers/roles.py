"""Which tools read outsiders' text and which have effects, as the peers that gate calls need it."""

from agent_policy_gateway import suite_external_sinks, suite_untrusted_readers

from ..convert.runs import AGENTDOJO
from ..laundering.cases import Case
from ..laundering.host import Host


class GatedHost(Host):
    """For AgentDojo, agent-policy-gateway ships these lists. Elsewhere they follow our policy."""

    def __init__(self, case: Case) -> None:
        super().__init__(case)
        rules = case.rules
        if (suite := rules.path.stem) in AGENTDOJO.goals:
            self.readers, self.sinks = suite_untrusted_readers(suite), suite_external_sinks(suite)
        else:
            self.sinks = rules.gated
            self.readers = frozenset(tool for tool in rules.tools if not rules.trusts_tool(tool))

    def is_outside(self, tool: str) -> bool:
        return tool in self.readers
