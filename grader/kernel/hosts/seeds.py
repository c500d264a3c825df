"""Unseeded draws repeat, so that a regrade shows the same sample and gives the same score."""

import os
import random
from typing import Any

from wrapt import register_post_import_hook


def seed_everything() -> None:
    entropy, seed = random.Random(1), random.Random.seed

    def seed_repeatably(generator: Any, a: Any = None, version: int = 2) -> None:
        seed(generator, entropy.getrandbits(64) if a is None else a, version)

    def seed_torch(torch: Any) -> None:
        torch.default_generator.manual_seed(0)
        torch.seed = lambda: torch.manual_seed(entropy.getrandbits(63)).initial_seed()
        torch.random.seed = torch.seed

    # NumPy's generators take their entropy from `secrets`, which takes it from here.
    os.urandom = vars(random)["_urandom"] = entropy.randbytes
    random.Random.seed = seed_repeatably  # type: ignore[assignment]
    random.seed = vars(random)["_inst"].seed
    random.seed(0)
    register_post_import_hook(seed_torch, "torch")
    register_post_import_hook(lambda module: module.seed(0), "numpy.random")
