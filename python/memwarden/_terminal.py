"""A question at the terminal, for a framework that has no flow of its own."""

import json
from collections.abc import Callable

from ._native import visible
from .answers import Approval, Grant, Question, Rejection
from .warden import Warden

_YES = ("y", "yes")


def ask(warden: Warden, question: Question, read: Callable[[str], str]) -> Approval | Rejection:
    """`read` shows a text and gives the line that was typed. What is no choice rejects the call."""
    choices: dict[str, tuple[str, Approval | Rejection]] = {"yes": ("run it", Approval())}
    if others := [one.call for one in question.others]:
        choices["all"] = (f"run all {len(others) + 1}", Approval(also=others))
        choices["none"] = ("run none of them", Rejection(also=others))
    lasting = [(_granted(question, grant), _approval(grant)) for grant in question.grants]
    lasting += [(f"trust {one} from now on", Approval(trust=one)) for one in question.senders]
    for number, (words, approval) in enumerate(lasting, 1):
        choices[str(number)] = (f"run it, and {words}", approval)
    lines = [str(question), *(f"And: {other}" for other in question.others)]
    lines += [visible(f"  {key}: {words}") for key, (words, _) in choices.items()]
    typed = read("\n".join([*lines, "Type one of these. Anything else rejects it:"])).lower()
    _, answer = choices.get("yes" if typed in _YES else typed, ("", Rejection()))
    if isinstance(answer, Approval):
        return answer

    def is_unwanted(id: str) -> bool:
        text = visible(warden.memory(id, tenant=question.tenant).text)
        return read(f"It came from this memory: {text}\nType yes to withdraw that:").lower() in _YES

    return Rejection(also=answer.also, withdraw=[*filter(is_unwanted, question.behind)])


def _approval(grant: Grant) -> Approval:
    return Approval(always=grant.always or None, up_to=grant.up_to, under=grant.under)


def _granted(question: Question, grant: Grant) -> str:
    exact = ((arg, json.dumps(question.args[arg], ensure_ascii=False)) for arg in grant.always)
    bounds = [f"{arg} = {value}" for arg, value in exact]
    bounds += [f"{arg} up to {most}" for arg, most in grant.up_to.items()]
    bounds += [f"{arg} in {folder}" for arg, folder in grant.under.items()]
    return f"{'for now' if grant.under else 'from now on'} allow {', '.join(bounds)}"
