"""Grades notebooks with one broken statement each, and prints how often the judge is right."""

import argparse
import json
import sys
import tempfile
from collections import Counter
from pathlib import Path

from helpers import write_notebook
from judge.grading import Grader, lost, made_up_play
from judge.mutants import KINDS, draw
from judge.oracle import Oracle

from grader.run.launcher import Launcher

TARGET = 0.95
RATES = ("right checks lost", "statement found", "cell found")


def outcome(mutant, result):
    """The last two are absent if the whole stage was deleted, so that there is no line to find."""
    charged = next((id_ for id_ in mutant.checks if result.check(id_).lost), mutant.checks[0])
    undone = {id_ for id_ in mutant.style.not_attempted if not result.check(id_).extra_credit}
    accused = any(check.diagnosis == "hard_coded" for check in result.checks)
    found = {"right checks lost": set(lost(result)) == {charged, *undone} and not accused}
    if mutant.places:
        at = result.check(charged).fix_at
        found["statement found"] = bool(at) and (at.cell, at.line) in mutant.places
        found["cell found"] = bool(at) and at.cell in {cell for cell, _ in mutant.places}
    return found


def describe(mutant, result):
    losses = {
        id_: result.check(id_) for id_ in lost(result) if id_ not in mutant.style.not_attempted
    }
    places = {id_: (at := check.fix_at) and (at.cell, at.line) for id_, check in losses.items()}
    given = [id_ for id_ in mutant.style.not_attempted if not result.check(id_).lost]
    accused = [check.id for check in result.checks if check.diagnosis == "hard_coded"]
    also = f", gave away {given}" * bool(given) + f", accused {accused}" * bool(accused)
    return f"{mutant.about}\n    expected {mutant.checks} at {mutant.places}, got {places}{also}"


def rates(outcomes):
    met, asked = Counter(), Counter()
    for each in outcomes:
        met.update(each)
        asked.update(each.keys())
    return {name: (int(met[name]), asked[name]) for name in RATES if asked[name]}


def in_words(outcomes):
    parts = rates(outcomes).items()
    return "; ".join(f"{name} {met}/{asked} ({met / asked:.0%})" for name, (met, asked) in parts)


def write(folder, mutants, text):
    for name, mutant in mutants.items():
        write_notebook(folder / f"{name}.ipynb", mutant.style.cells)
    folder.mkdir(parents=True, exist_ok=True)
    labels = {name: mutant.label for name, mutant in mutants.items()}
    (folder / "labels.json").write_text(json.dumps(labels, indent=1))
    (folder / "input.txt").write_text(text)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=400)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--failing", type=Path, help="write the misjudged mutants to this folder")
    parser.add_argument("--all", type=Path, help="write every mutant to this folder")
    args = parser.parse_args()
    text, outcomes = made_up_play(), {}
    with tempfile.TemporaryDirectory() as scratch, Launcher() as launcher:
        drawn, set_aside = draw(Oracle(text, Path(scratch)), args.count, args.seed)
        print(f"Set aside by the oracle: {dict(set_aside)}", flush=True)
        mutants = {f"m{n:03}_{each.style.name}_{each.kind}": each for n, each in enumerate(drawn)}
        folder = args.all or Path(scratch, "mutants")
        write(folder, mutants, text)
        grader = Grader(launcher, Path(scratch), text, jobs=args.jobs)
        results = grader.files([folder / f"{name}.ipynb" for name in mutants])
        for (name, mutant), result in zip(mutants.items(), results, strict=True):
            outcomes[name] = outcome(mutant, result)
            if not all(outcomes[name].values()):
                print(name, describe(mutant, result), flush=True)
    if args.failing:
        failing = {name: each for name, each in mutants.items() if not all(outcomes[name].values())}
        write(args.failing, failing, text)
    for kind in KINDS:
        print(
            f"{kind}:", in_words(outcomes[name] for name in mutants if mutants[name].kind == kind)
        )
    print("All:", in_words(outcomes.values()))
    return int(any(met < TARGET * asked for met, asked in rates(outcomes.values()).values()))


if __name__ == "__main__":
    sys.exit(main())
