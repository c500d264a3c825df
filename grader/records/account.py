"""How the judge came to its findings, for `grade-admin explain`."""

from dataclasses import dataclass

from grader.records.findings import Judgement


@dataclass(frozen=True)
class Sighting:
    """One observation, in words."""

    where: str
    value: str
    on_twin: str = ""  # what the same place held when the notebook ran on another text
    remark: str = ""


@dataclass(frozen=True)
class Reasoning:
    check: str
    part: str
    why: str
    expected: str = ""
    expected_on_twin: str = ""
    winner: Sighting | None = None
    others: tuple[Sighting, ...] = ()


@dataclass(frozen=True)
class Account:
    judgement: Judgement
    reasonings: tuple[Reasoning, ...]
    twins: tuple[int, ...]  # the length of each other text that the notebook ran on
    repairs: tuple[Sighting, ...]  # where a right value was put in, to good effect
    everything: tuple[Sighting, ...]
