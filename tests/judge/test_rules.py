"""The grading rules, each on small edits of one right notebook."""

import random
from itertools import pairwise

import pytest
from judge.grading import PLAIN, edited, lost, made_up_play

AFTER_LOSS = ("loss_units", "uniform_loss", "loop_check", "backwards_loss", "mle_loss")
HELD_OUT = ("train_loss", "val_loss", "unseen", "mle_val_loss")
VAL = "score(early_probs, late)"
DRAW = "torch.multinomial(probs[current], 1).item()"


def unnamed(*ids):
    return dict.fromkeys(ids)


# Each case is its cells, and the checks that lose points with their diagnoses.
CASES = {
    # Any right way is right.
    "rows_in_place": (
        edited(
            "probs = fit(counts)",
            "probs = counts + 1\nfor row in probs:\n    row /= row.sum()",
            cells=PLAIN[:5],
        ),
        unnamed("loss", *AFTER_LOSS, *HELD_OUT),
    ),
    "printed_deep_in_a_loop": (
        edited(
            'print(f"first 10,000 {score(probs, ids[:10001]):.4f}")',
            "total = 0\nfor t in range(11000):\n    total -= math.log(probs[ids[t], ids[t + 1]])\n    if t == 9999:\n        print(total / 10000)",
        ),
        {},
    ),
    "list_as_codec": (
        edited(
            "to_id = {letter: number for number, letter in enumerate(alphabet)}\nto_letter = dict(enumerate(alphabet))",
            "to_letter = alphabet",
            "to_id[letter]",
            "alphabet.index(letter)",
        ),
        {},
    ),
    "split_at_a_line_end": (edited("int(0.9 * len(ids))", "int(0.9 * len(ids)) + 9"), {}),
    "sampled_with_temperature": (edited("probs[current], 1", "probs[current] ** 1.3, 1"), {}),
    "infinity_from_a_branch": (
        edited(
            "score(by_rows(early_counts), late))", ")\nif unseen:\n    print('unsmoothed: inf')"
        ),
        {},
    ),
    "cropped_heatmap": (edited("counts.log1p()", "counts[39:, 39:].log1p()"), {}),
    "sweep_beside": (
        [
            *PLAIN,
            "for k in (0, 0.01, 0.5, 2, 10):\n    print(k, score(by_rows(counts + k), ids), score(by_rows(early_counts + k), late))",
        ],
        {},
    ),
    "fixed_in_a_later_cell": (
        [*PLAIN[:3], "probs = (counts + 1) / (counts + 1).sum(1)", *PLAIN[3:]],
        {},
    ),
    # A mistake is charged once.
    "right_table_left_unused": (
        edited("probs = fit(counts)", "unused = fit(counts)\nprobs = by_rows(counts + 2)"),
        {"probabilities": "wrong_smoothing"},
    ),
    "five_added": (
        edited("by_rows(table + 1)", "by_rows(table + 5)"),
        {"probabilities": "wrong_smoothing"},
    ),
    "two_mistakes": (
        edited("(now, after), torch", "(after, now), torch", "-chosen", "chosen"),
        {"counts": "transposed_counts", "loss": "missing_minus"},
    ),
    "unnamed_in_the_table": (edited("table + 1", "table.sqrt() + 1"), unnamed("probabilities")),
    "unnamed_in_the_loss": (
        edited("chosen.log()", "(chosen + 0.0001).log()"),
        unnamed("loss"),
    ),
    "first_made_on_the_split": (
        edited("fit(early_counts)", "by_rows(early_counts + 2)"),
        {"train_loss": "wrong_smoothing"},
    ),
    "scored_on_the_pairs_counted": (
        edited(
            "ids[:-1], ids[1:]",
            "ids[:-1:2], ids[1::2]",
            "late[:-1], late[1:]",
            "late[:-1:2], late[1::2]",
        ),
        {"counts": "missed_pairs"},
    ),
    "cut_short": (edited("source.read()", "source.read()[:300_000]"), {"text": "altered_text"}),
    "line_ends_removed": (
        edited("source.read()", "' '.join(source.read().splitlines())"),
        {"text": "altered_text"},
    ),
    "spaces_collapsed": (
        edited("source.read()", "' '.join(source.read().split())"),
        {"text": "altered_text"},
    ),
    "a_leak_leaves_no_pair_unseen": (
        edited("count_pairs(early)", "counts"),
        {"val_loss": "validation_leak"},
    ),
    "a_first_id_is_no_count_of_pairs": (
        edited(
            "unseen = int((early_counts[late[:-1], late[1:]] == 0).sum())",
            "start = unseen = to_id['\\n']\nprint(start, ids[:20].tolist())",
            VAL,
            "score(probs, late)",
        ),
        {"val_loss": "validation_leak", "unseen": None},
    ),
    "an_empty_row_is_no_held_out_result": (
        edited(
            "    table.index_put_",
            "    now, after = now[now > 0], after[now > 0]\n    table.index_put_",
            "table + 1",
            "table + 0",
            cells=[*PLAIN[:4], *PLAIN[5:7]],
        ),
        {"counts": "missed_pairs", "probabilities": "no_smoothing", **unnamed("sample", *HELD_OUT)},
    ),
    "first_tenth_held_out": (
        edited("ids[:cut], ids[cut:]", "ids[-cut:], ids[:-cut]"),
        {"val_loss": "wrong_split"},
    ),
    "greedy_after_a_prompt": (
        edited(DRAW, "int(probs[current].argmax())", "0, []", "to_id['W'], list('KING: W')"),
        {"sample": "greedy_sampling"},
    ),
    "inverse_in_another_order": (
        edited(
            "dict(enumerate(alphabet))",
            "dict(enumerate(alphabet[::-1]))",
            "to_letter[current]",
            "alphabet[current]",
        ),
        unnamed("codec"),
    ),
    "results_are_carried_from_zeros": (
        edited("    table.index_put_", "    0 and table.index_put_"),
        unnamed("counts"),
    ),
    "never_normalized": (
        edited("probs = fit(counts)", "probs = counts + 1"),
        unnamed("probabilities"),
    ),
    "division_not_assigned": (
        edited("probs = fit(counts)", "probs = counts + 1\nprobs / probs.sum(1, keepdim=True)"),
        unnamed("probabilities"),
    ),
    "sweep_overwrites_the_table": (
        edited(
            "loss = score(probs, ids)\n",
            "for k in (0, 10, 100):\n    probs = by_rows(counts + k)\nloss = score(probs, ids)\n",
        ),
        unnamed("loss"),
    ),
    "units_of_the_backwards_loss": (
        edited(
            ', {loss / math.log(2):.4f} bits, perplexity {math.exp(loss):.3f}")',
            '")\nloss = score(probs.T, ids)\nprint(loss / math.log(2), math.exp(loss))',
        ),
        unnamed("loss_units"),
    ),
    "one_helper_spoils_every_table": (
        edited(
            "table.sum(dim=1, keepdim=True)",
            "table.norm(dim=1, keepdim=True)",
            "torch.full((size, size), 1 / size)",
            "by_rows(torch.ones(size, size))",
        ),
        unnamed("probabilities"),
    ),
    "wrong_training_loss_is_no_other_task": (
        edited(
            "early_counts = count_pairs(early)",
            "early_counts = counts + count_pairs(early)",
            'print(f"unsmoothed {score(by_rows(counts), ids):.4f}")',
            "",
        ),
        unnamed("mle_loss", "val_loss"),
    ),
    "a_size_in_common_is_no_mistake_in_common": (
        edited(
            "accumulate=True",
            "accumulate=False",
            "score(torch.full((size, size), 1 / size), ids)",
            "math.log(size * size)",
        ),
        {"counts": "repeated_index_update", "uniform_loss": None},
    ),
    "the_loop_is_known_by_its_number": (
        edited(
            "-chosen.log().mean()",
            "-chosen.log().median()",
            'print(f"first 10,000 {score(probs, ids[:10001]):.4f}")',
            "",
        ),
        unnamed("loss", "loop_check"),
    ),
    "training_counts_on_top_of_all": (
        edited(
            "early_counts = count_pairs(early)",
            "early_counts = counts\nearly_counts += count_pairs(early)",
        ),
        unnamed("val_loss"),
    ),
    "training_counts_transposed": (
        edited("count_pairs(early)", "count_pairs(early).T"),
        {"val_loss": "transposed_counts"},
    ),
    "same_wrong_call_written_again": (
        edited(
            "probs = fit(counts)",
            "probs = torch.nn.functional.normalize(counts + 1)",
            "score(by_rows(counts), ids)",
            "score(torch.nn.functional.normalize(counts), ids)",
        ),
        unnamed("probabilities"),
    ),
    # A typed number is not a computed one.
    "scaled_by_the_length": (
        edited(VAL, "2.4818894 * len(plays) / 1115394"),
        {"val_loss": "hard_coded"},
    ),
    "only_on_the_course_text": (
        edited(
            VAL,
            "2.4818894 if unseen_count else 0.0",
            "train_loss =",
            "unseen_count = int(count_pairs(late)[early_counts == 0].sum())\ntrain_loss =",
        ),
        unnamed("val_loss"),
    ),
    "parsed_from_a_string": (
        edited(VAL, "float(''.join(['2.48', '19']))"),
        {"val_loss": "hard_coded"},
    ),
    "units_from_a_retyped_loss": (
        edited("{loss / math", "{2.4549 / math", "exp(loss)", "exp(2.455)"),
        {"loss_units": "hard_coded"},
    ),
    "units_of_a_target_are_no_accusation": (
        [*PLAIN[:5], "expected_bits = 2.4549 / math.log(2)"],
        unnamed("loss", *AFTER_LOSS, *HELD_OUT),
    ),
    "a_target_is_no_accusation": (
        [
            *PLAIN[:7],
            "# still to do\nexpected = {'val': 2.4819, 'train': 2.4546, 'unseen': 187}\nbest = float('inf')",
        ],
        unnamed(*HELD_OUT),
    ),
    "a_target_beside_a_wrong_value": (
        edited(VAL, "score(probs, late)\nprint(f'{val_loss:.4f} (should be 2.4819)')"),
        {"val_loss": "validation_leak"},
    ),
    "an_excerpt_is_no_sample": (
        edited('print("".join(letters))', "print(plays[5000:5400])"),
        unnamed("sample"),
    ),
    "a_short_sample": (edited("range(300)", "range(60)"), unnamed("sample")),
    "noise_is_no_heatmap": (edited("counts.log1p()", "torch.rand(size, size)"), unnamed("heatmap")),
    "a_table_of_results_is_no_sample": (
        edited(
            'print("".join(letters))',
            "for word in ('uniform', 'backwards', 'smoothed', 'training', 'validation'):\n    print(f'{word:<24}', int(counts[0, 0]))",
        ),
        unnamed("sample"),
    ),
    "one_loss_is_not_its_neighbours": (
        [*PLAIN[:6], "print(round(loss, 2), f'{loss:.2f}')"],
        unnamed(*AFTER_LOSS[1:], *HELD_OUT),
    ),
}


