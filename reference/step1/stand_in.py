"""Gibberish with the course text's exact bigram and trigram counts, and so its checkpoints.

It is an Eulerian path through the trigrams, in pieces that end where a checkpoint's text ends.
"""

import hashlib
import json
from collections import Counter, defaultdict
from importlib.resources import files
from itertools import pairwise
from typing import Any

import numpy as np

COUNTS_FILE = "stand_in_counts.json"


def count_pieces(text: str, cuts: list[int]) -> list[dict[str, Any]]:
    """What `build` needs to know of a text: the trigrams that end between each two cuts."""
    return [
        {
            "start": text[start - 2 : start],
            "trigrams": dict(
                sorted(Counter(text[at - 2 : at + 1] for at in range(start, stop)).items())
            ),
        }
        for start, stop in pairwise([2, *cuts, len(text)])
    ]


def build(pieces: list[dict[str, Any]] | None = None) -> str:
    pieces = pieces or json.loads((files("grader.fixtures") / COUNTS_FILE).read_bytes())
    return str(pieces[0]["start"]) + "".join(_walk(**piece) for piece in pieces)


def _walk(start: str, trigrams: dict[str, int]) -> str:
    """Hierholzer's algorithm, over contexts of two characters."""
    exits: dict[str, list[str]] = defaultdict(list)
    for trigram, count in trigrams.items():
        exits[trigram[:2]] += [trigram[1:]] * count
    for context, targets in exits.items():
        # Shuffled by a hash, which unlike a random generator is the same in every version.
        keys = np.frombuffer(hashlib.shake_128(context.encode()).digest(8 * len(targets)), "<u8")
        targets[:] = [targets[at] for at in keys.argsort(kind="stable").tolist()]
    stack, path = [start], []
    while stack:
        if targets := exits[stack[-1]]:
            stack.append(targets.pop())
        else:
            path.append(stack.pop()[1])
    return "".join(reversed(path[:-1]))
