"""The students' server over real sockets, with a stub in place of the pipeline."""

import logging
import os
import shutil
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace
from xml.etree import ElementTree

import pytest
import requests
import yaml
from browsing import needs_browser, open_browser
from helpers import ROOT
from made_up import check, hiding, result
from waitress.server import create_server

from grader.records.result import Problem
from grader.web.checking import Checker, file_name
from grader.web.queue import Bounds, Queue
from grader.web.students import server_settings, students_app

MARKUP = "<img src=x onerror=\"document.title='planted'\">"
needs_curl = pytest.mark.skipif(not shutil.which("curl"), reason="no curl")


def stub(path, stop):
    """The file's content says what happens. It comes back as a note."""
    text = path.read_text()
    if text == "loop":
        assert stop.wait(30)
    if text == "fault":
        raise RuntimeError("the reference's secret")
    if text == "empty":
        return result(score=None, checks=(), problems=(Problem(kind="unreadable", message="No"),))
    lost = check("counts", "fail", cell=1, line=1), check("val_loss", "fail")
    return result(*lost, cells=[text], notes=(text,), file=path.name)


@contextmanager
def serving(folder, **bounds):
    bounds = Bounds(**{"jobs": 2, "queue": 20, "rate": 1000, "patience": 60} | bounds)
    checker = Checker(stub, hiding("val_loss"), Queue(bounds), folder)
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    app = students_app(checker, "t0ken", 10_000)
    server = create_server(app, host="127.0.0.1", port=0, **server_settings(bounds, 10_000))
    threading.Thread(target=server.run, daemon=True).start()
    link = f"http://127.0.0.1:{server.effective_port}/?token=t0ken"
    yield SimpleNamespace(link=link, port=int(server.effective_port), queue=checker.queue)
    until(lambda: not list(folder.iterdir()))  # no upload is kept
    server.task_dispatcher.shutdown()


@pytest.fixture
def server(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("uploads")) as running:
        yield running


def until(condition):
    for _ in range(1000):
        if condition():
            return
        time.sleep(0.02)
    pytest.fail("It never happened.")


def send(server, text, accept="*/*", name="ada.ipynb"):
    return requests.post(server.link, files={"file": (name, text)}, headers={"Accept": accept})


@contextmanager
def looping(server):
    """An upload that never ends, from a sender who hangs up afterwards."""
    with socket.create_connection(("127.0.0.1", server.port)) as sender:
        head = "POST /?token=t0ken HTTP/1.0\r\nHost: localhost\r\nContent-Length: 4\r\n\r\n"
        sender.sendall(f"{head}loop".encode())
        yield sender


@pytest.mark.parametrize("form", ["text", "json", "html", "frame", "tar", "progress"])
def test_no_reply_has_a_hidden_check_or_the_whole_total(server, form):
    text = requests.post(f"{server.link}&as={form}", b"mine").text
    assert "title of counts" in text and "82" in text and "91" in text
    assert not [
        word for word in ('"val_loss', ": val_loss", "Validation loss", "of 100") if word in text
    ]


def test_the_form_follows_what_is_accepted(server):
    assert send(server, "mine").text.startswith("ada: 82 of 91\n")
    assert send(server, "mine", "application/json").json()["withheld"] == 1
    assert send(server, "mine", "text/html,*/*;q=0.8").text.lstrip().startswith("<!doctype")


@pytest.mark.parametrize(
    ("request_", "status", "words"),
    [
        ({}, 400, "curl -F"),
        ({"files": {"file": (None, "a.ipynb")}}, 400, "file=@"),
        ({"files": [("file", ("a", "1")), ("file", ("b", "2"))]}, 400, "one notebook"),
        ({"files": {"file": "1"}, "data": {"fail-under": "many"}}, 400, "number"),
        ({"files": {"file": "x" * 13_000}}, 413, "Clear the notebook's outputs"),
        ({"data": "x" * 13_000}, 413, "Clear the notebook's outputs"),
        ({"data": "fault"}, 503, "not your fault"),
    ],
)
def test_refusals_are_clear(server, request_, status, words):
    reply = requests.post(server.link, **request_)
    assert (reply.status_code, reply.headers["Content-Type"][:10]) == (status, "text/plain")
    assert words in reply.text and "secret" not in reply.text


@pytest.mark.parametrize(
    ("given", "made"),
    [
        ("../../a.ipynb", "a.ipynb"),
        ("C:\\me\\作业 1.py", "作业 1.py"),
        ("..", "notebook.ipynb"),
        ("a\0" * 500 + ".zip", "a\N{REPLACEMENT CHARACTER}" * 28 + ".zip"),
    ],
)
def test_an_uploads_name_is_only_a_name(given, made):
    assert file_name(given) == made


def test_a_crowd_gets_each_its_own_answer_or_try_again(tmp_path):
    with serving(tmp_path, rate=100) as server, ThreadPoolExecutor(25) as crowd:
        replies = list(crowd.map(lambda n: send(server, f"n{n}", "application/json"), range(120)))
    for n, reply in enumerate(replies):
        if reply.ok:
            assert reply.json()["notes"] == [f"n{n}"]
        else:
            assert "Try again in" in reply.text and reply.headers["Retry-After"]
    assert 10 <= sum(reply.ok for reply in replies) <= 100


