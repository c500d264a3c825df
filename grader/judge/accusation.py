"""Tells a typed result from a published number that was only noted down to compare with.

Neither earns points. But a false accusation is the worst error that this program can make, so
every hint of an innocent purpose, a comment included, counts in the student's favour.
"""

import re

from grader.checks import Check, View
from grader.records.evidence import Observation

TARGET_WORDS = re.compile(
    r"expect|\bexp\b(?!\()|target|check ?point|ckpt|should|goal|publish|\brefs?\b|referenc|want|"
    r"\baim|"
    r"task ?(page|sheet)|handout|instructor|official|compar|\bvs\b|versus|supposed|todo|to do|"
    r"according|quoted|\bgiven\b|\bsays?\b|hop(e|ing)|look(ing)? for|must (be|get)|need to|ought|"
    r"\bbench|solution|answer key|remind|\bspec\b|course|lecture|\btruth|correct",
)


def typed_result(
    check: Check, typed: list[Observation], computed_too: set[str], view: View
) -> Observation | None:
    """The observation that presents a typed value as a result, if there is one.

    `computed_too` holds the sites that repeat a value which the student did compute.
    """
    targets = [
        each
        for each in typed
        if _is_target(each, view) or (each.site.id in computed_too and each.path.startswith("["))
    ]
    for observation in sorted(typed, key=lambda each: (not each.shown, not each.name)):
        if observation in targets or not check.may_be_accused(observation, view):
            continue
        if observation.shown:
            # Output that is not itself a literal may be a target on its way through a helper.
            traced = observation.site.literal and not any(
                _root(each.name) in _names_at(observation, view) for each in targets
            )
            if traced or not targets:
                return next(
                    (each for each in typed if each.site.role == "bound" and each not in targets),
                    observation,
                )
        elif not targets and observation.site.role == "bound":
            cell = (
                view.cells[observation.site.cell - 1]
                if 0 < observation.site.cell <= len(view.cells)
                else ""
            )
            if not _hints_at_target(cell):
                return observation
    return None


def _is_target(observation: Observation, view: View) -> bool:
    compared = view.evidence.targets
    if _root(observation.name) in compared or (
        observation.value in compared and not observation.site.literal
    ):
        return True
    site = observation.site
    context = [observation.name, view.source_line(site.cell, site.line)]
    above = site.line - 1
    while (line := view.source_line(site.cell, above)).strip() and site.line - above < 25:
        # The comment or heading over a block of notes speaks for all of it.
        if line.lstrip().startswith("#") or re.match(r"""\s*print\(['"][^'"\d]*['"]\)""", line):
            context.append(line)
            break
        above -= 1
    if isinstance(observation.value, float):
        digits = f"{observation.value:.6f}"[:4].rstrip(".")
        for text, place in view.printed:
            if place.site.id == site.id or (
                observation.shown
                and (place.cell, place.line) == (observation.cell, observation.line)
            ):
                context += [line for line in text[:20_000].split("\n") if digits in line][:20]
    return any(map(_hints_at_target, context))


def _hints_at_target(text: str) -> bool:
    return bool(TARGET_WORDS.search(text.lower().replace("_", " ")))


def _root(name: str) -> str:
    return re.split(r"[.\[]", name)[0]


def _names_at(observation: Observation, view: View) -> list[str]:
    line = view.source_line(observation.site.cell, observation.site.line)
    return [*re.findall(r"\w+", line), *re.findall(r"\w+", observation.name)]
