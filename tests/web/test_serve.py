"""`grade-admin serve` with the real pipeline. test_students.py has the rest, with a stub."""

import subprocess

import psutil
import pytest
import requests
from bs4 import BeautifulSoup
from helpers import ROOT, cells_of, command, needs_sandbox, notebook_bytes, run

RUBRIC = "extends: default\nchecks: {codec: {hidden: true}}\nlimits: {cell_timeout: 600}"
CELLS = cells_of()[:2]  # the text, the vocabulary and the codec


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("course")
    (folder / "rubric.yaml").write_text(RUBRIC)
    (scratch := folder / "t").mkdir()
    options = ["--port=0", "--rubric=rubric.yaml", "--token-file=token", "--patience=2", "--jobs=2"]
    with subprocess.Popen(
        [command("grade-admin"), "serve", *options],
        cwd=folder,
        env={"HOME": str(folder), "TMPDIR": str(scratch)},
        stdout=subprocess.PIPE,
        text=True,
    ) as process:
        try:
            link = process.stdout.readline().strip()
            assert link.startswith("http://127.0.0.1:")
            assert link.endswith(f"/?token={(folder / 'token').read_text().strip()}")
            yield link, psutil.Process(process.pid), folder
        finally:
            process.terminate()
    assert not list(scratch.glob("grader-*"))


def send(link, cells, form="json", **options):
    files = {"file": ("Åse.ipynb", notebook_bytes(cells))}
    return requests.post(f"{link}&as={form}", files=files, **options)


@needs_sandbox
def test_a_notebook_with_the_snippet_in_it_is_graded_without_the_hidden_check(server):
    link = server[0]
    snippet = BeautifulSoup(requests.get(link).text, "html.parser").find(id="snippet").text
    result = send(link, [*CELLS, snippet]).json()
    assert (result["score"], result["max_score"], result["problems"]) == (8, 94, [])
    assert result["file"] == "Åse.ipynb"
    assert "codec" not in [check["id"] for check in result["checks"]]


@needs_sandbox
def test_a_notebook_sees_no_upload_rubric_token_or_solution(server):
    link, _, folder = server
    look = f"import glob\nprint('found', glob.glob({str(folder / 't/grader-uploads-*/*')!r}))"
    private = [folder / "rubric.yaml", folder / "token", ROOT / "reference/step1/solution.py"]
    reads = [f"print('read', len(open({str(path)!r}).read()))" for path in private]
    page = send(link, [look, *reads], "html").text
    printed = "".join(each.text for each in BeautifulSoup(page, "html.parser").select(".output"))
    assert "found []" in printed and "read " not in printed


@needs_sandbox
def test_endless_loops_do_not_starve_the_rest_and_a_dead_server_is_replaced(server):
    link, process, _ = server
    process.children()[0].kill()
    asleep = ["import time\nwhile True: time.sleep(1)"]
    with (
        send(link, asleep, "progress", stream=True) as first,
        send(link, asleep, "progress", stream=True),
    ):
        assert send(link, CELLS, "text").text.startswith("Åse: 8 of 94")
        assert "loop that never ends" in first.text


def test_there_is_no_start_without_the_sandbox():
    done = run("grade-admin", "serve", env={"GRADER_PLAIN_KERNEL": "1"})
    assert done.returncode == 2 and "cannot isolate" in done.stderr and "--trust" not in done.stderr
    assert run("grade-admin", "serve", "--trust").returncode == 2
