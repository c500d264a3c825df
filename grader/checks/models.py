"""A model is a function from contexts to logits. This finds a student's, and reads it."""

import math
from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass, replace
from itertools import product
from typing import Any, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from grader.checks.alignment import Array
from grader.checks.by_hand import History, histories
from grader.checks.symbols import Labels
from grader.checks.trained import Counts, Step, Stretch, Trained, cosine, gradient_of, mean_loss
from grader.checks.training_code import TrainingCode
from grader.checks.view import View
from grader.checks.work import Work
from grader.records.evidence import Observation, Symbols
from grader.records.training import Matrix, State, TrainingRecord

MOST_CONTEXTS = 20_000
SPLIT_SLACK = 300  # characters, as when a text is cut into windows before it is split
SPARE_ROWS = 2
SHORTLY_BEFORE = 0.7  # of the steps
AS_GOOD = 0.15  # in nats: a model this near the best is as much the student's answer
BALANCED = 1e-3  # a gradient adds up to 0 along its softmax, but for rounding
SAME_TABLE = 0.98  # a cosine
LEARNED = 0.5  # in nats, below the loss of knowing nothing


@dataclass(frozen=True, eq=False)
class Model:
    """What the student trains. With a context of one character, it is a square table."""

    _: KW_ONLY
    train: Stretch
    held_out: Stretch
    context: int = 1

    def __call__(self, work: Work) -> Self:
        """It is the step of the checks that judge it."""
        return self

    def probe(self, work: Work) -> dict[str, Any]:
        """For `Assignment(probe=...)`."""
        return {"training": {"contexts": work(self.questions)[0]} if self.context > 1 else {}}

    def questions(self, work: Work) -> tuple[list[str], Array]:
        """The held-out contexts, and how often each character of the alphabet follows each."""
        ids = _ids(work(self.held_out), work(_alphabet))
        grams = sliding_window_view(ids, self.context + 1)
        if len(np.unique(grams[:, :-1], axis=0)) > MOST_CONTEXTS:
            grams = grams[:: math.ceil(len(grams) / MOST_CONTEXTS)]
        contexts, rows = np.unique(grams[:, :-1], axis=0, return_inverse=True)
        counts = np.zeros((len(contexts), len(alphabet := work(_alphabet))))
        np.add.at(counts, (rows.ravel(), grams[:, -1]), 1)
        return ["".join(alphabet[at] for at in each) for each in contexts.tolist()], counts

    def pairs(self, work: Work) -> list[Array]:
        """The fields of `Counts`, in the order of the alphabet."""
        alphabet, held_out = work(_alphabet), work(self.held_out)
        parts = (work.text, work(self.train), held_out, held_out[SPLIT_SLACK:-SPLIT_SLACK])
        whole, train, held, inner = (_tally(each, alphabet) for each in parts)
        edges = _tally(held_out[: SPLIT_SLACK + 1], alphabet)
        return [whole, train, held, inner * (train + edges == 0)]

    def best(self, view: View) -> Trained | None:
        return next(iter(self.all(view)), None)

    def as_good(self, view: View) -> list[Trained]:
        """The best, and those that a student might as well have gone on with."""
        if not (best := self.best(view)) or not best.has_changed:
            return self.all(view)
        near = [each for each in self.all(view)[1:] if each.loss < best.loss + AS_GOOD]
        trained = [best, *(each for each in near if each.has_changed)]
        # A copy, such as a checkpoint that was loaded, was trained as its original was.
        copies = [
            replace(each, first=original.first, pairs=original.pairs)
            for each, original in product(near, trained)
            if not each.has_changed and cosine(each.last, original.last) > SAME_TABLE
        ]
        return trained + copies

    def all(self, view: View) -> list[Trained]:
        """The best first. One that took gradient steps comes before any that did not."""

        def rank(each: Trained) -> tuple[bool, bool, float]:
            loss = each.loss if math.isfinite(each.loss) else math.inf
            return not each.has_changed, not each.has_gradients, loss

        return view.keep(self, lambda: sorted(self._found(view), key=rank))

    def _found(self, view: View) -> Iterator[Trained]:
        steps: dict[int, int] = {}
        for record, (seen, *_) in view.seen(TrainingRecord):
            # What changes a table between its trainings is no gradient step.
            is_edit = steps.get(record.model) == record.last.step > 3
            steps[record.model] = record.last.step
            if self.context > 1:
                yield from self._network(record, seen, view)
            else:
                for each in _likeliest(list(self._tables(record, seen, view))):
                    yield replace(each, has_gradients=False) if is_edit else each
        for loop in histories(view) if self.context == 1 else ():
            read = [each for one in loop for each in _likeliest(list(self._by_hand(one, view)))]
            learned = [each for each in read if each.loss < math.log(len(each.last)) - LEARNED]
            seen_first = [each for each in read if each.first_move is not None]
            if learned:
                yield min(learned, key=lambda each: (each.first_move is None, each.loss))
            elif seen_first:  # parameters outgrow their gradients and their momentum
                yield max(seen_first, key=lambda each: np.nan_to_num(each.last.std(), nan=np.inf))

    def _network(self, record: TrainingRecord, seen: Observation, view: View) -> Iterator[Trained]:
        tokens, (contexts, counts) = record.tokens or (), view.work(self.questions)
        shapes = {each.weights.shape for each in (record.first, record.last)}
        if shapes == {(len(contexts), len(tokens))}:
            own = counts @ _renaming(view.work(_alphabet), tokens)
            yield Trained(
                TrainingCode(view, seen, record.at),
                tokens,
                self._counts(tokens, view),
                Counts(own, own * 0, own, own * 0),
                record.first.weights.values,
                record.last.weights.values,
                pairs=_square(record.pairs, len(tokens)),
                record=record,
            )

    def _tables(self, record: TrainingRecord, seen: Observation, view: View) -> Iterator[Trained]:
        side, code = record.last.weights.shape[1], TrainingCode(view, seen, record.at)
        states = (record.first, *record.batches, *record.late, record.last)
        if {each.weights.shape for each in states} != {(side + 1, side)}:
            return
        # Rows or columns may be the inputs. In `table[a, b]`, so may `a` or `b`.
        ways = ((np.asarray, np.asarray), (np.transpose, np.asarray), (np.transpose, np.transpose))
        for tokens, (turn, turn_pairs) in product(_orders(side, view), ways):

            def logits(state: State, turn: Any = turn) -> Array:
                return np.asarray(turn(state.weights.values[:-1]) + state.weights.values[-1])

            def pairs(matrix: Matrix | None, turn: Any = turn_pairs) -> Array | None:
                return None if (square := _square(matrix, side)) is None else turn(square)

            moves = (logits(each) - logits(record.first) for each in states)
            late = [each for each in record.late if each.step >= SHORTLY_BEFORE * record.last.step]
            counts = self._counts(tokens, view)
            trained = Trained(
                code,
                tokens,
                counts,
                counts,
                logits(record.first),
                logits(record.last),
                late=[logits(each) for each in late],
                steps=[
                    Step(turn(held[:-1]), held[-1], turn(each.gradient.values), pairs(each.pairs))
                    for each in record.batches
                    if (held := each.weights.values)[:-1].shape == each.gradient.shape
                ],
                first_move=next((each for each in moves if each.any()), None),
                pairs=pairs(record.pairs),
                has_gradients=record.last.step > 0,
                record=record,
            )
            if turn_pairs is np.asarray or (record.pairs and not trained.has_wrong_examples):
                yield trained

    def _by_hand(self, history: History, view: View) -> Iterator[Trained]:
        code, side = TrainingCode(view, history.observation), len(history.states[0])
        for tokens, turn in product(_orders(side, view), (np.asarray, np.transpose)):
            states = [turn(each) for each in history.states]
            first, moves = states[0], [each for each in np.diff(states, axis=0) if each.any()]
            move = moves[0] if moves else first * 0
            if np.abs(move.sum(axis=0)).sum() < BALANCED * np.abs(move.sum(axis=1)).sum():
                continue  # its softmax runs down the columns, so they are the inputs
            counts = self._counts(tokens, view)
            yield Trained(
                code,
                tokens,
                counts,
                counts,
                first,
                states[-1],
                steps=[Step(first, 0, -move, None)],
                first_move=None if history.is_guess else move,
                second_move=moves[1] if len(moves) > 2 else None,
            )

    def _counts(self, tokens: Labels, view: View) -> Counts:
        def renamed() -> Counts:
            renaming = _renaming(view.work(_alphabet), tokens)
            return Counts(*(renaming.T @ each @ renaming for each in view.work(self.pairs)))

        return view.keep((self, tokens), renamed)


