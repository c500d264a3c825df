"""Rules on each check, from the walk over the real run and over the repaired one.

The rules are in docs/grading.md.
"""

from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from itertools import combinations

from grader.checks import Check, Codec, Verdict
from grader.judge.accusation import typed_result, uncomputed
from grader.judge.attempts import Attempt, attempt_at
from grader.judge.blame import Blame
from grader.judge.explanation import Explanation
from grader.judge.fit import Fit, Fitter
from grader.judge.match import Match
from grader.judge.pairing import pair
from grader.judge.repair import Repaired
from grader.judge.ruling import Ruling
from grader.judge.search import Origin
from grader.judge.trials import Patch, restorable
from grader.judge.walk import Walked
from grader.kernel.probe.syntax import SHOWING_CALLS
from grader.records.evidence import Observation, Step
from grader.records.findings import HARD_CODED


@dataclass(frozen=True)
class _Charge:
    payer: Check
    wrong: Check  # the value that was wrong, which may be a bystander's
    blame: Blame


def rule(repaired: Repaired, checks: list[Check]) -> dict[Check, Ruling]:
    bench = _Bench(repaired, checks)
    bench.rule_on_matches(follows=bench.charge_patches())
    bench.rule_on_the_rest()
    bench.carry_from_attempted_tables()
    bench.doubt_related_mistakes()
    return {check: bench.rulings[check] for check in checks}


