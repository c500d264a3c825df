"""Files as people hand them in: each gives the same code as a clean one, or a clear refusal."""

import io
import json
import os
import zipfile

import nbformat
import pytest
from helpers import cells_of, notebook_bytes, read_results, run_grade, write_notebook

from grader.intake.collecting import collect
from grader.intake.entries import Unreadable
from grader.intake.submission import open_submission
from grader.rubric.loading import load_rubric
from grader.rubric.wording import fill

RUBRIC = load_rubric()
CELLS = ("text = open('input.txt').read()", "def f():\n    a = 'café'\n\n    return a")
CLEAN = notebook_bytes(CELLS)
TEXT = json.dumps(json.loads(CLEAN), indent=1, ensure_ascii=False)
needs_links = pytest.mark.skipif(os.name != "posix", reason="symbolic links")


def changed(every_cell=None, **top):
    content = json.loads(CLEAN) | top
    for cell in content["cells"]:
        cell.update(every_cell or {})
    return json.dumps(content).encode()


def zipped(members, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", method) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def opened(path, content=None, limits=RUBRIC.limits):
    if content is not None:
        path.write_bytes(content)
    [hand_in] = collect([path], limits.upload).hand_ins
    return open_submission(hand_in, RUBRIC.text, limits)


def refusal(*arguments):
    with pytest.raises(Unreadable) as caught:
        opened(*arguments)
    return fill(RUBRIC.messages[caught.value.message], facts=caught.value.facts)


VERSION_3 = {"worksheets": [{"cells": [{"cell_type": "code", "input": each} for each in CELLS]}]}
SAVED = {
    "bom.ipynb": TEXT.encode("utf-8-sig"),
    "crlf.ipynb": TEXT.replace("\n", "\r\n").replace("\\n", "\\r\\n").encode(),
    "utf16.ipynb": TEXT.encode("utf-16"),
    "ansi.ipynb": TEXT.encode("cp1252"),
    "padded.ipynb": b"\n " + CLEAN + b"\0\0\x1a",
    "version3.ipynb": json.dumps(VERSION_3).encode(),
    "same_ids.ipynb": changed({"id": "pasted"}),
    "cell_type.ipynb": changed({"cell_type": "Code"}),
    "metadata.ipynb": changed({"metadata": 3}, metadata=[], nbformat="four"),
    "wrong_language.ipynb": changed(metadata={"kernelspec": {"language": "R"}}),
    "outputs.ipynb": changed({"outputs": [{"text": "x" * 5_000_000}]}),
    "Zoë [1].IPYNB": CLEAN,
    "twice.ipynb (1).ipynb": CLEAN,
    "notepad.ipynb.txt": CLEAN,
    "download.json": CLEAN,
    "renamed.py": CLEAN,
    "bare": CLEAN,
    "mac.zip": zipped({"__MACOSX/._a.ipynb": b"\0\5", "a/.DS_Store": b"", "a/a.ipynb": CLEAN}),
    "windows.zip": zipped({"a\\.ipynb_checkpoints\\a.ipynb": b"{}", "a\\a.ipynb": CLEAN}),
    "nested.zip": zipped({"inner.zip": zipped({"a.ipynb": CLEAN})}),
    "printout.zip": zipped({"a.pdf": b"%PDF", "a.ipynb": CLEAN, "old.ipynb": CLEAN[:99]}),
}
REFUSED = {
    "empty.ipynb": (b" \r\n", "is empty"),
    "cut.ipynb": (CLEAN[:70], "cut off"),
    "last_brace.ipynb": (CLEAN[:-1], "cut off"),
    "comma.ipynb": (CLEAN[:-2] + b",\n}", "at line"),
    "tail.ipynb": (CLEAN + b"x", "at line"),
    "merge.ipynb": (b"{\n<<<<<<< HEAD\n1\n=======\n2\n>>>>>>> main\n}", "merge conflict"),
    "page.ipynb": (b"\n<!DOCTYPE html><html></html>", "web page"),
    "print.pdf": (b"%PDF-1.4", "PDF"),
    "script.R": (b"x <- 1", "written in R"),
    "r.ipynb": (
        changed({"source": "x <- 1"}, metadata={"language_info": {"name": "R"}}),
        "written in R",
    ),
    "lfs.ipynb": (b"version https://git-lfs.github.com/spec/v1\n", "LFS"),
    "list.ipynb": (b"[]", "not a Jupyter notebook"),
    "deep.ipynb": (b'{"cells": ' + b"[" * 100_000, "not a Jupyter notebook"),
    "work.rar": (b"Rar!\x1a", "not a Jupyter notebook"),
    "cells.ipynb": (notebook_bytes(["1"] * 5001), "5,000 cells"),
    "nothing.zip": (zipped({"notes.md": b"hello"}), "holds no notebook"),
    "cut.zip": (zipped({"a.ipynb": CLEAN})[:80], "cannot be read"),
    "bzip.zip": (zipped({"a.ipynb": CLEAN}, zipfile.ZIP_BZIP2), "deflate"),
}


@pytest.mark.parametrize("name", SAVED)
def test_the_way_of_saving_changes_nothing(tmp_path, name):
    assert opened(tmp_path / name, SAVED[name]).notebook.cells == CELLS


@pytest.mark.parametrize("name", REFUSED)
def test_a_refusal_names_the_file_and_the_cause(tmp_path, name):
    content, cause = REFUSED[name]
    message = refusal(tmp_path / name, content)
    assert cause in message
    assert name in message or "a.ipynb" in message


@pytest.mark.parametrize("limit", ["upload", "unpacked"])
def test_a_zip_may_not_expand_past_the_limit(tmp_path, limit):
    limits = RUBRIC.limits.model_copy(update={limit: 10**6})
    content = zipped({"a.ipynb": CLEAN + b" " * 2 * 10**6})
    assert "over the limit of 1 MB" in refusal(tmp_path / "a.zip", content, limits)


def test_only_plain_members_of_a_zip_reach_the_notebook(tmp_path):
    link = zipfile.ZipInfo("link")
    link.external_attr = 0o120777 << 16
    data = b'{"metadata": 1}'
    members = {"a.ipynb": CLEAN, "../up": b"1", link: b"a", "d/" * 2000 + "f": b"", "m.json": data}
    assert opened(tmp_path / "a.zip", zipped(members)).files == {("m.json",): data}


def test_neighbours_come_along_only_when_asked_for_and_never_a_reference(tmp_path):
    for name, source in (("one", "a = 1"), ("two", "import one"), ("unused", "b = 1")):
        (tmp_path / f"{name}.py").write_text(source)
    (tmp_path / "answers.py").write_text("from grader.checks import Assignment")
    write_notebook(tmp_path / "more.ipynb", ["c = 1"])
    cells = ["import os, two as t, answers", "%run more.ipynb"]
    notebook = write_notebook(tmp_path / "a.ipynb", cells)
    assert opened(notebook).files == {}
    assert "--trust" in collect([notebook], 10**6).hand_ins[0].doubts[0]
    [hand_in] = collect([notebook], 10**6, neighbours=True).hand_ins
    submission = open_submission(hand_in, RUBRIC.text, RUBRIC.limits)
    assert set(submission.files) == {("one.py",), ("two.py",), ("more.ipynb",)}


def test_a_folder_with_one_notebook_lends_it_no_module(tmp_path):
    (tmp_path / "solution.py").write_text("answer = 42")
    write_notebook(tmp_path / "a.ipynb", ["from solution import *"])
    assert len(collect([tmp_path], 10**6).hand_ins[0].entries) == 1
    assert len(collect([tmp_path], 10**6, neighbours=True).hand_ins[0].entries) == 2


@pytest.mark.parametrize("line", ["%run helpers.ipynb", '%run -i "./helpers"', "import helpers"])
def test_a_notebook_that_the_graded_one_runs_comes_along(tmp_path, line):
    members = {
        "helpers.ipynb": changed({"outputs": [{"text": "x"}]}),
        "main.ipynb": notebook_bytes([line, "n = 1\n" * 50]),
    }
    submission = opened(tmp_path / "a.zip", zipped(members))
    assert (submission.file, submission.choice) == ("main.ipynb", None)
    [content] = submission.files.values()
    assert [each["source"] for each in nbformat.reads(content, 4).cells] == list(CELLS)
    assert CELLS[0] in submission.source


@needs_links
def test_the_instructors_links_are_followed_and_a_students_are_not(tmp_path):
    write_notebook(tmp_path / "elsewhere/work.ipynb", CELLS)
    (tmp_path / "in/bob").mkdir(parents=True)
    (tmp_path / "in/ann").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "in/bob/work.ipynb").symlink_to(tmp_path / "elsewhere/work.ipynb")
    (tmp_path / "in/bob/loop").symlink_to("loop")
    ann, bob = collect([tmp_path / "in"], 10**6).hand_ins
    assert open_submission(ann, RUBRIC.text, RUBRIC.limits).notebook.cells == CELLS
    with pytest.raises(Unreadable) as caught:
        open_submission(bob, RUBRIC.text, RUBRIC.limits)
    assert "link" in caught.value.facts["detail"]


