"""The shape of the source, as docs/architecture.md describes it."""

import ast
import re
import warnings
from codecs import encode
from contextlib import suppress
from functools import cache
from importlib.util import resolve_name

import pytest
import yaml
from helpers import FIXTURES, ROOT
from judge.grading import Grader, made_up_play

from grader.checks import sample
from grader.records.findings import HARD_CODED
from grader.rubric.loading import BUILT_IN, built_in_names, load_rubric, standalone_yaml
from grader.run.launcher import Launcher

ENGINE = ROOT / "grader"
# Each part imports only from itself and from those on earlier lines.
LAYERS = """
errors files machine
records
rubric kernel
intake corpus cache
lineage
checks
judge
run
report
pipeline
classroom
platforms
web
commands __init__
"""
LEVELS = {part: at for at, line in enumerate(LAYERS.splitlines()) for part in line.split()}
# The diagnoses that come with a kind of check, whatever the assignment.
ENGINES_OWN = {HARD_CODED, *(each.diagnosis for each in sample.MISTAKES)}
FOLDABLE = ast.BinOp | ast.Call | ast.Subscript | ast.JoinedStr


def part_of(path):
    return path.relative_to(ENGINE).parts[0].removesuffix(".py")


def imported_parts(path):
    """Also those inside functions, and those for the type checker alone."""
    package = ".".join(path.relative_to(ROOT).parent.parts)
    names = []
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            names += [each.name for each in node.names]
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            names += [f"{module}.{each.name}" for each in node.names]
    return {name.split(".")[1] for name in names if name.startswith("grader.")} - {"__version__"}


def test_imports_run_one_way():
    backwards = [
        f"{path.relative_to(ROOT)} imports {part}"
        for path in ENGINE.rglob("*.py")
        for part in imported_parts(path) - {part_of(path)}
        if LEVELS.get(part, len(LEVELS)) >= LEVELS[part_of(path)] and part_of(path) != "__init__"
    ]
    assert backwards == []


def test_at_most_seven_modules_lie_loose():
    assert len(list(ENGINE.glob("*.py"))) <= 7


def test_the_tests_mirror_the_source():
    source = {path.parent.name for path in ENGINE.glob("*/__init__.py")} | {"reference"}
    assert {path.parent.name for path in ROOT.glob("tests/*/test_*.py")} == source


def plain(text):
    """So that `valLoss`, `VAL-LOSS` and `val_loss` are one spelling."""
    return re.sub(r"[\W_]", "", text).casefold()


@cache
def marks():
    """What gives an assignment away. One everyday word, such as `loss`, does not."""
    found = {"bigram", "trigram"}
    for name in built_in_names():
        rubric = load_rubric(name)
        ids = {*rubric.checks, *rubric.diagnoses}
        found |= {id_ for id_ in ids - ENGINES_OWN if "_" in id_}
        found |= {rubric.text.name, *(each for each in rubric.text.aliases if each != name)}
    for table in BUILT_IN.glob("*.checkpoints.md"):
        found |= set(re.findall(r"\d[\d.,]{5,}", table.read_text("utf-8")))
    return found


def folded(node):
    """The value of an expression that is made of constants alone, such as `"val" + "_loss"`."""
    if isinstance(node, ast.Constant):
        return node.value
    if isinstance(node, FOLDABLE) and all(
        each.id == "chr" for each in ast.walk(node) if isinstance(each, ast.Name)
    ):
        with suppress(Exception), warnings.catch_warnings(action="ignore"):
            return eval(compile(ast.Expression(node), "", "eval"), {"__builtins__": {"chr": chr}})
    return None


def picks_out(pattern, word):
    """Whether, as a regular expression, it knows this word from another of its form."""
    with suppress(re.error), warnings.catch_warnings(action="ignore"):
        return re.fullmatch(pattern, word) and not re.fullmatch(pattern, encode(word, "rot13"))
    return False