def test_endless_loops_from_the_same_address_give_way(tmp_path):
    with serving(tmp_path, patience=0.1) as server, looping(server) as first:
        until(lambda: server.queue._running)
        with looping(server):
            until(lambda: len(server.queue._running) == 2)
            assert send(server, "honest").ok
            assert b"loop that never ends" in b"".join(iter(lambda: first.recv(999), b""))


@needs_curl
def test_the_actions_step_needs_only_curl(server, tmp_path):
    step = yaml.safe_load((ROOT / "action.yml").read_bytes())["runs"]["steps"][0]
    name = '-$(touch owned) "x";y.ipynb'

    def run(text, **inputs):
        (tmp_path / name).write_text(text)
        variables = dict.fromkeys(step["env"], "") | {"SERVER": server.link, "SUBMISSION": name}
        variables |= {"PATH": os.environ["PATH"], "RUNNER_TEMP": str(tmp_path), **inputs}
        variables |= {"GITHUB_OUTPUT": "output", "GITHUB_STEP_SUMMARY": "summary"}
        bash = ["bash", "-eo", "pipefail", "-c", step["run"]]
        return subprocess.run(bash, cwd=tmp_path, env=variables, capture_output=True, text=True)

    done = run("::error::mine", FAIL_UNDER="82.5", JUNIT="my results/junit.xml")
    first, *_, last = done.stdout.splitlines()
    assert (done.returncode, last) == (1, f"::{first.removeprefix('::stop-commands::')}::")
    outputs = dict(line.split("=") for line in (tmp_path / "output").read_text().splitlines())
    assert outputs["score"] == "82" and list(Path(outputs["reports"]).glob("*/report.html"))
    assert "82 of 91" in (tmp_path / "summary").read_text() and not (tmp_path / "owned").exists()
    assert ElementTree.parse(tmp_path / "my results/junit.xml").find("*").get("failures") == "1"
    assert [run("mine", FAIL_UNDER="82").returncode, run("empty").returncode] == [0, 2]
    refused = run("mine", SERVER=server.link + "x")
    assert refused.returncode == 3 and "token is missing or wrong" in refused.stdout


@needs_curl
def test_the_gitlab_example(server, tmp_path):
    job = yaml.safe_load((ROOT / "docs/examples/gitlab-ci.yml").read_bytes())["grade"]
    (tmp_path / "submission.ipynb").write_text("mine")
    variables = {"PATH": os.environ["PATH"], "GRADER_SERVER": server.link}
    script = ["sh", "-ec", "\n".join(job["script"])]
    done = subprocess.run(script, cwd=tmp_path, env=variables, capture_output=True, text=True)
    assert done.returncode == 0 and "82 of 91" in done.stdout
    kept = [*job["artifacts"]["paths"], job["artifacts"]["reports"]["junit"]]
    assert all((tmp_path / name).is_file() for name in kept)


@pytest.fixture
def paste(server, monkeypatch):
    """Runs the page's snippet, and gives what it displayed."""
    from bs4 import BeautifulSoup

    snippet = BeautifulSoup(requests.get(server.link).text, "html.parser").find(id="snippet").text
    shown = []
    monkeypatch.setattr("IPython.display.display", lambda data, raw: shown.append(data))
    return lambda: exec(snippet, {}) or "".join(each["text/html"] for each in shown)


def test_the_snippet_in_jupyter_and_while_being_graded(paste, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("JPY_SESSION_NAME", "course/mine.ipynb")
    assert not paste() and "Give the name" in capsys.readouterr().out
    (tmp_path / "mine.ipynb").write_text("saved words")
    monkeypatch.setenv("NOTEBOOK_GRADER", "1")
    assert not paste() and not capsys.readouterr().out
    monkeypatch.delenv("NOTEBOOK_GRADER")
    assert "saved words" in paste()


def test_the_snippet_in_colab(paste, monkeypatch):
    asked = SimpleNamespace(blocking_request=lambda kind, **_: {"ipynb": {kind: "live words"}})
    monkeypatch.setitem(sys.modules, "google.colab", SimpleNamespace(_message=asked))
    assert "live words" in paste()


@needs_browser
def test_the_page_in_a_browser(server, tmp_path):
    (tmp_path / "ada.ipynb").write_text(MARKUP)
    with open_browser() as browser:
        browser.get(server.link)
        status = browser.find_element("id", "status")
        with looping(server), looping(server):
            until(lambda: len(server.queue._running) == 2)
            browser.find_element("name", "file").send_keys(str(tmp_path / "ada.ipynb"))
            until(lambda: status.text == "You are number 1 in the queue.")
        until(lambda: status.text.startswith("Checked ada.ipynb"))
        text = browser.find_element("id", "report").text
        assert "Fix this first" in text and MARKUP in text and "planted" not in browser.title
        assert browser.execute_script("return document.documentElement.scrollWidth") <= 360
        for content, words in (("fault", "not your fault"), ("x" * 11_000, "larger than")):
            browser.execute_script(
                "const dataTransfer = new DataTransfer();"
                "dataTransfer.items.add(new File([arguments[0]], 'dropped.ipynb'));"
                "document.dispatchEvent(new DragEvent('drop', {dataTransfer}));",
                content,
            )
            until(lambda words=words: words in status.text)
        assert not browser.find_element("id", "report").text