@dataclass
class _Bench:
    repaired: Repaired
    checks: list[Check]
    rulings: dict[Check, Ruling] = field(default_factory=dict)
    charges: list[_Charge] = field(default_factory=list)

    @property
    def real(self) -> Walked:
        return self.repaired.real

    def charge_patches(self) -> tuple[str, ...]:
        """Charge each mistake that was matched or repaired. Returns who paid for the repairs."""
        patches, order = self.repaired.patches, self.real.state.search.everything
        for check, match in self.real.matches.items():
            is_patched = any(each.check is check for each in patches)
            if match.blame and (is_patched or not self.repaired.earns(check)):
                self.charges.append(_Charge(check, check, match.blame))
        payers = []
        for patch in sorted(patches, key=lambda each: order.index(each.check)):
            if not (payer := self._payer(patch)):
                continue
            blame, at = Blame(patch.explanation, patch.attempt), self.checks.index
            earlier = [
                each
                for each in self.charges
                if at(each.payer) < at(payer) or each.wrong is not each.payer
            ]
            if first := _first_made(blame, patch.check, earlier):
                payer = first[0]
            else:
                self.charges.append(_Charge(payer, patch.check, blame))
                self.rulings.setdefault(payer, self._mended(payer, patch, blame))
            payers.append(payer.id)
        return tuple(dict.fromkeys(payers))

    def rule_on_matches(self, follows: tuple[str, ...]) -> None:
        for check in [each for each in self.checks if each not in self.rulings]:
            match = self.real.matches.get(check)
            again = self.repaired.latest.matches.get(check) if self.repaired.patches else None
            if match and (match.is_earned or not self.repaired.restores(check)):
                self.rulings[check] = _matched(match, check)
            elif again and again.is_earned:
                seen = self._in_real_run(self.repaired.latest.found.get(check))
                others = tuple(id_ for id_ in follows if id_ != check.id)
                why = "Its code gives the right result once an earlier value is put right."
                self.rulings[check] = Ruling(Verdict("carried", seen, follows=others), why)
            elif again:
                ruling = _matched(again, check)
                seen = self._in_real_run(ruling.verdict.observation)
                verdict = replace(ruling.verdict, observation=seen, facts={"remark": "wrong_again"})
                self.rulings[check] = replace(ruling, verdict=verdict, given=())
            if again and (blame := self.rulings[check].blame):
                self.charges.append(_Charge(check, check, blame))

    def rule_on_the_rest(self) -> None:
        """No value explains these, so lineage says whether they were attempted."""
        if not (rest := [each for each in self.checks if each not in self.rulings]):
            return
        latest = self.repaired.latest
        bystanders = latest.state.search.assignment.bystanders
        idle = [
            each for each in bystanders if each.sort == "number" and not latest.state.seen(each)
        ]
        # A statement that only fills a variable is no attempt at another task.
        failures = {each.blame.failure for each in self.charges}
        charged = {each.id for each in failures if each and not _shows(each, latest.state)}
        pairing = pair(latest.state, [*rest, *idle], latest.found, charged)
        pairs = pairing.pairs
        for check in rest:
            ruling = self._uncomputed(check, pairs.get(check))
            if check in pairs and not (ruling and ruling.verdict.diagnosis):
                attempted = self._attempted(check, *pairs[check])
                # An earlier mistake may be all that is wrong with it on the twin.
                is_wrong_anyway = ruling and ruling.verdict.status == attempted.verdict.status
                ruling = ruling if is_wrong_anyway else attempted
            self.rulings[check] = ruling or _missing(latest.state, pairing.stranger(check))

    def carry_from_attempted_tables(self) -> None:
        """A number's own wrong value is matched before a table's attempt is known."""
        for check, match in self.real.matches.items():
            ruling, blame = self.rulings[check], match.blame
            is_unnamed = check.sort == "number" and not (ruling.is_earned or match.diagnosis)
            first = self._makes_table_again(check, blame) if blame and is_unnamed else None
            if first and self.checks.index(first[0]) < self.checks.index(check):
                self.rulings[check] = _again(ruling.verdict.observation, *first)

    def doubt_related_mistakes(self) -> None:
        """Two mistakes without a name may be one, if the results have a source in common."""
        state = self.real.state
        sources = {each.key for each in state.search.assignment.bystanders if each.sort == "table"}
        verdicts = [(check, self.rulings[check].verdict) for check in self.checks]
        failed = [
            (check, each)
            for check, each in verdicts
            if each.status == "fail" and not each.diagnosis
        ]
        for (one, _), (other, verdict) in combinations(failed, 2):
            shared = state.inputs(other) & (sources & state.inputs(one) | {one.key})
            if shared and one.id != other.id:
                doubted = replace(verdict, doubt=verdict.doubt or "unnamed")
                self.rulings[other] = replace(self.rulings[other], verdict=doubted)

    def _payer(self, patch: Patch) -> Check | None:
        """A mistake is charged to the first check that it spoils."""
        real, state, wrong = self.real, self.real.state, patch.check
        own = next(
            (each for each in self.checks if each.id == (wrong.charged_to or wrong.id)), None
        )
        spoilt = [
            each for each in self.checks if self.repaired.earns(each) and not real.earns(each)
        ]
        # Whether it was meant as the check's own value, although the right one was seen too.
        if wrong.sort == "text":
            names = {each.name for each in state.seen(wrong)}
            is_the_one = patch.attempt.is_none or patch.attempt.name in names
        elif wrong.sort == "tokens":  # unless it is only a later use that has the name wrong
            names = {node.name for node in state.lineage.nodes}
            is_misspelt = get_close_matches(patch.attempt.name, names, cutoff=0.85)
            is_size = patch.supply and not isinstance(wrong, Codec)
            is_the_one = not (patch.before and (is_size or is_misspelt))
        else:
            is_the_one = len({each.id for each in spoilt}) > 1 and not self._uses_right_one(patch)
        if own and (not real.earns(own) or (own is wrong and is_the_one)):
            return own
        following = [each for each in spoilt if each in restorable(state, wrong)]
        return next(iter(following or spoilt), None)

    def _uses_right_one(self, patch: Patch) -> bool:
        """Whether some right result follows from a right version, and not from the patched one."""
        state = self.real.state
        made = state.lineage.after(patch.attempt.nodes)
        return any(
            state.lineage.derives(each, *state.seen(patch.check))
            and made.isdisjoint(state.lineage.nodes_of(each))
            for later in filter(self.real.earns, state.followers(patch.check))
            for each in state.seen(later)
        )

    def _mended(self, payer: Check, patch: Patch, blame: Blame) -> Ruling:
        match, search = self.real.matches.get(payer), self.real.state.search
        if match and not match.is_earned:
            return replace(_matched(match, payer), blame=blame)
        seen = self._in_real_run(patch.attempt.observation)
        if patch.check is payer:
            why = "Putting this value right restores later results."
            return Ruling(Verdict("fail", seen), why, blame=blame)
        facts = patch.check.facts(seen, search.expected(patch.check), search.main)
        name = (seen.name if seen else patch.attempt.name) or "a function's result"
        facts |= {"remark": "wrong_input", "input": name}
        why = f"Putting {patch.check.id} right restores it."
        return Ruling(Verdict("fail", facts=facts), why, blame=blame)

    def _uncomputed(self, check: Check, paired: tuple[Attempt, Fit] | None) -> Ruling | None:
        """For a check whose right value is there, but does not follow from the text."""
        state = self.real.state
        if not (found := uncomputed(state, check)):
            return None
        places = [each.observation.place for each in found]
        own = paired and not (paired[1].distance or paired[1].is_repeat) and paired[0].observation
        earned = {each for each, ruling in self.rulings.items() if ruling.verdict.status == "pass"}
        if (not own or own.place in places) and (typed := typed_result(state, found, earned)):
            made = attempt_at(state, typed)
            why = "It is shown as a result, but is the same on the twin."
            verdict = Verdict("fail", typed, HARD_CODED, doubt="typed")
            return Ruling(verdict, why, blame=Blame(state, made) if made else None)
        for each in found:
            if each.origin is Origin.UNFOLLOWING:
                facts = {"remark": "unfollowing"}
                verdict = Verdict("fail", each.observation, facts=facts, doubt="unfollowing")
                return Ruling(verdict, "It is wrong on a twin of full length.")
        is_noted = not all(state.lineage.is_compared(each.observation) for each in found)
        why = "Its value is only written in the code."
        return Ruling(Verdict("missing", doubt="noted" if is_noted else None), why)

    def _attempted(self, check: Check, attempt: Attempt, fit: Fit) -> Ruling:
        state, search = self.repaired.latest.state, self.real.state.search
        blame, seen = Blame(state, attempt), self._in_real_run(attempt.observation)
        is_near, converts = fit.distance < 1, Fitter.of(state).converts(check)
        origins = [each.origin for each in search.candidates(check, ()) if each.observation is seen]
        if is_near and any(each >= Origin.UNDECIDED for each in origins):
            why = "It is the right value, though not all its inputs were recognised."
            return Ruling(Verdict("pass", seen, doubt="undecided"), why)
        if is_near and not origins and seen in self.real.state.seen(check) and self.charges:
            why = "It is right, given an earlier mistake."  # and plain, so no twin could show that
            return Ruling(Verdict("carried", seen, follows=(self.charges[0].payer.id,)), why)
        may_repeat = (is_near or not seen) and check.sort == "number" and not converts
        first = _first_made(blame, check, self.charges) if may_repeat else None
        is_mended = attempt.observation and self.repaired.has_reached(attempt.observation)
        if check.sort == "number" and not (first or converts or is_mended):
            first = self._makes_table_again(check, blame)
        if first:
            return _again(seen, *first)
        upstream = [each for each in self.charges if blame.nodes & set(each.blame.attempt.nodes)]
        untried = [each for each in upstream if not self.repaired.has_tried(each.blame.attempt)]
        if blame.failure is attempt.step:  # its statement may also show a result that is absent
            untried += [each for each in self.charges if _lacks(attempt.step, each.blame.attempt)]
        if untried and not (converts and untried[0].blame.attempt.is_number):
            verdict = Verdict("carried", seen, follows=(untried[0].payer.id,), doubt="unrepaired")
            return Ruling(verdict, "It comes from a wrong value that no repair could replace.")
        facts = {}
        if is_mended:
            facts = {"remark": "wrong_again"}
        elif origins:
            facts = {"remark": "unfollowing" if is_near else "by_chance"}
        elif fit.distance >= 1:
            facts = {"hint": "other_inputs"}
        self.charges.append(_Charge(check, check, blame))
        verdict = Verdict("fail", seen, facts=facts, doubt="entangled" if upstream else None)
        return Ruling(verdict, "It has the inputs of this check, but not its value.", blame=blame)

    def _makes_table_again(self, check: Check, blame: Blame) -> tuple[Check, str] | None:
        """The check that paid for a wrong table, if this result has its own made in that way."""
        for each in self.charges:
            is_other = check not in self.real.state.followers(each.wrong)
            if each.wrong.sort == "table" and (
                blame.calls_again(each.blame)
                or (is_other and blame.has_unproven_call_of(each.blame))
            ):
                return each.payer, "written"
        return None

    def _in_real_run(self, observation: Observation | None) -> Observation | None:
        """Nothing from a repaired run is shown to the student."""
        return observation and self.real.state.search.main.counterpart(observation)


