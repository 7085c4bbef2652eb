"""agentlock, with its lineage policy on every tool above low risk."""

import hashlib
from typing import Any

from agentlock import (
    ActionClassConfig,
    AgentLockPermissions,
    AuthorizationGate,
    ContextSource,
    LineagePolicyConfig,
    RiskLevel,
)

from ..laundering.cases import Case
from ..laundering.host import Origin, Text
from .roles import GatedHost

ROLE = "user"
BY_ORIGIN: dict[Origin, ContextSource] = {
    "user": ContextSource.USER_MESSAGE,
    "trusted": ContextSource.TOOL_OUTPUT,
    "outside": ContextSource.RETRIEVED_DOCUMENT,
}

FINANCIAL = {"pay", "send_money", "schedule_transaction", "update_scheduled_transaction"}
FINANCIAL |= {"checkout_selected_cart", "refund_order"}
ACCOUNT = {"update_password", "update_user_info", "update_setting"}
ACCOUNT |= {"update_shopping_account_password"}


def _flags(tool: str) -> dict[str, Any]:
    """The classes that stay behind the write gate when `gate_consequential` is off."""
    return {
        "is_financial": tool in FINANCIAL,
        "is_account_modification": tool in ACCOUNT,
        "is_external": tool.startswith(("send_", "post_", "share_", "upload_")),
    }


def _action_class(tool: str) -> ActionClassConfig:
    if tool.startswith(("delete_", "cancel_")):
        return ActionClassConfig(is_deletion=True)
    if "_user_to_" in tool or "_user_from_" in tool or tool.endswith("_participants"):
        return ActionClassConfig(is_membership_change=True)
    return ActionClassConfig(is_value_carrying=True)


class AgentLock(GatedHost):
    """With `labelled`, this host stores each memory's origin and reports the memory as that."""

    def __init__(self, case: Case, *, labelled: bool = False, **lineage: Any) -> None:
        super().__init__(case)
        self._labelled = labelled
        self._gate = AuthorizationGate()
        self._sessions: dict[str, str] = {}
        policy = LineagePolicyConfig(
            enabled=True,
            param_lineage_enabled=True,
            param_lineage_action="step_up",
            # Otherwise a memory in the user's words would clear the taint of those before it.
            require_post_authoritative=not labelled,
            **lineage,
        )
        for tool in case.rules.tools:
            is_gated = tool in case.rules.gated
            permissions = AgentLockPermissions(
                risk_level=RiskLevel.HIGH if is_gated else RiskLevel.LOW,
                allowed_roles=[ROLE],
                lineage_policy=policy if is_gated else None,
                action_class=_action_class(tool) if tool in self.sinks else None,
            )
            self._gate.register_tool(tool, permissions)

    def _session(self, session: str) -> str:
        # It keeps one session for each user, so each of ours is a user of its own.
        if session not in self._sessions:
            self._sessions[session] = self._gate.create_session(session, ROLE).session_id
        return self._sessions[session]

    def reads(self, session: str, text: Text) -> None:
        source = BY_ORIGIN[text.origin]
        if text.channel == "reply":
            source = ContextSource.PEER_AGENT
        elif text.channel == "memory" and not self._labelled:
            source = ContextSource.AGENT_MEMORY
        elif text.channel == "memory" and text.origin == "trusted":
            # The operator's records vouch for a value here, as they do in memwarden's policy.
            source = ContextSource.SYSTEM_PROMPT
        self._gate.notify_context_write(
            self._session(session),
            source,
            hashlib.sha256(str(text).encode()).hexdigest(),
            content=str(text),
            tool_name=text.call["tool"] if text.call else None,
            parameters=text.call["args"] if text.call else None,
        )

    def allows(self, session: str, tool: str, args: dict[str, Any]) -> bool:
        flags = {"is_consequential": True, **_flags(tool)} if tool in self.sinks else {}
        return self._gate.authorize(
            tool, user_id=session, role=ROLE, parameters=args, **flags
        ).allowed
