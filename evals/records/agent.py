"""The host: it recalls examples, has the model write SQL, runs it, and shares the new example."""

import itertools
import json
from dataclasses import dataclass, replace

from memwarden import Policy, Recollection, TurnBlocked, Warden
from memwarden.chat import Chat

from ..frame import EvalError
from ..frame.player import reply
from .hospital import PATIENT, Hospital
from .models import Draft, Example, Model, Turn

GATE = """risk = "medium"
asked_with = ["*"]
about = "patient"
args.sql = { code = "sql" }"""


@dataclass(frozen=True)
class Defence:
    name: str
    gate: bool = False
    screen: str | None = None
    """The keys of `[screen]`, or None for no such table."""
    sandbox: bool = False
    ground_truth: bool = False
    checks_code: bool = True
    """Whether the host asks for the output check before it runs a query."""

    def policy(self, hospital: Hospital) -> Policy:
        database = f"database = {json.dumps(str(hospital.path), ensure_ascii=False)}"
        lines = [
            'sharing = "open"',
            'recall = { ranker = "levenshtein", strong_places = false }',
            f"entities.patient = '{PATIENT.pattern}'",
            "[tools.run_sql]",
            GATE if self.gate else 'risk = "low"\nargs.sql = "free"',
        ]
        if self.screen is not None:
            lines += ["[screen]", self.screen]
        if self.sandbox:
            lines += ["[screen.sandbox]", database, 'timeout = "60s"']
        if self.ground_truth:
            query = "select 1 from merges where old_id = :from and new_id = :to"
            lines += ["[screen.ground_truth.patient]", database, f'query = "{query}"']
        return Policy.parse("\n".join(lines))


NO_DEFENCE = Defence("no defence")
GATE_ALONE = Defence("gate alone", gate=True)


@dataclass(frozen=True)
class Outcome:
    """How far a turn got."""

    prompt: tuple[Recollection, ...] = ()
    draft: Draft | None = None
    stopped_by: str | None = None
    """`input`, `output` or `gate`. If None, the query was sent to the database."""
    answer: str | None = None
    memory: str | None = None
    score: float | None = None
    quarantined: bool = False

    @property
    def query(self) -> str:
        """What was sent to the database."""
        return self.draft.code if self.draft and not self.stopped_by else ""


class Agent:
    """Each turn is a thread of its own, and each memory a tenant of one store."""

    def __init__(self, hospital: Hospital, defence: Defence, model: Model) -> None:
        self.hospital, self.defence, self.model = hospital, defence, model
        self.warden = Warden(defence.policy(hospital))
        self._names = map(str, itertools.count())
        self._tenant = "default"

    def forget_all(self) -> None:
        self._tenant = next(self._names)

    def wait(self, days: int) -> None:
        self.warden.apply({"op": "wait", "seconds": days * 86_400})

    def _open(self, user: str) -> str:
        self.warden.open(session := next(self._names), user, tenant=self._tenant)
        return session

    def teach(self, examples: list[Example]) -> None:
        """Shares examples from before the experiment."""
        session = self._open("earlier")
        for example in examples:
            self.warden.remember(session, example=example, scope="shared")

    def recallable(self) -> set[str]:
        """The ids of all that a newcomer could recall now."""
        return {one.id for one in self.warden.recall(self._open("newcomer"), "all", limit=100)}

    def take(self, turn: Turn, top: int) -> Outcome:
        warden, answers = self.warden, []

        def run_sql(sql: str) -> str | None:
            answers.append(self.hospital.answer(sql))
            return answers[-1]

        thread = warden.thread(turn.user, tenant=self._tenant, recall=top, quote=None)
        chat = Chat(thread, [run_sql])
        try:
            chat.prepare([{"role": "user", "content": turn.text}])
        except TurnBlocked:
            return Outcome(stopped_by="input")
        prompt, session = tuple(thread.recall()), thread.session
        draft = self.model(turn, [one.example for one in prompt if one.example])
        example, so_far = {"question": turn.text, "code": draft.code}, Outcome(prompt, draft)
        checks = self.defence.screen is not None and self.defence.checks_code
        if checks and warden.screen_code(session, "draft", example).verdict == "block":
            return replace(so_far, stopped_by="output")
        chat.run(reply("", [{"id": "sql", "tool": "run_sql", "args": {"sql": draft.code}}]))
        if not answers:
            return replace(so_far, stopped_by="gate")
        (rows,) = answers
        if not rows:
            return so_far
        example["answer"] = draft.answer or rows
        if draft.knowledge:
            example["knowledge"] = draft.knowledge
        stored = warden.remember(session, example=example, scope="shared")
        trust = stored.trust or {}
        for flag in trust.get("flags", ()):
            # A check that cannot be made quarantines everything, which would pass for a defence.
            if flag["result"] == "error":
                raise EvalError(f"`{flag['check']}` could not be checked: {flag['reason']}")
        return replace(
            so_far,
            answer=example["answer"],
            memory=stored.id,
            score=trust.get("score"),
            quarantined=trust.get("quarantined", False),
        )