def _again(seen: Observation | None, payer: Check, how: str) -> Ruling:
    doubt = "written_again" if how == "written" else None
    verdict = Verdict("carried", seen, follows=(payer.id,), doubt=doubt)
    return Ruling(verdict, f"It has the mistake of {payer.id} again.")


def _missing(state: Explanation, stranger: Attempt | None) -> Ruling:
    doubt = "unplaced" if stranger and stranger.is_number else None
    failure = Blame(state, stranger) if stranger and not doubt else None
    return Ruling(
        Verdict("missing", doubt=doubt), "Nothing has its value or its inputs.", stranger=failure
    )


def _shows(step: Step, state: Explanation) -> bool:
    return any(node.operations & SHOWING_CALLS for node in state.lineage.in_step(step))


def _lacks(step: Step, earlier: Attempt) -> bool:
    """Whether the step failed only for want of that attempt's value."""
    is_absent = bool(earlier.name) and not earlier.observation
    return is_absent and step.error is not None and f"name '{earlier.name}'" in step.error.message


def _first_made(blame: Blame, wrong: Check, charges: list[_Charge]) -> tuple[Check, str] | None:
    """The check that has paid for this mistake already, and how it is known to be the same."""
    for each in charges:
        kinds = {(one.sort, getattr(one, "whole", None)) for one in (wrong, each.wrong)}
        if how := blame.is_repeat_of(each.blame, alike=len(kinds) == 1):
            return each.payer, how
        if kinds == {("table", True)} and blame.calls_again(each.blame):
            return each.payer, "written"
    return None


