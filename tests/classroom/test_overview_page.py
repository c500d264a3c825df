"""index.html in a real browser."""

import os
import shutil

import pytest
from made_up_class import RUBRIC, hand_in, result
from selenium import webdriver
from selenium.webdriver.common.by import By

from grader.classroom.matching import match
from grader.classroom.overview import survey
from grader.classroom.roster import read_people
from grader.classroom.rows import row_of
from grader.records.result import Doubt, Problem
from grader.report.pages import Pages

DRIVER = shutil.which("chromedriver")
MARKUP = "<img src=x onerror=document.title=1></script>"
FLAGS = (
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
)

pytestmark = pytest.mark.skipif(not DRIVER, reason="no chromedriver")


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    folder = tmp_path_factory.mktemp("class")
    doubt = Doubt(kind="runner_up", message="Two tables fit.")
    refusal = Problem(kind="unreadable", message="It is cut off.")
    results = [
        result("ada", score=100, code_fingerprint="a"),
        result("bao #1 50%", {"probabilities": "No smoothing"}, code_fingerprint="a", late=True),
        result("jose", {"counts": "All zeros?", "loss": "No minus"}, score=3, review=(doubt,)),
        result("mal", score=None, checks=(), problems=(refusal,)),
        result("oy", {"counts": "All zeros?"}),
    ]
    (folder / "roster.csv").write_text(
        f"Name,Username,Email\nÁda L,ada,al@x.edu\nJosé Núñez,jose\nM{MARKUP},mal\nZ{MARKUP},zoe\n"
        "Øy D\u2019Arcy,oy\n",
        encoding="utf-8",
    )
    hand_ins = [hand_in(each.submission) for each in results]
    people = read_people(folder / "roster.csv")[1]
    overview = survey([*map(row_of, results)], hand_ins, people, match(people, hand_ins), RUBRIC)
    pages = Pages(RUBRIC)
    for each in results[:2]:
        (folder / each.submission).mkdir()
        (folder / each.submission / "report.html").write_text(f"<title>{each.submission}</title>")
    (folder / "index.html").write_bytes(pages.render("index.html.j2", overview=overview).encode())
    return folder / "index.html"


@pytest.fixture(scope="module")
def browser():
    options = webdriver.ChromeOptions()
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0
    for flag in (*FLAGS, *["--no-sandbox"] * is_root):
        options.add_argument(flag)
    with webdriver.Chrome(options, webdriver.ChromeService(DRIVER)) as driver:
        yield driver


@pytest.fixture
def page(browser, index):
    browser.get(index.as_uri())
    return browser


def column(page, number):
    cells = page.find_elements(By.CSS_SELECTOR, f"#students tbody td:nth-child({number})")
    return [cell.text.split("\n")[0] for cell in cells if cell.is_displayed()]


def test_scores_sort_as_numbers(page):
    button = page.find_element(By.XPATH, "//button[.='Score']")
    button.click()
    scores = column(page, 2)
    assert (scores[:3], scores[-1]) == (["", "none", "3"], "100")
    button.click()
    assert column(page, 2) == scores[::-1]


@pytest.mark.parametrize(
    ("typed", "found"),
    [
        ("NUNEZ jos", ["José Núñez"]),
        ("smoothing", ["bao #1 50%"]),
        ("al@x", ["Áda L"]),
        ("oy d'arcy", ["Øy D\u2019Arcy"]),
        ("late", ["bao #1 50%"]),
        ("absent", [f"Z{MARKUP}"]),
        ("zeros", ["José Núñez", "Øy D\u2019Arcy"]),
        ("same code", ["Áda L", "bao #1 50%"]),
        ("nobody", []),
    ],
)
def test_search(page, typed, found):
    page.find_element(By.ID, "search").send_keys(typed)
    assert column(page, 1) == found
    assert page.find_element(By.ID, "shown").text == f"{len(found)} of 6"


def test_a_mistake_links_to_who_made_it(page):
    page.find_element(By.XPATH, "//tr[th/text()='No smoothing']/td[2]/a").click()
    assert page.title == "bao #1 50%"


def test_names_are_in_order_whatever_their_accents(page):
    initials = [name[0] for name in column(page, 1)]
    assert initials == list("ÁbJMØZ")
    page.find_element(By.XPATH, "//button[.='Student']").click()
    assert [name[0] for name in column(page, 1)] == initials


def test_the_costliest_task_comes_first_and_its_number_shows_who(page):
    task = page.find_element(By.CSS_SELECTOR, ".task")
    assert f"{2 * RUBRIC.checks['counts'].points:g} points lost by 2" in task.text
    task.find_element(By.LINK_TEXT, "2").click()
    assert column(page, 1) == ["José Núñez", "Øy D\u2019Arcy"]
    page.find_element(By.ID, "group").click()
    assert len(column(page, 1)) == 6


def test_back_keeps_the_sort_and_the_search(page):
    page.find_element(By.ID, "search").send_keys("same code")
    page.find_element(By.XPATH, "//button[.='Score']").click()
    page.find_element(By.CSS_SELECTOR, "#students tr:not([hidden]) a").click()
    page.back()
    assert column(page, 1) == ["bao #1 50%", "Áda L"]
    page.refresh()
    assert column(page, 1) == ["bao #1 50%", "Áda L"]
    assert page.find_element(By.ID, "search").get_property("value") == "same code"


def test_what_needs_a_look_is_listed(page):
    assert MARKUP in page.find_element(By.XPATH, "//tr[th='Unreadable file']").text
    assert f"Z{MARKUP}" in page.find_element(By.XPATH, "//tr[th='Handed in nothing']").text
    assert "José" in page.find_element(By.XPATH, "//tr[th='Another mistake fits as well']").text


def test_student_text_stays_text(page):
    assert f"M{MARKUP}" in column(page, 1)
    assert not page.find_elements(By.CSS_SELECTOR, "img, [src], link")
    assert page.title.startswith("The class")


def test_it_fits_a_phone(page):
    size = {"width": 360, "height": 740, "deviceScaleFactor": 1, "mobile": True}
    page.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)
    width = page.execute_script("return document.documentElement.scrollWidth")
    page.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})
    assert width == 360
