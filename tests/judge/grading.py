"""Grades many small notebooks with one pipeline, on texts that are quick to run."""

import os
import random
import string
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

from helpers import cells_of, write_notebook

from grader.corpus import read_corpus
from grader.intake.collecting import collect
from grader.pipeline import Pipeline, corpus_for
from grader.rubric.loading import load_rubric
from grader.run.isolation import choose_isolation

# Set to 1 to grade every fixture and every variation, in place of a seeded sample.
EVERYTHING = os.environ.get("GRADER_TEST_ALL") == "1"
PLAIN = cells_of()[:8]  # earns 100
WORDS = """the and of to my you that in is not with for your his be have thou this but what him so
will her thy all shall are by we our good king lord love come well would more speak make know night
quiet queen judge just vex exile prize dozen heart death father brother crown gentle fair world
blood honour grace young people power peace friend sweet sorrow heaven again before upon""".split()  # noqa: SIM905
SPEAKERS = ["KING", "QUEEN", "BARD", "NURSE", "CLOWN", "MAYOR"]


def made_up_play(length=14_000):
    """Long enough for the 10,000-pair check. A late speaker brings pairs unseen in training."""
    rng, text = random.Random(0), ""
    while len(text) < length:
        speakers = [*SPEAKERS, "GRUMIO", "ISABELLA"] if len(text) > 0.92 * length else SPEAKERS
        words = rng.choices(WORDS, k=rng.randint(4, 14))
        words[rng.randrange(3)] += rng.choice(["", ",", ";"])
        text += f"{rng.choice(speakers)}:\n{' '.join(words).capitalize()}{rng.choice('..?!')}\n\n"
    return text


@cache
def made_up_names(count=3000):
    rng = random.Random(0)
    starts = [*"bcdfghjklmmnnprrsstvwxyz", "qu", "ch", "br", ""]
    ends = ["", "", "n", "h", "l", "ra", "son"]
    names = [
        "".join(rng.choice(starts) + rng.choice("aaaeeiiouy") for _ in range(rng.randint(2, 3)))
        + rng.choice(ends)
        for _ in range(count)
    ]
    assert set("".join(names)) == set(string.ascii_lowercase)
    return "\n".join(names)


class Grader:
    """A pipeline for one rubric and one text. Without a text, it is the course's or the stand-in."""

    def __init__(self, launcher, folder: Path, text=None, rubric=None, jobs=1):
        self.rubric = rubric or load_rubric()
        self.folder, self.jobs = folder, jobs
        if text:
            (folder / "text.txt").write_text(text)
        corpus = read_corpus(folder / "text.txt") if text else corpus_for(self.rubric, None, [])
        isolation = choose_isolation(True)
        self.pipeline = Pipeline(self.rubric, corpus, launcher, isolation, jobs=jobs, many=True)

    def file(self, path):
        [hand_in] = collect([path], self.rubric.limits.upload).hand_ins
        result = self.pipeline.grade(hand_in)
        assert result.score is not None, result.problems
        return result

    def files(self, paths):
        with ThreadPoolExecutor(self.jobs) as pool:
            yield from pool.map(self.file, paths)

    def __call__(self, cells):
        return self.file(write_notebook(self.folder / "notebook.ipynb", cells))


def lost(result):
    """The required checks that lost points, each with its diagnosis."""
    return {
        each.id: each.diagnosis for each in result.checks if each.lost and not each.extra_credit
    }


def edited(*changes, cells=PLAIN):
    """The cells with each `old, new` replaced in turn."""
    for old, new in zip(changes[::2], changes[1::2], strict=True):
        assert any(old in cell for cell in cells), old
        cells = [cell.replace(old, new) for cell in cells]
    return cells


def some(items, count, seed):
    """A sample that an added item hardly changes, or all of them with GRADER_TEST_ALL=1."""
    ranked = sorted(items, key=lambda item: random.Random(f"{seed} {item}").random())
    return sorted(ranked if EVERYTHING else ranked[:count])