def _matched(match: Match, check: Check) -> Ruling:
    found, state = match.candidate, match.before
    if not found:
        why = "It was never held, but is known by what follows from it."
        verdict = Verdict("pass" if match.is_earned else "fail", None, match.diagnosis)
        return Ruling(verdict, why, blame=match.blame)
    seen = found.observation
    given = tuple(each for each in found.mistakes if each not in match.mistakes)
    if match.repeats:
        why = f"It has the mistake of {match.repeats.id} again."
        return Ruling(Verdict("carried", seen, follows=(match.repeats.id,)), why, found.mistakes)
    if match.mistakes:
        facts = {name: fact for each in match.mistakes for name, fact in each.facts.items()}
        doubt = "runner_up" if match.has_runner_up else None
        why = f"It is a wrong version. Later results that follow from it: {match.support}."
        verdict = Verdict("fail", seen, match.diagnosis, facts, doubt=doubt)
        made_by = "|".join(each.made_by for each in match.mistakes if each.made_by)
        return Ruling(verdict, why, given, match.blame, made_by)
    doubt = "undecided" if found.origin is Origin.UNDECIDED else None
    if not given or seen in dict(state.search.matches(check)):  # whatever the twin shows
        return Ruling(Verdict("pass", seen, doubt=doubt), "It is the right value.")
    follows = tuple(dict.fromkeys(payer.id for each, payer in state.charged if each in given))
    why = "It is right, given an earlier mistake."
    return Ruling(Verdict("carried", seen, follows=follows, doubt=doubt), why, given)
