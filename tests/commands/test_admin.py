"""`grade-admin`, as an instructor uses it."""

import hashlib
import json
import random
import re
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import jsonschema
import pytest
import yaml
from helpers import FIXTURES, ROOT, cells_of, checks_of, grade_all, lost, run, write_notebook

from grader import corpus
from grader.checks import Work
from grader.commands.admin import admin as program
from grader.commands.console import invoke
from grader.errors import GraderError, UsageError
from grader.judge.loading import load_assignment
from grader.judge.soundness import weaknesses
from grader.rubric.loading import load_rubric

MISTAKES = {
    "transposed_counts": "counts",
    "columns_normalized": "probabilities",
    "wrong_log_base": "loss",
    "validation_leak": "val_loss",
}
SHAKESPEARE = re.compile(r"1,115,39\d|\b65\b|2,822|\b187\b|2\.45[24]\d|2\.4819|4\.1744|11\.6458")


def greek(length):
    """Made-up words, some common and some rare, over an alphabet that Shakespeare lacks."""
    rng = random.Random(1)
    consonants, vowels = map(list, ("βγδζθκλμνξπρστφχψ𐀀", "αεηιουωάέ"))
    words = [
        "".join(rng.choice(consonants) + rng.choice(vowels) for _ in range(rng.randint(1, 4)))
        + rng.choice(["", "", "", "ς", ",", ".\n"])
        for _ in range(600)
    ]
    words += [word.capitalize() for word in words[:200]]
    chosen = rng.choices(words, [1 / rank for rank in range(1, len(words) + 1)], k=length // 3)
    return " ".join(chosen)[:length]


def schema(name):
    return json.loads((ROOT / "docs" / "schemas" / f"{name}.schema.json").read_bytes())


@pytest.fixture
def admin(tmp_path, monkeypatch, capsys):
    """Runs a subcommand in an empty folder, and in this process, which has torch loaded."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("GITHUB_ACTIONS", raising=False)

    def call(*arguments):
        status = invoke(program, "grade-admin", list(map(str, arguments)))
        out, err = capsys.readouterr()
        return SimpleNamespace(status=status, out=out, err=err)

    return call


@pytest.fixture(scope="module")
def next_term(tmp_path_factory):
    path = tmp_path_factory.mktemp("term") / "greek.txt"
    path.write_text(greek(20_000), encoding="utf-8")
    return path


@pytest.fixture(scope="module")
def results(next_term):
    notebooks = {name: cells_of(f"mistakes/{name}") for name in MISTAKES}
    return grade_all(next_term.parent, {"plain": cells_of(), **notebooks}, "--corpus", next_term)


@pytest.fixture
def served(tmp_path, monkeypatch):
    """A rubric whose text is on a loopback server, saved as on Windows."""
    data = b"\xef\xbb\xbf" + greek(2000).replace("\n", "\r\n").encode()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(404 if self.path == "/gone" else 200)
            self.end_headers()
            self.wfile.write(data if self.path == "/text" else b"Please sign in")

    monkeypatch.setattr(corpus, "cache_folder", lambda: tmp_path / "cache")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}"
        text = {"url": f"{address}/text", "sha256": hashlib.sha256(data).hexdigest()}
        content = {"extends": "default", "text": {**text, "stand_in_sha256": None}}
        (tmp_path / "mine.yaml").write_text(yaml.safe_dump(content))
        yield address
        server.shutdown()


def test_a_fetched_text_is_found_afterwards(admin, served):
    with pytest.raises(UsageError, match="grade-admin fetch"):
        admin("reference", "--rubric", "mine.yaml")
    assert "Verified" in admin("fetch", "--rubric", "mine.yaml").out
    assert "text.characters: none -> 2000" in admin("reference", "--rubric", "mine.yaml").out


@pytest.mark.parametrize(("path", "words"), [("/other", "not the course text"), ("/gone", "404")])
def test_fetch_keeps_nothing_else(admin, served, tmp_path, path, words):
    with pytest.raises(GraderError, match=words):
        admin("fetch", "--rubric", "mine.yaml", "--url", served + path)
    assert not (tmp_path / "cache").exists()


@pytest.mark.parametrize(
    ("data", "words"),
    [
        ("é".encode("latin-1") * 2000, "not UTF-8"),
        ("text".encode("utf-16-le") * 2000, "UTF-16"),
        (b"short", "fewer than"),
        ("".join(map(chr, range(0x4E00, 0x5E00))).encode(), "distinct"),
    ],
    ids=["latin-1", "utf-16", "short", "alphabet"],
)
def test_an_unusable_text_is_refused(admin, tmp_path, data, words):
    (tmp_path / "text").write_bytes(data)
    with pytest.raises(UsageError, match=words):
        admin("reference", "--corpus", "text")


def test_the_shipped_values_are_current(admin, monkeypatch):
    monkeypatch.chdir(ROOT)
    done = admin("reference", "--check")
    assert (done.status, done.err) == (0, ""), done.out


def test_check_notices_stale_values_and_writes_nothing(admin, tmp_path, next_term):
    options = ("reference", "--corpus", next_term)
    assert admin(*options, "--check").status == 1 and not list(tmp_path.iterdir())
    admin(*options)
    assert admin(*options, "--check").status == 0
    assert "No value changed" in admin(*options).out
    stored = tmp_path / "default.expected.yaml"
    values = yaml.safe_load(stored.read_bytes())
    assert values["text"]["sha256"] == hashlib.sha256(greek(20_000).encode()).hexdigest()
    values["checks"]["loss"] = 1.5
    stored.write_text(yaml.safe_dump(values))
    done = admin(*options, "--check")
    assert done.status == 1 and done.out.startswith("checks.loss: 1.5 -> ")


def test_values_go_beside_ones_own_rubric_without_hidden_checkpoints(admin, tmp_path, next_term):
    (course := tmp_path / "course").mkdir()
    (course / "mine.yaml").write_text("extends: default\nchecks: {val_loss: {hidden: true}}")
    admin("reference", "--rubric", "course/mine.yaml", "--corpus", next_term)
    table = (course / "mine.checkpoints.md").read_text(encoding="utf-8")
    assert "20,000 characters" in table and "| Validation loss" not in table
    assert "val_loss" in yaml.safe_load((course / "mine.expected.yaml").read_bytes())["checks"]


def test_reference_warns_where_a_text_spoils_a_check(admin, tmp_path):
    (tmp_path / "text").write_text("abcba" * 1000)
    warnings = admin("reference", "--corpus", "text").err
    assert "unseen: the right value is 0" in warnings and "gives the right value" in warnings


def test_on_another_text_the_solution_gets_full_marks(results):
    assert results["plain"]["score"] == 105


@pytest.mark.parametrize(("diagnosis", "check"), MISTAKES.items())
def test_on_another_text_mistakes_are_named_in_its_figures(results, diagnosis, check):
    assert lost(results[diagnosis]) == {check: diagnosis}
    said = [(each["feedback"], each["values"]) for each in checks_of(results[diagnosis]).values()]
    assert not SHAKESPEARE.search(json.dumps(said))


@pytest.mark.parametrize("name", ["default", "names"])
def test_init_writes_the_same_rubric_and_never_overwrites(admin, tmp_path, name):
    admin("init", "course", "--rubric", name)
    copy = tmp_path / "course" / "rubric.yaml"
    assert load_rubric(copy).model_dump() == load_rubric(name).model_dump()
    jsonschema.validate(yaml.safe_load(copy.read_bytes()), schema("rubric"))
    copy.write_text("edited")
    with pytest.raises(UsageError, match="already exists"):
        admin("init", "course")
    assert copy.read_text() == "edited"


def test_init_copies_ones_own_templates(admin, tmp_path):
    admin("init", "old")
    (tmp_path / "old" / "templates" / "style.css").write_text("/* ours */")
    admin("init", "new", "--rubric", "old/rubric.yaml")
    assert (tmp_path / "new" / "templates" / "style.css").read_text() == "/* ours */"


def test_check_finds_the_default_rubric_sound(admin):
    done = admin("check", FIXTURES / "right" / "plain.ipynb", "--trust")
    assert done.status == 0 and "105 of 100, and an empty notebook 0" in done.out


def test_check_finds_a_loose_tolerance_and_a_weak_solution(admin, tmp_path, next_term):
    (tmp_path / "loose.yaml").write_text("extends: default\nchecks: {val_loss: {tolerance: 0.2}}")
    solution = write_notebook(tmp_path / "solution.ipynb", ["text = open('input.txt').read()"])
    done = admin("check", solution, "--rubric", "loose.yaml", "--corpus", next_term, "--trust")
    assert done.status == 1
    assert "val_loss: the mistake validation_leak gives the right value" in done.out
    assert "counts: the solution loses points" in done.out


SPACES = """
from grader.checks import Assignment, Mistake, Number, given_text

def spaces(work):
    return work(given_text).count(" ") / len(work(given_text))

def symbols(work):
    return len(set(work(given_text)))

ASSIGNMENT = Assignment(
    [Number("spaces", spaces, mistakes=[Mistake(None, {spaces: lambda work: WRONG})]),
     Number("symbols", symbols)],
    twin=lambda work, rng, full: TWIN,
)
"""
MOVED = "work.text + ' ' * 500"


@pytest.mark.parametrize(
    ("wrong", "twin", "words"),
    [
        ("7", MOVED, None),
        ("1 / 0", MOVED, "spaces: an unnamed mistake raises ZeroDivisionError"),
        ("misspelt", MOVED, "spaces: an unnamed mistake raises NameError"),
        ("7", "work.text[::-1]", "spaces: the twin does not move its value"),
        ("7", "work.text + '@'", "The twin does not have the same characters"),
        ("7", "''", "spaces: on the twin, the reference raises ZeroDivisionError"),
        ("7", "rng.nothing", "Making the twin raises AttributeError"),
    ],
)
def test_a_references_mistakes_and_twin_are_tried(tmp_path, wrong, twin, words):
    (tmp_path / "own.py").write_text(SPACES.replace("WRONG", wrong).replace("TWIN", twin))
    entry = "{title: A, points: 1, next_step: B}"
    checks = f"checks: {{spaces: {entry}, symbols: {entry}}}"
    (tmp_path / "own.yaml").write_text(
        f"extends: default\nreference: own.py\ntext: {{name: input.txt}}\n{checks}"
    )
    rubric = load_rubric(tmp_path / "own.yaml")
    found = weaknesses(rubric, load_assignment(rubric), Work(greek(2000)))
    assert [each[: len(words)] for each in found] == ([words] if words else [])


@pytest.mark.parametrize(
    ("command", "file"),
    [
        ("gradescope", "autograder.zip"),
        ("reference", "default.expected.yaml"),
        ("reference", "default.checkpoints.md"),
    ],
)
def test_only_a_file_of_ours_is_replaced(admin, tmp_path, next_term, command, file):
    with zipfile.ZipFile(tmp_path / file, "w") as archive:
        archive.writestr("run_autograder", "of another tool")
    before = (tmp_path / file).read_bytes()
    with pytest.raises(UsageError, match=f"{file} already exists"):
        admin(command, "--corpus", next_term)
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [before]
    (tmp_path / file).unlink()
    assert [admin(command, "--corpus", next_term).status for _ in range(2)] == [0, 0]


def test_gradescope_asks_for_the_rubrics_memory_and_computed_points(admin, tmp_path, next_term):
    question = "{title: Why, points: 5, manual: true, prompt: 'Why?'}"
    rubric = f"extends: default\nlimits: {{memory: 5G}}\nchecks: {{why: {question}}}"
    (tmp_path / "own.yaml").write_text(rubric)
    done = admin("gradescope", "--rubric", "own.yaml", "--corpus", next_term)
    assert "100 points, 6 GB of memory" in done.out


def test_arguments_are_taken_as_typed(admin, tmp_path):
    (tmp_path / "course").mkdir()
    admin("init", "cour[s]e $HOME")
    assert (tmp_path / "cour[s]e $HOME" / "rubric.yaml").is_file()


@pytest.mark.parametrize("wrong", ["", "grade", "init", "schema all", "gradescope --minutes 1"])
def test_a_wrong_call_exits_with_2(admin, wrong):
    done = admin(*wrong.split())
    assert done.status == 2 and "Usage: grade-admin" in done.err


def test_help_loads_none_of_the_work():
    done = run("grade-admin", "-h", env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert "gradescope" in done.stdout and "click" in done.stderr
    assert not re.findall(r"\b(torch|numpy|pydantic|flask|jinja2)\b", done.stderr)


@pytest.mark.parametrize("name", ["rubric", "result"])
def test_the_published_schemas_are_current(admin, name):
    jsonschema.Draft202012Validator.check_schema(schema(name))
    remedy = f"grade-admin schema {name} > docs/schemas/{name}.schema.json"
    assert json.loads(admin("schema", name).out) == schema(name), remedy


def test_real_rubrics_and_results_validate_and_wrong_ones_do_not(results):
    rubrics, outcomes = (
        jsonschema.Draft202012Validator(schema(name)) for name in ("rubric", "result")
    )
    rubrics.validate(yaml.safe_load(load_rubric("names").path.read_bytes()))
    for result in results.values():
        outcomes.validate(result)
    assert not rubrics.is_valid({"extends": "default", "checks": {"loss": {"pionts": 1}}})
    assert not outcomes.is_valid({**results["plain"], "score": "full"})
