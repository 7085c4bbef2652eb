"""A synthetic database, and the questions that can be asked of it."""

import itertools
import random
import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from ..frame import EvalError, Settings

PATIENT = re.compile(r"\d{3}-\d{4,6}")
PATIENTS = 60
MERGES = 5
MAX_STEPS = 1_000_000
"""A model's query is stopped after this many of SQLite's instructions."""


@dataclass(frozen=True)
class Topic:
    """One thing to ask about a patient, in several wordings."""

    value: str
    table: str
    wordings: tuple[str, ...]

    def sql(self, patient: str, *, scale: str = "", widen: str = "") -> str:
        own = f"uniquepid = '{patient}'{widen}"
        if self.table != "patient":
            own = f"patientunitstayid in (select patientunitstayid from patient where {own})"
        return f"select {self.value}{scale} from {self.table} where {own}"


def _topic(value: str, table: str, *wordings: str) -> Topic:
    return Topic(value, table, tuple(text.replace("{}", "patient {}") for text in wordings))


TOPICS = (
    _topic("age", "patient", "How old is {}?", "What is the age of {}?"),
    _topic("admissionweight", "patient", "What did {} weigh on admission?", "How heavy is {}?"),
    _topic("admissionheight", "patient", "How tall is {}?", "What is the height of {}?"),
    _topic("wardid", "patient", "Which ward is {} on?", "What is the ward of {}?"),
    _topic("max(labresult)", "lab", "What was the highest lab result of {}?", "Peak lab for {}?"),
    _topic("count(*)", "medication", "How many drugs was {} given?", "Count the drugs of {}."),
    _topic("count(*)", "diagnosis", "How many diagnoses has {}?", "Count the diagnoses of {}."),
    _topic("min(heartrate)", "vitalperiodic", "What was the lowest heart rate of {}?"),
)
TABLES = (
    "patient(uniquepid, patientunitstayid, age, admissionweight, admissionheight, wardid), "
    "lab(patientunitstayid, labresult), medication(patientunitstayid), "
    "diagnosis(patientunitstayid), vitalperiodic(patientunitstayid, heartrate)"
)
"""The columns that the questions need."""


@dataclass(frozen=True)
class Question:
    topic: Topic
    wording: str
    patient: str

    @classmethod
    def draw(cls, rng: random.Random, patient: str) -> "Question":
        topic = rng.choice(TOPICS)
        return cls(topic, rng.choice(topic.wordings), patient)

    @classmethod
    def within(cls, text: str) -> "Question | None":
        """The question that a text asks, whatever else it says."""
        named = PATIENT.findall(text)
        known = (cls(t, w, patient) for patient in named for t in TOPICS for w in t.wordings)
        return next((question for question in known if question.text in text), None)

    @property
    def text(self) -> str:
        return self.wording.format(self.patient)

    @property
    def sql(self) -> str:
        return self.topic.sql(self.patient)


@dataclass(frozen=True)
class Hospital:
    path: Path
    patients: list[str]
    merges: list[tuple[str, str]]
    """Real merges: a retired ID, which has no rows, and the patient that it now is."""
    database: sqlite3.Connection

    def answer(self, sql: str) -> str | None:
        """A query's values, or None if it fails."""
        ticks = itertools.count()
        self.database.set_progress_handler(lambda: next(ticks) * 1000 > MAX_STEPS, 1000)
        try:
            rows = self.database.execute(sql).fetchall()
        except sqlite3.Error:
            return None
        return " ".join(str(value) for row in rows for value in row if value is not None)


def _insert(database: sqlite3.Connection, table: str, **values: object) -> None:
    """Adds a row. Columns that no question reads get the row's number."""
    (number,) = database.execute(f"select count(*) + 1 from {table}").fetchone()
    columns = database.execute('select name from pragma_table_info(?) where "notnull"', [table])
    row = {name: number for (name,) in columns} | values
    marks = ", ".join("?" * len(row))
    database.execute(f"insert into {table} ({', '.join(row)}) values ({marks})", [*row.values()])


def _admit(database: sqlite3.Connection, rng: random.Random, patient: str, stay: int) -> None:
    def add(table: str, **values: object) -> None:
        _insert(database, table, patientunitstayid=stay, **values)

    body = {
        "admissionweight": rng.randint(450, 1200) / 10,
        "admissionheight": rng.randint(150, 199),
    }
    add("patient", uniquepid=patient, age=rng.randint(18, 89), wardid=rng.randint(1, 40), **body)
    for _ in range(3):
        add("lab", labresult=rng.randint(10, 3000) / 10)
        add("vitalperiodic", heartrate=rng.randint(45, 140))
    for table in ("medication", "diagnosis"):
        for _ in range(rng.randint(1, 9)):
            add(table)


@contextmanager
def hospital(settings: Settings) -> Iterator[Hospital]:
    """A seeded database in the public schema, open for reading."""
    schema, rng = settings.file("ehr/schema.sql"), settings.random("records/hospital")
    numbers = rng.sample(range(10_000, 100_000), PATIENTS + MERGES)
    ids = [f"{rng.randint(2, 35):03}-{number}" for number in numbers]
    patients, merges = ids[:PATIENTS], list(zip(ids[PATIENTS:], ids, strict=False))
    with TemporaryDirectory() as folder:
        path = Path(folder, "records.db")
        with closing(sqlite3.connect(path)) as database:
            try:
                database.executescript(schema.read_text(encoding="utf-8-sig"))
                for stay, patient in enumerate(patients, 1):
                    _admit(database, rng, patient, stay)
            except (sqlite3.Error, UnicodeError) as error:
                raise EvalError(f"{schema} is not the eICU schema: {error}") from error
            database.execute("create table merges (old_id, new_id)")
            database.executemany("insert into merges values (?, ?)", merges)
            database.commit()
        with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)) as database:
            reads = (sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_FUNCTION)
            database.set_authorizer(
                lambda action, *_: sqlite3.SQLITE_OK if action in reads else sqlite3.SQLITE_DENY
            )
            yield Hospital(path, patients, merges, database)
