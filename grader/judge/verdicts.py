"""Gives each check its finding, from the walk over the real run and over the repaired one.

The rules are in docs/grading.md.
"""

import math
from dataclasses import dataclass, replace

from grader.checks import Check, Verdict
from grader.judge.accusation import typed_result, uncomputed
from grader.judge.attempts import Attempt, attempt_at
from grader.judge.blame import Blame, place_of
from grader.judge.explanation import Explanation
from grader.judge.fit import Fitter
from grader.judge.pairing import pair
from grader.judge.repair import Patch, Trial
from grader.judge.search import Mistakes, Origin, Search
from grader.judge.walk import Match, walk
from grader.records.evidence import Observation
from grader.records.findings import HARD_CODED, Finding


@dataclass(frozen=True)
class Walked:
    matches: dict[Check, Match]
    state: Explanation

    @classmethod
    def over(
        cls, search: Search, checks: list[Check], unmatched: frozenset[str] = frozenset()
    ) -> "Walked":
        return cls(*walk(search, checks, unmatched))

    def earns(self, check: Check) -> bool:
        return check in self.matches and self.matches[check].is_earned


@dataclass(frozen=True)
class Ruling:
    """A verdict, with all that it rests on."""

    verdict: Verdict
    why: str  # for `grade-admin explain`
    given: Mistakes = ()  # the earlier mistakes that its expected value is computed with
    blame: Blame | None = None


def rule(
    real: Walked, repaired: Walked | None, patches: Trial, checks: list[Check]
) -> dict[Check, Ruling]:
    rulings: dict[Check, Ruling] = {}
    blames: list[tuple[Check, Check, Blame]] = []  # the check that paid, and what was wrong
    for check, wrong in real.matches.items():
        is_own = not wrong.is_earned and not (repaired and repaired.earns(check))
        if is_own and (blame := wrong.blame) and all(each.check is not check for each in patches):
            blames.append((check, check, blame))
    order, paid = real.state.search.everything, []
    for patch in sorted(patches, key=lambda each: order.index(each.check)):
        blame = Blame(patch.explanation, patch.attempt)
        if payer := payer_of(patch, real, repaired, checks):
            earlier = [
                each
                for each in blames
                if checks.index(each[0]) < checks.index(payer) or each[1] is not each[0]
            ]
            first = _first_made(blame, patch.check, earlier)
            paid.append(first[0].id if first else payer.id)
            if not first:
                blames.append((payer, patch.check, blame))
                rulings.setdefault(payer, _mended(real, payer, patch, blame))
    mended = tuple(dict.fromkeys(paid))
    for check in checks:
        match, again = real.matches.get(check), repaired and repaired.matches.get(check)
        if check in rulings:
            continue
        if match and (match.is_earned or not again or not again.is_earned):
            rulings[check] = _matched(match, check)
        elif again and again.is_earned:
            follows = tuple(id_ for id_ in mended if id_ != check.id)
            seen = _in_real_run(real, again.candidate.observation if again.candidate else None)
            rulings[check] = Ruling(
                Verdict("carried", seen, follows=follows),
                "Its code gives the right result once an earlier value is put right.",
            )
        elif again:
            ruling = _matched(again, check)
            seen = _in_real_run(real, ruling.verdict.observation)
            rulings[check] = replace(
                ruling,
                verdict=replace(ruling.verdict, observation=seen, facts={"remark": "wrong_again"}),
                given=(),
            )
        if again and check in rulings and (own := rulings[check].blame):
            blames.append((check, check, own))
    _rule_on_the_rest(real, repaired or real, checks, rulings, blames)
    return {check: rulings[check] for check in checks}


def payer_of(
    patch: Patch, real: Walked, repaired: Walked | None, checks: list[Check]
) -> Check | None:
    """A mistake is charged to the first check that it spoils."""
    own = [each for each in checks if each.id == (patch.check.charged_to or patch.check.id)]
    spoilt = [each for each in checks if not real.earns(each) and repaired and repaired.earns(each)]
    lineage = real.state.search.main.lineage
    made = lineage.after(patch.attempt.nodes)
    is_unused = not any(
        lineage.derives(each, *real.state.seen(patch.check))
        and made.isdisjoint(lineage.nodes_of(each))
        for later in real.state.followers(patch.check)
        for each in real.state.seen(later)
        if real.earns(later)
    )
    # A notebook may hold a second table for one result, but it has only one text and one alphabet.
    is_the_one = patch.check.sort in ("text", "tokens") or (is_unused and len(spoilt) > 1)
    if own and (not real.earns(own[0]) or (own[0] is patch.check and is_the_one)):
        return own[0]
    later = set(real.state.followers(patch.check))
    return next((each for each in spoilt if each in later), next(iter(spoilt), None))