MARKDOWN = "# Files in C:\\Users\n\nThe trigram's losses are 1.9532 and 2.0684."


def commented(text):
    return "\n".join(f"# {line}" for line in text.split("\n"))


def colab(cells):
    note = "# Commented out IPython magic to ensure Python compatibility.\n"
    code = [note + commented(cell) if cell.startswith("%") else cell for cell in cells]
    head = '# -*- coding: utf-8 -*-\n"""a.ipynb\n\nAutomatically generated by Colab.\n"""'
    return "\n\n".join([head, f'"""{MARKDOWN}\n"""', *code])


def jupytext(cells):
    code = [f"# %%\n{'# ' * cell.startswith('%')}{cell}" for cell in cells]
    head = "# ---\n# jupyter:\n#   jupytext:\n#     formats: py:percent\n# ---"
    return "\n\n".join([head, f"# %% [markdown]\n{commented(MARKDOWN)}", *code])


def nbconvert(cells):
    def python(cell):
        first, _, body = cell.partition("\n")
        name, _, rest = first.lstrip("%").partition(" ")
        if first.startswith("%%"):
            return f"get_ipython().run_cell_magic({name!r}, {rest!r}, {body!r})"
        return f"get_ipython().run_line_magic({name!r}, {rest!r})" if first[0] == "%" else cell

    code = [f"# In[{number}]:\n\n\n{python(cell)}" for number, cell in enumerate(cells, 1)]
    return "\n\n\n".join(["#!/usr/bin/env python\n# coding: utf-8", commented(MARKDOWN), *code])


