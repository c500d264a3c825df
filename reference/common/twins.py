"""What both assignments do to make a twin: the same alphabet, with other statistics."""

import random

import numpy as np

SHORT = 40_000
NOISE = (0.04, 0.10)


def scrambled(text: str, length: int, rng: random.Random) -> str:
    """A stretch of the text with its characters permuted, and some redrawn. Line ends stay."""
    start = rng.randrange(len(text))
    stretch = (text[start : start + length] + text[:length] * (length // len(text) + 1))[:length]
    points = np.frombuffer(stretch.encode("utf-32-le"), dtype=np.uint32)
    present = [int(point) for point in np.flatnonzero(np.bincount(points)) if chr(point) != "\n"]
    table = np.arange(points.max() + 1, dtype=np.uint32)
    # Within its class, so that lower-casing or stripping does to the twin what it does to the text.
    for kind in sorted({_kind(point) for point in present}):
        members = [point for point in present if _kind(point) == kind]
        order = rng.sample(members, len(members))
        table[order] = order[1:] + order[:1]
    points = table[points]
    generator = np.random.default_rng(rng.getrandbits(64))
    movable = np.flatnonzero(points != ord("\n"))
    redrawn = generator.choice(movable, int(len(movable) * rng.uniform(*NOISE)))
    points[redrawn] = points[generator.choice(movable, len(redrawn))]
    return points.tobytes().decode("utf-32-le")


def _kind(point: int) -> tuple[bool, bool, bool]:
    character = chr(point)
    return character.isupper(), character.isalpha(), character.isspace()