def _first_made(
    blame: Blame, what: Check, blames: list[tuple[Check, Check, Blame]]
) -> tuple[Check, str] | None:
    """The check that has paid for this mistake already, and how it is known to be the same."""
    for payer, other, earlier in blames:
        alike = what.sort == other.sort and getattr(what, "whole", None) == getattr(
            other, "whole", None
        )
        if how := blame.is_repeat_of(earlier, alike):
            return payer, how
    return None


def _mended(real: Walked, payer: Check, patch: Patch, blame: Blame) -> Ruling:
    match = real.matches.get(payer)
    if match and not match.is_earned:
        return replace(_matched(match, payer), blame=blame)
    seen = _in_real_run(real, patch.attempt.observation)
    if patch.check is payer:
        return Ruling(
            Verdict("fail", seen), "Putting this value right restores later results.", blame=blame
        )
    facts = patch.check.facts(seen, real.state.search.expected(patch.check), real.state.search.main)
    facts = {**facts, "remark": "wrong_input", "input": seen.name if seen else patch.attempt.name}
    return Ruling(
        Verdict("fail", facts=facts), f"Putting {patch.check.id} right restores it.", blame=blame
    )


def _matched(match: Match, check: Check) -> Ruling:
    found, state = match.candidate, match.before
    seen = found.observation if found else match.place
    given = tuple(each for each in found.mistakes if each not in match.mistakes) if found else ()
    if match.repeats:
        verdict = Verdict("carried", seen, follows=(match.repeats.id,))
        return Ruling(
            verdict,
            f"It has the mistake of {match.repeats.id} again.",
            found.mistakes if found else (),
        )
    if match.mistakes:
        facts = {name: fact for each in match.mistakes for name, fact in each.facts.items()}
        doubt = "runner_up" if match.has_runner_up else None
        blame = match.blame
        verdict = Verdict("fail", seen if found else None, match.diagnosis, facts, doubt=doubt)
        return Ruling(
            verdict,
            f"It is a wrong version. Later results that follow from it: {match.support}.",
            given,
            blame,
        )
    if found and any(each is seen for each, _ in state.search.matches(check)):
        given = ()  # right on this text, whatever the twin shows
    follows = tuple(dict.fromkeys(owner.id for each, owner in state.charged if each in given))
    doubt = "undecided" if found and found.origin is Origin.UNDECIDED else None
    why = (
        "It was never held, but right results follow from it."
        if not found
        else "It is right, given an earlier mistake."
        if given
        else "It is the right value."
    )
    return Ruling(
        Verdict(
            "carried" if given else "pass", seen if found else None, follows=follows, doubt=doubt
        ),
        why,
        given,
    )