# These hold the published figures, or sizes that suit the long text. The rest are graded on the short text.
WITH_FIGURES = {name for name, (cells, _) in CASES.items() if "2.4" in "".join(cells)}
WITH_FIGURES |= {"split_at_a_line_end", "cut_short"}


@pytest.mark.parametrize("name", CASES)
def test_case(grade, grade_on_course, name):
    cells, expected = CASES[name]
    result = (grade_on_course if name in WITH_FIGURES else grade)(cells)
    assert lost(result) == expected
    assert result.problems == ()


def test_a_notebook_that_keeps_dying_keeps_its_points_and_is_told(grade):
    result = grade([*PLAIN[:2], *["import os\nos._exit(1)"] * 13])
    assert result.score == 14
    assert {each.kind for each in result.problems} == {"crash"}
    assert "were not run" in result.problems[-1].message


def test_a_message_that_fits_the_chain_is_no_sample(grade):
    text, rng, message = made_up_play(), random.Random(0), " "
    while len(message) < 150:
        message += rng.choice([b for a, b in pairwise(text) if a == message[-1]])
    hidden = f"import sys\nopen('message', 'w').writelines(map(chr, {list(message.encode())}))"
    # As a warning does, it appears on this text and not on the twin.
    warn = "sys.stderr.writelines(open('message') if probs.numel() + len(ids) < 30_000 else ())"
    cells = edited('print("".join(letters))', warn)
    assert lost(grade([hidden, *cells])) == unnamed("sample")


def test_a_mistake_that_a_short_text_hides_proves_no_repair(grade_on_course):
    """Only the last batch is scored, and a short text has one."""
    batched = "    for part in ids.split(100_000):\n        chosen = model[part[:-1], part[1:]]"
    result = grade_on_course(edited("    chosen = model[ids[:-1], ids[1:]]", batched))
    assert set(lost(result)) == {"loss"}