def knowledge_in(source, is_python):
    """The marks in its names, comments and strings, however they are put together."""
    nodes = ast.walk(ast.parse(source)) if is_python else ()
    values = [folded(node) for node in nodes if isinstance(node, ast.expr)]
    strings = {str(each) for each in values if isinstance(each, str | bytes | int | float)}
    spellings = " ".join(map(plain, {*" ".join([source, *strings]).split()}))
    patterns = [each for each in strings if re.search(r"[\[|?]", each)]
    return {
        mark
        for mark in marks()
        if plain(mark) in spellings
        or (mark.isalpha() and any(picks_out(each, mark) for each in patterns))
    }


def test_the_engine_and_the_templates_know_no_assignment():
    paths = [*ENGINE.rglob("*.py"), *ENGINE.rglob("*.sh"), *ROOT.glob("templates/*.*")]
    known = {path: knowledge_in(path.read_text("utf-8"), path.suffix == ".py") for path in paths}
    assert {str(path.relative_to(ROOT)): found for path, found in known.items() if found} == {}


@pytest.mark.parametrize(
    "source",
    [
        "is_ValLoss = 1",
        "key = 'val' + '_' + 'loss'",
        "key = '_'.join(['no', 'smoothing'])",
        "key = 'margib'[::-1]",
        "key = chr(98) + 'igram'",
        "key = '\\x62igram'",
        "key = 'draft|[bt]r?igrams?'",
        "length = 1115 * 1000 + 394",
        "x = 1  # as in Shakespeare",
    ],
)
def test_no_spelling_hides_an_assignment(source):
    assert knowledge_in(source, is_python=True)


# The default assignment, with other ids for its checks and its mistakes.
RENAMED = """
from codecs import encode
from dataclasses import replace
from grader.reference.step1.checks import ASSIGNMENT as ORIGINAL

def other(id_):
    return id_ and encode(id_, "rot13")

def renamed_mistakes(mistakes):
    return [replace(each, diagnosis=other(each.diagnosis)) for each in mistakes]

def renamed(check):
    names = ("id", "charge_after", "charged_to", "altered")
    changes = {name: other(getattr(check, name)) for name in names if hasattr(check, name)}
    infer = check.infer and (lambda view: renamed_mistakes(check.infer(view)))
    return replace(check, **changes, mistakes=renamed_mistakes(check.mistakes), infer=infer)

ASSIGNMENT = replace(
    ORIGINAL,
    checks=list(map(renamed, ORIGINAL.checks)),
    bystanders=list(map(renamed, ORIGINAL.bystanders)),
)
"""


def other(id_):
    return id_ if id_ in (None, HARD_CODED) else encode(id_, "rot13")


def renamed_rubric(folder):
    content = yaml.safe_load(standalone_yaml(load_rubric())) | {"reference": "renamed.py"}
    for check in content["checks"].values():
        shares = check.get("partial_credit", {})
        check["partial_credit"] = {other(id_): share for id_, share in shares.items()}
    for section in ("checks", "diagnoses"):
        content[section] = {other(id_): entry for id_, entry in content[section].items()}
    (folder / "renamed.py").write_text(RENAMED)
    (folder / "renamed.yaml").write_text(yaml.safe_dump(content, sort_keys=False))
    return load_rubric(folder / "renamed.yaml")


def test_a_grade_does_not_depend_on_what_anything_is_called(tmp_path):
    names = ("columns_normalized", "greedy_sampling", "wrong_split")
    paths = [FIXTURES / "mistakes" / f"{name}.ipynb" for name in names]
    with Launcher() as launcher:
        first, second = (
            list(Grader(launcher, tmp_path, made_up_play(), rubric).files(paths))
            for rubric in (load_rubric(), renamed_rubric(tmp_path))
        )
    for name, original, renamed in zip(names, first, second, strict=True):
        assert name in [each.diagnosis for each in original.checks]
        assert [
            (other(each.id), other(each.diagnosis), each.status, each.score, each.feedback)
            for each in original.checks
        ] == [
            (each.id, each.diagnosis, each.status, each.score, each.feedback)
            for each in renamed.checks
        ]
