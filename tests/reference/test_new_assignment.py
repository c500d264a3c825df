"""Another assignment needs a rubric and a reference, and no change to the engine."""

import random
import re
import shlex
import zipfile

from grader.reference.step1 import stand_in
from helpers import ROOT, checks_of, grade_all, lost, read_results, run, write_notebook

GUIDE = (ROOT / "docs" / "new-assignment.md").read_text(encoding="utf-8")
LETTERS = """
import math
from collections import Counter
text = open("input.txt").read()
share = {letter: n / len(text) for letter, n in Counter(text).items()}
print(-sum(p * math.log(p) for p in share.values()))
"""
MLP = """
import torch
from torch import nn
torch.manual_seed(0)
text = open("input.txt").read()
index = {char: at for at, char in enumerate(sorted(set(text)))}
grams = torch.tensor([index[char] for char in text]).unfold(0, 4, 1)
cut, size = int(0.9 * len(grams)), len(index)
model = nn.Sequential(
    nn.Embedding(size, 16), nn.Flatten(), nn.Linear(48, 96), nn.Tanh(), nn.Linear(96, size)
)
optimizer = torch.optim.Adam(model.parameters(), lr=0.01)
for step in range(400):
    batch = grams[torch.randint(cut, (256,))]
    optimizer.zero_grad()
    nn.functional.cross_entropy(model(batch[:, :3]), batch[:, 3]).backward()
    optimizer.step()
print(nn.functional.cross_entropy(model(grams[cut:, :3]), grams[cut:, 3]))
"""
NAMES = """
import numpy as np, matplotlib.pyplot as plt
words = open("/kaggle/input/names.txt").read().split()
tokens = sorted(set("".join(words))) + BOUNDARIES
index = {token: at for at, token in enumerate(tokens)}
pairs = [(index[a], index[b]) for w in words for a, b in zip([BOUNDARIES[0], *w], [*w, BOUNDARIES[-1]])]
P = np.zeros((len(tokens), len(tokens)))
np.add.at(P, tuple(zip(*pairs)), 1)
plt.imshow(P)
P += 1
P /= P.sum(1, keepdims=True)
for _ in range(6):
    at, name = index[BOUNDARIES[0]], ""
    while (at := np.random.choice(len(P), p=P[at])) != index[BOUNDARIES[-1]]:
        name += tokens[at]
    print(name)
print(-np.log(P[tuple(zip(*pairs))]).mean())
"""
TRAINING = """
import torch
weights = torch.zeros(27, requires_grad=True)
while True:
    weights.sum().backward()
"""


def follow(heading, folder, solution, submission):
    """Write the files of one of the guide's sections and run its commands."""
    section = GUIDE.partition(f"\n## {heading}\n")[2].partition("\n## ")[0]
    for name, content in re.findall(r"`([\w.]+)`:\n\n```\w+\n(.*?)```", section, re.S):
        (folder / name).write_text(content)
    (folder / "input.txt").write_text(stand_in.build()[:50_000])
    write_notebook(folder / "solution.ipynb", [solution])
    write_notebook(folder / "submission.ipynb", [submission])
    for line in re.search(r"```sh\n(.*?)```", section, re.S)[1].splitlines():
        done = run(*shlex.split(line), *["--trust"] * ("gradescope" not in line), cwd=folder)
        assert done.returncode == 0, done.stdout + done.stderr
    return read_results(folder / "graded")["submission"]


def test_the_guide_to_exact_results(tmp_path):
    result = follow("Exact results", tmp_path, LETTERS, LETTERS.replace("n / len", "100 * n / len"))
    assert (result["score"], lost(result)) == (6, {"shares": "percent"})
    assert checks_of(result)["shares"]["feedback"]["observed"] == "They add up to 100."
    assert checks_of(result)["entropy"]["status"] == "carried"
    assert "assignment/letters.py" in zipfile.ZipFile(tmp_path / "autograder.zip").namelist()


def test_the_guide_to_a_trained_model(tmp_path):
    careless = MLP.replace("range(400)", "range(20)").replace("randint(cut,", "randint(len(grams),")
    result = follow("A trained model", tmp_path, MLP, careless)
    assert lost(result) == {"fit": None, "val_loss": "validation_leak"}
    assert checks_of(result)["fit"]["feedback"]["observed"].endswith("It should be at most 2.3.")


def test_names_with_one_boundary_token_or_two(tmp_path):
    words = sorted(set(re.findall("[a-z]{3,}", stand_in.build()[:200_000])))
    random.Random(0).shuffle(words)
    (tmp_path / "list.txt").write_text("\n".join(words))
    one, two = 'BOUNDARIES = ["."]', 'BOUNDARIES = ["<S>", "<E>"]'
    notebooks = {
        "one": [one, NAMES],
        "two": [two, NAMES],
        "trains_for_ever": [one, NAMES, TRAINING],
        "unsmoothed": [one, NAMES.replace("P += 1", "")],
        "real_names": [one, NAMES.replace("print(name)", "print(words[_ + 100])")],
    }
    results = grade_all(tmp_path, notebooks, "--rubric", "names", "--corpus", tmp_path / "list.txt")
    assert {name: lost(result) for name, result in results.items() if lost(result)} == {
        "unsmoothed": {"probabilities": "no_smoothing"},
        "real_names": {"sample": None},
    }
    assert results["trains_for_ever"]["problems"] == []