def _likeliest(readings: list[Trained]) -> list[Trained]:
    """The order of tokens and of axes that best explains its gradients. With none, any may be."""

    def fit(trained: Trained) -> float:
        text = trained.pairs_in.train
        steps = [
            cosine(each.gradient, gradient_of(each.weights + each.bias, pairs))
            for each in trained.steps
            for pairs in [text if each.pairs is None else each.pairs]
        ]
        if trained.pairs is not None:
            return sum(map(abs, steps)) + cosine(trained.pairs.sum(axis=1), text.sum(axis=1))
        gain = math.log(len(text)) - mean_loss(trained.last, text)
        return sum(map(abs, steps)) + (gain if gain > LEARNED else 0)

    return [max(readings, key=fit)] if readings and readings[0].steps else readings


def _orders(side: int, view: View) -> list[Labels]:
    """The token of each id, in each order that the notebook has shown. Spare ids have none."""
    orders = [
        dict(zip(value.ids, value.tokens, strict=False))
        for value, _ in view.seen(Symbols)
        if value.ids
    ]
    alphabet = view.work(_alphabet)
    fitting = [
        tuple(order.get(at, "") for at in range(side))
        for order in (*orders, dict(enumerate(alphabet)))
        if side - SPARE_ROWS <= len(order) <= side
        and len(set(order.values()) & set(alphabet)) > len(alphabet) / 2
    ]
    return list(dict.fromkeys(fitting))[:4]


def _renaming(alphabet: Labels, tokens: Labels) -> Array:
    """From the alphabet to the student's ids. A lower-cased text has fewer of them."""
    renaming = np.zeros((len(alphabet), len(tokens)))
    for at, label in enumerate(alphabet):
        if own := next((each for each in (label, label.lower()) if each in tokens), None):
            renaming[at, tokens.index(own)] = 1
    return renaming


def _square(matrix: Matrix | None, side: int) -> Array | None:
    return matrix.values if matrix and matrix.shape == (side, side) else None


def _alphabet(work: Work) -> Labels:
    return tuple(sorted(set(work.text)))


def _ids(text: str, alphabet: Labels) -> Any:
    points = np.frombuffer(text.encode("utf-32-le", "replace"), dtype=np.uint32)
    ids = np.zeros(ord(alphabet[-1]) + 1, dtype=np.int32)
    ids[[ord(label) for label in alphabet]] = range(len(alphabet))
    return ids[points]


def _tally(text: str, alphabet: Labels) -> Array:
    ids, size = _ids(text, alphabet), len(alphabet)
    counts = np.bincount(ids[:-1] * size + ids[1:], minlength=size * size)
    return counts.reshape(size, size).astype(np.float64)
