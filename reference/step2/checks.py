"""What is graded in step 2. Each mistake is a condition on the student's own table."""

from dataclasses import dataclass

from grader.checks import (
    Agreement,
    Assignment,
    Bound,
    Codec,
    Condition,
    Mistake,
    Sound,
    Trained,
    Verdict,
    View,
    Vocabulary,
)
from grader.checks.conditions import remark

from ..common.steps import characters
from ..step1 import stand_in
from . import loss_function, solution
from .sample import DIAGNOSES, TableSample
from .solution import BIGRAM

TOKENS = ("vocabulary", "codec")
TRAINING = (*TOKENS, "model", "examples", "training")


@dataclass(frozen=True, eq=False)
class Examples(Sound):
    def judge(self, best: Trained, lost: tuple[str, ...], view: View) -> Verdict:
        if best.has_gradients:
            wrong = self.mistaken(best) if not best.loss <= solution.BOUND else None
            if wrong and lost:
                return Verdict("carried", wrong.observation, follows=lost)
            return wrong or Verdict("pass", best.code.targets)
        if self.obstacle(view):  # which `training` pays for
            return Verdict("carried", follows=("training",), doubt="undecided")
        # Counted pairs, copied into the table, show as well as a batch that the targets are right.
        if best.loss <= solution.BOUND:
            return Verdict("pass", best.code.observation)
        return Verdict("missing", facts={"remark": "no_examples"})


@dataclass(frozen=True, eq=False)
class Training(Sound):
    def judge(self, best: Trained, lost: tuple[str, ...], view: View) -> Verdict:
        if not best.has_changed and (obstacle := self.obstacle(view)):
            return self.blocked(obstacle, lost, view)
        verdict = super().judge(best, lost, view)
        # A wrong loss function may have no gradient at all, or lead anywhere.
        is_spoilt = verdict.diagnosis == "gradient_ascent" and loss_function.is_another_loss(best)
        if is_spoilt or (verdict.diagnosis == "no_update" and best.has_no_gradient and lost):
            return Verdict("carried", verdict.observation, follows=lost)
        return verdict


ASSIGNMENT = Assignment(
    checks=[
        Vocabulary("vocabulary", characters),
        Codec("codec", characters),
        Sound(
            "model",
            BIGRAM,
            carried_from=TOKENS,
            mistakes=[
                Condition(
                    "wrong_axis",
                    loss_function.has_wrong_axis,
                    at=lambda table: table.code.place("oftmax", "sum", "entropy", "backward"),
                ),
                Condition(
                    "softmax_twice",
                    loss_function.takes_softmax_twice,
                    at=lambda table: table.code.place("^softmax|^Softmax", "exp", "backward"),
                ),
                Condition(
                    None,
                    loss_function.is_another_loss,
                    at=lambda table: table.code.place("entropy|loss|Loss|log", "backward"),
                    facts=remark("another_loss"),
                    doubt="another_loss",
                ),
            ],
        ),
        Examples(
            "examples",
            BIGRAM,
            carried_from=(*TOKENS, "model"),
            mistakes=[
                Condition(
                    "targets_not_shifted",
                    lambda table: table.predicts_its_input,
                    at=lambda table: table.code.targets,
                ),
                Condition(
                    None,
                    lambda table: table.has_wrong_examples,
                    at=lambda table: table.code.targets,
                    facts=remark("wrong_examples"),
                ),
            ],
        ),
        Training(
            "training",
            BIGRAM,
            carried_from=(*TOKENS, "model", "examples"),
            mistakes=[
                Condition("not_trained", lambda table: not table.has_gradients),
                Condition(
                    "no_update",
                    lambda table: not table.has_changed,
                    at=lambda table: table.code.update,
                ),
                Condition(
                    "no_zero_grad",
                    lambda table: table.keeps_gradients,
                    at=lambda table: table.code.place("backward"),
                ),
                Condition(
                    "gradient_ascent",
                    lambda table: table.climbs,
                    at=lambda table: table.code.update,
                ),
            ],
        ),
        Bound(
            "fit",
            BIGRAM,
            at_most=solution.BOUND,
            carried_from=TRAINING,
            mistakes=[
                Condition(
                    "diverged", lambda table: table.got_worse, at=lambda table: table.code.rate
                ),
                Condition("too_few_steps", lambda table: True),
            ],
        ),
        Agreement(
            "val_loss",
            BIGRAM,
            carried_from=(*TOKENS, "model", "examples"),
            mistakes=[
                Condition(
                    "fit_on_validation",
                    lambda table: table.saw_only_held_out,
                    at=lambda table: table.code.source,
                ),
                Condition(
                    "validation_leak",
                    lambda table: table.saw_held_out,
                    at=lambda table: table.code.source,
                ),
            ],
        ),
        TableSample(
            "sample",
            BIGRAM,
            carried_from=TRAINING,
            mistakes=[Mistake(each, {}) for each in DIAGNOSES.values()],
        ),
    ],
    twin=None,  # nothing is trained twice
    probe=BIGRAM.probe,
    figures=solution.figures,
    stand_in=stand_in.build,
)
