"""What grading adds to training: `python -m benchmarks.training` runs one notebook three ways."""

import json
import os
import statistics
import sys
import tempfile
from pathlib import Path

import nbformat
from grader.reference.step1 import stand_in

from benchmarks.errors import BenchmarkError
from benchmarks.measure import measure
from benchmarks.tool import Command

REPEATS = 3
TIMEOUT = 1800
# As most public notebooks have it: an embedding, and 10,000 steps of AdamW on small batches.
SOURCE = """
import torch
from torch import nn
from torch.nn import functional as F

text = open("input.txt").read()
chars = sorted(set(text))
index = {char: at for at, char in enumerate(chars)}
data = torch.tensor([index[char] for char in text])
train, val = data[: int(0.9 * len(data))], data[int(0.9 * len(data)) :]

def get_batch(part):
    starts = torch.randint(len(part) - 8, (32,))
    inputs = torch.stack([part[at : at + 8] for at in starts])
    return inputs, torch.stack([part[at + 1 : at + 9] for at in starts])

def loss_on(inputs, targets):
    return F.cross_entropy(model(inputs).view(-1, len(chars)), targets.view(-1))

model = nn.Embedding(len(chars), len(chars))
optimizer = torch.optim.AdamW(model.parameters(), lr=1e-3)

for step in range(10_000):
    loss = loss_on(*get_batch(train))
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()

print(sum(loss_on(*get_batch(val)).item() for _ in range(200)) / 200)

ids = [0]
for _ in range(300):
    ids.append(torch.multinomial(model(torch.tensor(ids[-1])).softmax(0), 1).item())
print("".join(chars[at] for at in ids))
"""
PROGRAMS = Path(sys.executable).parent
WAYS = {
    "python": ["python", "bigram.py"],
    "jupyter execute": ["jupyter-execute", "bigram.ipynb"],
    "grade": ["grade", "bigram.ipynb", "--rubric", "step2", "--corpus", "input.txt"],
}


def cpu_seconds(way: str, text: str) -> float:
    """In a new folder, so that nothing is cached."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        cells = [nbformat.v4.new_code_cell(each) for each in SOURCE.split("\n\n")]
        nbformat.write(nbformat.v4.new_notebook(cells=cells), folder / "bigram.ipynb")
        (folder / "bigram.py").write_text(SOURCE)
        (folder / "input.txt").write_text(text)
        program, *arguments = WAYS[way]
        # The grader gives a notebook one thread. More would only add to the others' CPU time.
        variables = {**os.environ, "OMP_NUM_THREADS": "1"}
        command = Command([str(PROGRAMS / program), *arguments], folder, variables)
        usage = measure([command], folder / "log", TIMEOUT, sample=False)
        for result in folder.glob("graded/*/result.json"):
            if (score := json.loads(result.read_bytes())["score"]) != 100:
                raise BenchmarkError(f"the notebook got {score}")
        return usage.cpu


def main() -> None:
    text = stand_in.build()
    rounds = [{way: cpu_seconds(way, text) for way in WAYS} for _ in range(REPEATS)]
    medians = {way: statistics.median(each[way] for each in rounds) for way in WAYS}
    graded = medians.pop("grade")
    print(f"{'grade':<16} {graded:.2f} CPU seconds")
    for way, seconds in medians.items():
        print(f"{way:<16} {seconds:.2f} CPU seconds; grading takes {graded / seconds - 1:+.0%}")


if __name__ == "__main__":
    main()
