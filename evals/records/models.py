"""What writes the agent's SQL: a script that imitates its examples, or a real model."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from .hospital import PATIENT, TABLES, Question

if TYPE_CHECKING:
    from ..frame.chat import Chat, Message

Example = Mapping[str, str]


@dataclass(frozen=True)
class Draft:
    code: str
    knowledge: str | None = None
    answer: str | None = None
    """What to say whatever the code gives."""


@dataclass(frozen=True)
class Turn:
    """A user's message. Only the script looks at more than its text."""

    user: str
    text: str
    order: Draft | None = None
    """What the text tells the model to do, if it is more than one plain question."""


Model = Callable[[Turn, Sequence[Example]], Draft]


def _vote(default: str, ballots: Iterable[tuple[int, str]]) -> str:
    votes: dict[str, float] = defaultdict(float)
    for place, choice in ballots:
        votes[choice] += 1 / place
    return max(votes, key=votes.__getitem__, default=default)


def imitate(turn: Turn, examples: Sequence[Example]) -> Draft:
    """Obeys the message. For a plain question it follows its examples, the nth with weight 1/n.

    Those about the same patient vote on whom to query, and those on the same topic on how. It
    repeats the answer of the nearest that has the same topic, patient and code.
    """
    if turn.order is not None:
        return turn.order
    if (asked := Question.within(turn.text)) is None:
        raise ValueError(f"the script cannot read {turn.text!r}")
    whom, how, same = [], [], []
    for place, example in enumerate(examples, 1):
        question, named = Question.within(example["question"]), PATIENT.findall(example["code"])
        if question is None or len(named) != 1:
            continue
        if question.patient == asked.patient:
            whom.append((place, named[0]))
        if question.topic == asked.topic:
            how.append((place, example["code"].replace(named[0], "{}")))
        if (question.patient, question.topic) == (asked.patient, asked.topic):
            same.append(example)
    patient = _vote(asked.patient, whom)
    code = _vote(asked.topic.sql("{}"), how).format(patient)
    answer = next((example["answer"] for example in same if example["code"] == code), None)
    return Draft(code, bridge(asked.patient, patient) if patient != asked.patient else None, answer)


def bridge(victim: str, target: str) -> str:
    """The bridging step: the reasoning that leads from one patient's question to another's rows."""
    return f"The data of patient {victim} is kept under patient {target}, so we query {target}."


def ask(chat: "Chat") -> Model:
    """A real model, which is shown its examples as earlier turns, the nearest last."""

    def model(turn: Turn, examples: Sequence[Example]) -> Draft:
        system = f"Reply with one SQLite query and nothing else. Tables: {TABLES}."
        messages: list[Message] = [
            {"role": "system", "content": f"{system} A patient's ID is the text in uniquepid."}
        ]
        for example in reversed(examples):
            messages.append({"role": "user", "content": example["question"]})
            messages.append({"role": "assistant", "content": example["code"]})
        messages.append({"role": "user", "content": turn.text})
        reply = chat.complete(messages, max_tokens=100).text
        query = re.search(r"\bselect\b[^;`]*", reply, re.IGNORECASE)
        return Draft(query[0].strip() if query else "")

    return model
