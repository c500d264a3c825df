"""A class of 60 from its download to the gradebook, by two reviewers with keyboards."""

import csv
import json
import subprocess
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from urllib.parse import urlsplit

from browsing import needs_browser, open_browser
from helpers import command, notebook_bytes, run_grade
from selenium.common import WebDriverException
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.wait import WebDriverWait

RUBRIC = """
extends: default
checks:
  why: {title: Why smooth, points: 4, manual: true, prompt: Why add one to every count?}
"""
READ = "text = open('input.txt').read()\nprint(len(text))"
RIGHT = [READ, "letters = sorted(set(text))\nprint(len(letters))"]
TYPED = [*RIGHT, "loss = 2.4549\nprint('loss', loss)"]
ANSWER = "We add one to every count so that no pair is impossible."
STUDENTS = range(1, 61)
UNREADABLE, TYPISTS, MARKED_IN_THE_FILE = 60, range(1, 6), range(13, 60)


def write_download(folder):
    with zipfile.ZipFile(folder / "submissions.zip", "w") as download:
        for number in STUDENTS:
            notebook = json.loads(notebook_bytes(TYPED if number in TYPISTS else RIGHT))
            notebook["cells"].append({"cell_type": "markdown", "source": ANSWER, "metadata": {}})
            content = "no notebook" if number == UNREADABLE else json.dumps(notebook)
            download.writestr(f"student_{1000 + number}_{9000 + number}_step1.ipynb", content)
    rows = [f'"Number {number:02}, Student",{1000 + number},A,' for number in STUDENTS]
    export = ["Student,ID,Section,Step 1 (77)", "    Points Possible,,,104", *rows]
    (folder / "export.csv").write_text("\n".join(export))
    (folder / "rubric.yaml").write_text(RUBRIC)


@contextmanager
def serving(out, port=0):
    """It ends as in a power cut."""
    arguments = [command("grade-admin"), "review", out, f"--port={port}"]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server.stdout.readline().strip()
        finally:
            server.kill()


class Reviewer:
    def __init__(self, browser):
        self.browser = browser

    def wait(self, script):
        waiting = WebDriverWait(self.browser, 60, 0.05, [WebDriverException])
        return waiting.until(lambda browser: browser.execute_script(f"return {script}"))

    def type(self, *keys):
        ActionChains(self.browser).send_keys(*keys).perform()

    def go(self, *keys):
        """Keys that lead to another page."""
        self.browser.execute_script("window.old = true")
        self.type(*keys)
        self.wait("!window.old && document.readyState == 'complete'")

    def start(self, link, name):
        self.browser.get(link)
        self.wait("document.activeElement.name == 'name'")
        self.go(name, Keys.ENTER)

    def text(self, selector):
        return self.wait(f"document.querySelector({selector!r}).innerText")

    def mark_all(self, points):
        """From the queue, until it comes back to it."""
        self.go("n")
        while "/student" in self.browser.current_url:
            self.go(points, Keys.ENTER)


@needs_browser
def test_from_download_to_gradebook_and_feedback(tmp_path):
    write_download(tmp_path)
    given = ["submissions.zip", "--out=out", "--rubric=rubric.yaml", "--gradebook=export.csv"]
    done = run_grade(*given, cwd=tmp_path)
    assert done.returncode == 2, done.stdout + done.stderr  # for the unreadable one
    out = tmp_path / "out"
    assert set(grades(out).values()) == {""}  # no incomplete score passes for a final one

    with open_browser(1280) as desktop, open_browser(360) as phone:
        ann, ben = Reviewer(desktop), Reviewer(phone)
        with serving(out) as link:
            ann.start(link, "Ann")
            ben.start(link, "Ben")
            assert ben.text(".score").startswith("60 of 60")
            ann.go("n")
            ben.go("n")
            assert "not graded" in ann.text("h1") and "Number 01" in ben.text("h1")
            assert "typed" in ben.text("details[open]") and "2.4549" in ben.text("#notebook")
            assert phone.execute_script("return document.documentElement.scrollWidth") <= 360
            ann.go("0m", "Send it again", Keys.ENTER)
            assert "Number 02" in ann.text("h1")

            ben.go("2am", "Close", Keys.ENTER)
            assert "and 4 more" in ben.text("#said") and ANSWER in ben.text("details[open]")
            ann.go("1", Keys.ENTER)
            assert "Ben" in ann.text("details[open] .refusal")
            assert "Ben gave 2" in ann.text("details[open] .decided")
            ann.go(Keys.ENTER)  # what she typed is still there
        ann.type("4", Keys.ENTER)
        assert "did not answer" in ann.text("details[open] .refusal:not([hidden])")
        # A third reviewer works in the file, which also keeps this test short.
        with (out / "overrides.csv").open("a") as file:
            file.writelines(f"{1000 + number},why,1,,Cy\n" for number in MARKED_IN_THE_FILE)

        with serving(out, urlsplit(link).port) as link:
            page = desktop.current_url
            desktop.get(link)
            desktop.get(page)
            ann.go(Keys.ENTER)
            ann.go("q")
            phone.get(link)
            with ThreadPoolExecutor(2) as both:
                list(both.map(Reviewer.mark_all, (ann, ben), ("4", "3")))
            desktop.get(link)
            assert "Nothing waits" in ann.text(".score")
            desktop.get(link.replace("/?", "/class/index.html?"))  # it comes with the other files

    decisions = list(csv.DictReader((out / "overrides.csv").read_text("utf-8-sig").splitlines()))
    marks = [each for each in decisions if each["check"] == "why"]
    assert len(marks) == 59 and {each["reviewer"] for each in marks} == {"Ann", "Ben", "Cy"}
    expected = {UNREADABLE: 0}
    for each in marks:
        number = int(each["student"][-2:])
        loss = 1 if number == 2 else 2 if number in TYPISTS else 0
        expected[number] = 8 + loss + {"Ann": 4, "Ben": 3, "Cy": 1}[each["reviewer"]]
    assert {number: float(grade) for number, grade in grades(out).items()} == expected
    with zipfile.ZipFile(out / "feedback.zip") as feedback:
        assert len(feedback.namelist()) == 60
        assert b"Close" in feedback.read("student_1003_9003_feedback.ipynb")


def grades(out):
    rows = list(csv.reader((out / "gradebook.csv").read_text("utf-8-sig").splitlines()))
    return {int(row[1]) - 1000: row[3] for row in rows[2:]}
