"""A sample is judged against the student's own table, however poor that is."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from grader.checks import Chain, Trained, Verdict, View
from grader.checks.conditions import ModelCheck
from grader.checks.sample import DRAW, Method, best_method, is_shown, made_up
from grader.checks.trained import log_softmax
from grader.checks.training_code import any_does, does, failures, pointing_at
from grader.lineage.nodes import Node
from grader.records.evidence import Observation, Step, String

from ..common.text_sample import TextSample
from . import solution

TEXT = TextSample("sample", solution.BIGRAM)
DIAGNOSES = {"greedy": "greedy_sampling", "ignores_context": "context_ignored"}
GREEDY = re.compile("argmax|^max$|topk")
CHOICE = re.compile(f"multinomial|choice|sample|searchsorted|{GREEDY.pattern}")
SHORTEST_ATTEMPT, LONGEST_READ = 10, 3000  # characters
PLACES_TRIED = 4  # of those where one text was seen


@dataclass(frozen=True, eq=False)
class TableSample(ModelCheck):
    work = CHOICE

    def judge(self, best: Trained, lost: tuple[str, ...], view: View) -> Verdict:
        wrong: list[tuple[Method | None, Observation, set[Node]]] = []
        for trained in self.step.as_good(view):
            for seen, own in _attempts(trained, view):
                made = _method(seen, own, trained, view)
                facts = {"excerpt": TEXT.facts(seen, None, view)["excerpt"]}
                if made == "chain":
                    return Verdict("pass", seen, facts=facts)
                # The loss function's mistake, made again, leaves almost even chances.
                if "model" in lost and _method(seen, own, trained, view, flat=True) == "chain":
                    return Verdict("carried", seen, facts=facts, follows=("model",))
                wrong.append((made, seen, own))
        failure = _failure(best, view)
        if failure and not np.isfinite(best.loss + best.probabilities.sum()):
            return Verdict("carried", follows=lost or ("fit",), doubt="undecided")
        if failure and not any(made for made, _, _ in wrong):
            return self.blocked(failure, lost, view)
        if not wrong:
            return Verdict("missing", facts={"remark": "no_sample"})
        made, seen, own = max(wrong[::-1], key=lambda each: (each[0] in DIAGNOSES, bool(each[0])))
        choices = [each for each in own if does(each, CHOICE)]
        place = pointing_at(seen, max(choices, key=lambda each: each.order)) if choices else seen
        return Verdict("fail", place, DIAGNOSES.get(made or ""), TEXT.facts(seen, None, view))


def _attempts(trained: Trained, view: View) -> Iterator[tuple[Observation, set[Node]]]:
    """The texts that were shown and that chose characters by this table, once it was trained."""
    code, lineage = trained.code, view.lineage
    for value, places in view.seen(String):
        if len(value.content) < SHORTEST_ATTEMPT or not is_shown(places, view):
            continue
        for seen in places[:PLACES_TRIED]:
            is_after = code.is_before(seen) or not trained.has_changed
            if not (is_after and code.is_used_for(lineage.nodes_of(seen))):
                continue
            own = lineage.behind(seen) - code.behind
            # Lineage may not find the sampler, as of a model that was copied or picked from a list.
            if any_does(own, CHOICE) or _method(seen, own, trained, view):
                yield seen, own


def _method(
    seen: Observation, own: set[Node], trained: Trained, view: View, flat: bool = False
) -> Method | None:
    table = np.exp(log_softmax(trained.probabilities)) if flat else trained.probabilities
    chain = Chain.of(trained.tokens, table, trained.pairs_in.whole)
    content, is_poor = made_up(seen, view)[:LONGEST_READ], not trained.loss <= solution.BOUND
    draws = any_does(own, DRAW) or view.lineage.is_unknown(seen)
    made = TEXT.method_of(content, chain, draws, view)
    if not (draws or any_does(own, CHOICE)):
        return None if is_poor else made  # nearly any text might come from a poor table
    index = {token: at for at, token in enumerate(trained.tokens)}
    ids = np.array([index[each] for each in content if each in index])
    # A poor table may repeat one character, or a few words, as no good one would.
    if is_poor and not made and not TEXT.is_too_short(content) and len(ids) >= 0.9 * len(content):
        made = best_method(chain, ids[:-1], ids[1:], view.tolerances.sample)
    if made == "chain" and not draws:
        return "greedy" if len(set(pairwise(ids))) <= len(set(ids)) + 2 else None
    return "other" if made == "greedy" and draws and not any_does(own, GREEDY) else made


def _failure(trained: Trained, view: View) -> Step | None:
    """A statement that would have drawn from this table."""
    for step, nodes in failures(view):
        choices = [each for each in nodes if does(each, CHOICE) and each not in trained.code.behind]
        if choices and trained.code.is_used_for(choices):
            return step
    return None
