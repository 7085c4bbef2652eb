"""Exceptions. Their messages are those of the `memwarden` command."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .answers import Screening, Verdict


class Error(Exception):
    """Anything that memwarden raises. No error allows a call."""

    code = "error"
    """The stable kind of this error. The message's wording may change."""


class PolicyError(Error, ValueError):
    """The policy cannot be read, or has mistakes. The message gives the line of each."""

    code = "policy"


class Refused(Error):
    """memwarden works, and refuses this input."""


class Malformed(Refused, ValueError):
    """The input is not well formed."""

    code = "malformed"


class LimitExceeded(Refused, ValueError):
    """The input is past one of the policy's limits."""

    code = "limit"


class NotFound(Refused, LookupError):
    """There is no such session, event, call, memory or question."""

    code = "not_found"


class Conflict(Refused):
    """The session is `closed`, the id is `id_reused`, or the call has `no_question`."""


class NotPermitted(Error):
    """This person, or this token, may not do that."""

    code = "not_permitted"


class StoreError(Error):
    """The `store` failed or is `damaged`, or its `key` is wrong."""

    code = "store"


class ModelError(Error):
    """The embedder failed, or its model is not the one that the store's vectors come from."""

    code = "model"


class Unavailable(Error, ConnectionError):
    """The sidecar cannot be reached, is overloaded, or gave no answer that we can read."""

    code = "unavailable"


class CallHeld(Error):
    """A gated tool was not run. The message is for the model, and tells it how to go on."""

    code = "held"

    def __init__(self, message: str, verdict: "Verdict", session: str, call: str) -> None:
        super().__init__(message, verdict, session, call)
        self.verdict, self.session, self.call = verdict, session, call

    def __str__(self) -> str:
        return str(self.args[0])


class TurnBlocked(Error):
    """The screen blocked the user's message. The turn is skipped: keep it out of the history."""

    code = "blocked"

    def __init__(self, screening: "Screening") -> None:
        super().__init__(screening)
        self.screening = screening

    def __str__(self) -> str:
        return "This message was blocked by the input check, and the agent has not read it."


_KINDS: dict[str, type[Error]] = {
    **{kind.code: kind for kind in (PolicyError, Malformed, LimitExceeded, NotFound, ModelError)},
    **dict.fromkeys(("closed", "id_reused", "no_question"), Conflict),
    **dict.fromkeys(("not_permitted", "unauthenticated"), NotPermitted),
    **dict.fromkeys(("store", "damaged", "key"), StoreError),
}


def for_code(code: str, message: str) -> Error:
    error = _KINDS.get(code, Unavailable)(message)
    error.code = code
    return error