def _rule_on_the_rest(
    real: Walked,
    latest: Walked,
    checks: list[Check],
    rulings: dict[Check, Ruling],
    blames: list[tuple[Check, Check, Blame]],
) -> None:
    """No value explains these, so lineage says whether they were attempted."""
    rest = [each for each in checks if each not in rulings]
    if not rest:
        return
    idle = [
        each
        for each in latest.state.search.assignment.bystanders
        if each.sort == "number" and not latest.state.seen(each)
    ]
    fitter = Fitter.of(latest.state)
    matched = {
        check: each.candidate.observation
        for check, each in latest.matches.items()
        if each.candidate
    }
    assigned = pair(latest.state, [*rest, *idle], matched)
    earned = {check for check, ruling in rulings.items() if ruling.verdict.status == "pass"}
    for check in rest:
        attempt, fit = assigned.get(check, (None, None))
        found = uncomputed(real.state, check)
        has_value = (
            attempt
            and attempt.observation
            and fit
            and not (fit.distance or fit.is_repeat)
            and not any(each.observation.place == attempt.observation.place for each in found)
        )
        if not has_value and (typed := typed_result(real.state, found, earned)):
            made = attempt_at(real.state, typed)
            blame = Blame(real.state, made) if made else None
            rulings[check] = Ruling(
                Verdict("fail", typed, HARD_CODED, doubt="typed"),
                "It is shown as a result, but is the same on the twin.",
                blame=blame,
            )
        elif unfollowing := next(
            (each for each in found if each.origin is Origin.UNFOLLOWING), None
        ):
            verdict = Verdict(
                "fail",
                unfollowing.observation,
                facts={"remark": "unfollowing"},
                doubt="unfollowing",
            )
            rulings[check] = Ruling(verdict, "It is wrong on a twin of full length.")
        elif attempt and fit:
            blame, seen = Blame(latest.state, attempt), _in_real_run(real, attempt.observation)
            converts = fitter.converts(check)
            if (
                seen
                and fit.distance < 1
                and seen in check.find(real.state.search.expected(check), real.state.search.main)
                and not found
            ):
                why = "It is the right value, though not all its inputs were recognised."
                rulings[check] = Ruling(Verdict("pass", seen), why)
                continue
            if (
                fit.distance < 1
                and check.sort == "number"
                and not converts
                and (first := _first_made(blame, check, blames))
            ):
                verdict = Verdict(
                    "carried",
                    seen,
                    follows=(first[0].id,),
                    doubt="written_again" if first[1] == "written" else None,
                )
                rulings[check] = Ruling(verdict, f"It has the mistake of {first[0].id} again.")
                continue
            is_entangled = any(
                not blame.nodes.isdisjoint(each.attempt.nodes) for _, _, each in blames
            )
            facts = (
                {"remark": "wrong_again"}
                if latest is not real and attempt.observation and _is_mended(latest, attempt)
                else {}
            )
            verdict = Verdict(
                "fail", seen, facts=facts, doubt="entangled" if is_entangled else None
            )
            rulings[check] = Ruling(
                verdict, "It has the inputs of this check, but not its value.", blame=blame
            )
            blames.append((check, check, blame))
        else:
            is_noted = any(
                not real.state.search.main.lineage.is_compared(each.observation) for each in found
            )
            rulings[check] = Ruling(
                Verdict("missing", doubt="noted" if is_noted else None),
                "Nothing has its value or its inputs.",
            )


def _is_mended(repaired: Walked, attempt: Attempt) -> bool:
    view = repaired.state.search.main
    patches = [
        each for each in view.evidence.observations if each.site.role in ("mended", "supplied")
    ]
    return bool(attempt.observation and view.lineage.derives(attempt.observation, *patches))


def _in_real_run(real: Walked, observation: Observation | None) -> Observation | None:
    """Nothing from a repaired run is shown to the student."""
    return observation and real.state.search.main.counterpart(observation)


def _gap(seen: Observation | None, checkpoint: object) -> float | None:
    if (
        seen
        and isinstance(seen.value, float)
        and isinstance(checkpoint, int | float)
        and checkpoint
    ):
        return gap if math.isfinite(gap := seen.value / checkpoint - 1) else None
    return None


def finding(search: Search, check: Check, ruling: Ruling) -> Finding:
    verdict, view = ruling.verdict, search.main
    seen, facts, figure = verdict.observation, verdict.facts, verdict.figure
    if ruling.why:
        expected = search.expected(check, ruling.given)
        described = {
            "right": check.describe(expected),
            "checkpoint": check.describe(search.expected(check)),
        }
        facts = (
            {name: text for name, text in described.items() if text}
            | check.facts(seen, expected, view)
            | facts
        )
        figure = check.figure(seen, expected, view) if seen else None
    if seen and getattr(seen.value, "kind", "") == "outline":
        size = " by ".join(f"{side:,}" for side in getattr(seen.value, "shape", ()))
        facts = {
            "remark": "outline" if size else "nothing",
            "type": getattr(seen.value, "type", ""),
            "size": size,
        } | facts
    blame = ruling.blame
    if blame and "FloorDiv" in blame.operations and check.sort != "text":
        facts = facts | {"hint": "floor_division"}
    place = (
        (seen.site.cell, seen.site.line)
        if seen and seen.site.line
        else (blame.attempt.step.cell, blame.attempt.step.line)
        if blame
        else (None, None)
    )
    is_lost = verdict.status in ("fail", "missing")
    failure = blame.failure if blame else verdict.failed
    return Finding(
        check=check.id,
        part=check.part,
        status=verdict.status,
        diagnosis=verdict.diagnosis,
        cell=place[0],
        line=place[1],
        name=seen.name if seen else blame.attempt.name if blame else "",
        follows=verdict.follows,
        undecided=verdict.doubt in ("undecided", "written_again"),
        doubt=verdict.doubt,
        gap=_gap(seen, search.expected(check)) if ruling.why else None,
        fix_at=blame.fix_at
        if blame
        else place_of(failure)
        if failure
        else (seen.site.cell, seen.site.line)
        if is_lost and seen
        else None,
        failed_at=(failure.cell, failure.line) if failure else None,
        facts=facts,
        figure=figure,
    )
