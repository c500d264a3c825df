"""Step 2's rubric, on one small notebook and on that notebook with each mistake made in it."""

import json
import re

import pytest
from grader.reference.step1 import stand_in
from helpers import FIXTURES, cells_of, checks_of, grade_all, lost

LABELS = json.loads((FIXTURES / "step2" / "labels.json").read_bytes())
SAMPLED = ("hana", "tomoko", "lars", "mirela", "umar")
TEXT = stand_in.build()[:60_000]
RIGHT = """
import torch, torch.nn.functional as F
torch.manual_seed(0)
text = open("input.txt").read()
chars = sorted(set(text))
index = {char: at for at, char in enumerate(chars)}
data = torch.tensor([index[char] for char in text])
cut = int(0.9 * len(data))
train = data[:cut]
val = data[cut:]

def loss_on(part):
    inputs = part[:-1]
    targets = part[1:]
    logits = W[inputs]
    return F.cross_entropy(logits, targets)

W = torch.zeros(len(chars), len(chars), requires_grad=True)
for step in range(150):
    start = torch.randint(len(train) - 1000, ()).item()
    loss = loss_on(train[start : start + 1000])
    W.grad = None
    loss.backward()
    W.data -= 40 * W.grad
print("steps:", step + 1)

print(loss_on(val).item())

ids = [0]
for _ in range(200):
    row = W[ids[-1]].softmax(0)
    ids.append(torch.multinomial(row, 1).item())
print("".join(chars[at] for at in ids))
"""
LOOP = RIGHT[RIGHT.index("for step") : RIGHT.index("\n\nprint(loss_on")]
# By diagnosis: the check that pays, the right code and the wrong, and the line to change.
MISTAKES = {
    "softmax_twice": ("model", "W[inputs]", "W[inputs].softmax(1)", "logits ="),
    "wrong_axis": (
        "model",
        "F.cross_entropy(logits,",
        "F.nll_loss(logits.log_softmax(0),",
        "return F.nll_loss",
    ),
    "targets_not_shifted": ("examples", "part[1:]", "part[:-1]", "targets ="),
    "no_zero_grad": ("training", "    W.grad = None\n", "", "loss.backward()"),
    "no_update": ("training", "W.data -= 40", "W.data - 40", "W.data -"),
    "gradient_ascent": ("training", "W.data -= 40", "W.data += 0.1", "W.data +="),
    "not_trained": ("training", LOOP, "", "W = torch.zeros"),
    "too_few_steps": ("fit", "range(150)", "range(3)", "for step"),
    "diverged": ("fit", "-= 40", "-= 4000", "W.data -="),
    "validation_leak": ("val_loss", "data[:cut]", "data[cut - 6000 :]", "train ="),
    "fit_on_validation": ("val_loss", "data[:cut]", "data[cut:]", "train ="),
    "greedy_sampling": ("sample", "torch.multinomial(row, 1)", "row.argmax()", "ids.append"),
    "context_ignored": ("sample", "W[ids[-1]]", "W[ids[0]]", "ids.append"),
}
# As wide as the alphabet but for one, as the usual transformer's embedding is.
NETWORK = """
network = torch.nn.Sequential(
    torch.nn.Embedding(len(chars), len(chars) - 1), torch.nn.Linear(len(chars) - 1, len(chars))
)
losses = []
for step in range(10**9):
    losses.append(F.cross_entropy(network(train[:99]), train[1:100]))
    losses[-1].backward()
print("network steps:", len(losses))
"""
BY_HAND = """
W = W.detach()
for step in range(150):
    at = torch.randint(len(train) - 1, (1000,))
    errors = W[train[at]].softmax(1) - F.one_hot(train[at + 1], len(chars))
    W -= 40 * F.one_hot(train[at], len(chars)).float().T @ errors / 1000
"""
GATHERED = "G = 0" + BY_HAND.replace("W -= 40 *", "G +=") + "    W -= G"
COPY = """
torch.save(W, "table.pt")
W = torch.randn_like(W, requires_grad=True)
W.data.copy_(torch.load("table.pt"))
"""
COUNTED = """
P = torch.ones(len(chars), len(chars))
P.index_put_((train[:-1], train[1:]), torch.tensor(1.0), accumulate=True)
P /= P.sum(1, keepdim=True)
print(-P[val[:-1], val[1:]].log().mean())
"""
SOURCES = {name: RIGHT.replace(right, wrong) for name, (_, right, wrong, _) in MISTAKES.items()} | {
    "right": RIGHT,
    "network_afterwards": RIGHT + NETWORK,
    "by_hand": RIGHT.replace(LOOP, BY_HAND),
    "by_hand_two_ahead": RIGHT.replace(LOOP, BY_HAND.replace("at + 1", "at - 2")),
    "by_hand_never_cleared": RIGHT.replace(LOOP, GATHERED),
    "loaded_copy": RIGHT.replace(LOOP, LOOP + COPY),
    "counted": RIGHT.partition("def loss_on")[0] + COUNTED,
    "scores_the_training_text": RIGHT.replace("loss_on(val)", "loss_on(train)"),
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("step2")


@pytest.fixture(scope="module")
def results(folder):
    (folder / "text.txt").write_text(TEXT)
    notebooks = {name: source.split("\n\n") for name, source in SOURCES.items()}
    return grade_all(folder, notebooks, "--rubric", "step2", "--corpus", folder / "text.txt")


@pytest.fixture(scope="module")
def labelled(tmp_path_factory):
    """On the stand-in text."""
    notebooks = {name: cells_of(f"step2/{name}") for name in SAMPLED}
    return grade_all(tmp_path_factory.mktemp("labelled"), notebooks, "--rubric", "step2")


@pytest.mark.parametrize("name", ["right", "by_hand", "loaded_copy", "network_afterwards"])
def test_a_right_notebook_gets_full_marks(results, name):
    assert (lost(results[name]), results[name]["problems"], results[name]["review"]) == ({}, [], [])


@pytest.mark.parametrize("diagnosis", MISTAKES)
def test_a_mistake_is_named_placed_and_charged_once(results, diagnosis):
    id_, _, _, line = MISTAKES[diagnosis]
    # A table that no step changed has no fit to carry.
    unchanged = {"fit": None} if diagnosis in ("no_update", "not_trained") else {}
    found = lost(results[diagnosis])
    if diagnosis == "not_trained":
        del found["examples"]
    assert found == {id_: diagnosis} | unchanged
    check = checks_of(results[diagnosis])[id_]
    assert check["code"].strip().startswith(line)
    assert "{{" not in json.dumps(check["feedback"])


def test_mistakes_are_told_without_autograd(results):
    assert lost(results["by_hand_two_ahead"]) == {"examples": None}
    assert lost(results["by_hand_never_cleared"]) == {"training": "no_zero_grad"}


@pytest.mark.parametrize("name", SAMPLED)
def test_a_labelled_notebook(labelled, name):
    label, found = LABELS[name], lost(labelled[name])
    assert found == {id_: label["diagnoses"].get(id_) for id_ in label["lost"]}


def test_the_last_batch_is_not_taken_for_the_attempt_at_validation(labelled):
    assert checks_of(labelled["mirela"])["val_loss"]["code"].strip().startswith("print(")


def test_counting_earns_nothing_for_training(results):
    assert set(lost(results["counted"])) >= {"model", "examples", "training", "fit", "val_loss"}


def test_a_training_loss_is_no_validation_loss(results):
    assert lost(results["scores_the_training_text"]) == {"val_loss": None}


def test_the_table_is_trained_to_the_end_and_another_network_is_stopped(results, folder):
    report = (folder / "out" / "network_afterwards" / "report.html").read_text(encoding="utf-8")
    assert re.findall(r"steps: (\d+)", report) == ["150", "2"]


def test_the_report_has_the_curve_and_both_tables(results, folder):
    report = (folder / "out" / "right" / "report.html").read_text(encoding="utf-8")
    assert re.search(r"(?s)best possible \(2\.\d+\).*table learned.*What counting gives", report)
