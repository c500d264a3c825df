"""A class of 60 from its download to the gradebook, by two reviewers with keyboards."""

import csv
import json
import subprocess
import zipfile
from contextlib import contextmanager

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
TYPED = [READ, "print('vocabulary size', 65)"]
ANSWER = "We add one to every count so that no pair is impossible."
STUDENTS = range(1, 61)
UNREADABLE, TYPISTS, MARKED_ONE_BY_ONE = 60, range(1, 54), range(54, 60)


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