def test_a_string_in_a_colab_export_is_not_taken_for_markdown(tmp_path):
    cells = ('a = """\nx\n\n"""', "b = 1", 'c = """y\n"""')
    assert opened(tmp_path / "a.py", colab(cells).encode()).notebook.cells == cells


def test_exports_and_zips_earn_the_same_and_refusals_no_score(tmp_path):
    read, codec, counts, fit, *rest = cells_of()[:8]
    functions, _, call = fit.rpartition("\n\n")
    module = ["%%writefile tools.py\n" + functions, "from tools import by_rows, fit"]
    cells = [read, codec, f"%%time\n{counts}", *module, f"%time {call}", *rest]
    files = {
        f"{export.__name__}.py": export(cells).replace("\n", "\r\n").encode("utf-8-sig")
        for export in (colab, jupytext, nbconvert)
    }
    members = {"w/a.ipynb": notebook_bytes(cells[:3] + cells[4:]), "w/tools.py": functions}
    files |= {"module.zip": zipped(members), "empty.ipynb": b""}
    (tmp_path / "in").mkdir()
    for name, content in files.items():
        (tmp_path / "in" / name).write_bytes(content)
    done = run_grade(tmp_path / "in", "--out", tmp_path / "out")
    results = read_results(tmp_path / "out")
    assert done.returncode == 2
    assert results.pop("empty")["score"] is None
    outcomes = {name: (result["score"], result["problems"]) for name, result in results.items()}
    assert outcomes == dict.fromkeys(("colab", "jupytext", "nbconvert", "module"), (100, []))
