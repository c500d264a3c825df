import math
from collections import Counter

from grader.checks import Assignment, Mistake, Number, Table, Vocabulary, given_text


def alphabet(work):
    return tuple(sorted(set(work(given_text))))


def shares(work):
    counts = Counter(text := work(given_text))
    return [counts[letter] / len(text) for letter in work(alphabet)]


def entropy(work):
    log = work.use(math.log)
    return -sum(share * log(share) for share in work(shares) if share)


def percentages(work):
    return [100 * share for share in shares(work)]


def twin(work, rng, full):
    letters = work(alphabet)
    weights = [rng.random() for _ in letters]
    length = len(work.text) if full else 20_000
    return "".join([*letters, *rng.choices(letters, weights, k=length - len(letters))])


ASSIGNMENT = Assignment(
    checks=[
        Vocabulary("alphabet", alphabet),
        Table(
            "shares", shares, labels=alphabet, mistakes=[Mistake("percent", {shares: percentages})]
        ),
        Number("entropy", entropy, mistakes=[Mistake("wrong_log_base", {math.log: math.log2})]),
    ],
    twin=twin,
)
