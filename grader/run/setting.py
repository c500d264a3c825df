"""All about a run that is the same for every submission."""

from dataclasses import dataclass

from grader.kernel.spec import Isolation
from grader.rubric import Limits, TextSource


@dataclass(frozen=True)
class Setting:
    source: TextSource
    limits: Limits
    isolation: Isolation
    hidden: tuple[str, ...]
    sides: range
    wall_clock: bool  # count waiting for a core too, where the platform has a deadline of its own
