"""index.html in a real browser."""

import os
import shutil

import pytest
from helpers import cells_of, run_grade, write_notebook
from selenium import webdriver
from selenium.webdriver.common.by import By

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
    write_notebook(folder / "in/ada.ipynb", cells_of()[:8])
    write_notebook(folder / "in/bao #1 50%.ipynb", cells_of("mistakes/no_smoothing")[:8])
    write_notebook(folder / "in/jose.ipynb", ["print(len(open('input.txt').read()))"])
    (folder / "in/mal.ipynb").write_text("{")
    (folder / "roster.csv").write_text(
        f"Name,Username,Email\nAda L,ada,al@x.edu\nJosé Núñez,jose\nM{MARKUP},mal\nZ{MARKUP},zoe\n",
        encoding="utf-8",
    )
    run_grade("in", "--out", "out", "--roster", "roster.csv", cwd=folder)
    return folder / "out/index.html"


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
    assert (scores[:2], scores[3]) == (["none", "3"], "100")
    button.click()
    assert column(page, 2) == scores[::-1]


@pytest.mark.parametrize(
    ("typed", "found"),
    [
        ("NUNEZ jos", ["José Núñez"]),
        ("smoothing", ["bao #1 50%"]),
        ("al@x", ["Ada L"]),
        ("nobody", []),
    ],
)
def test_search(page, typed, found):
    page.find_element(By.ID, "search").send_keys(typed)
    assert column(page, 1) == found
    assert page.find_element(By.ID, "shown").text == f"{len(found)} of 4"


def test_a_mistake_links_to_who_made_it(page):
    page.find_element(By.XPATH, "//tr[th='No smoothing']//a").click()
    assert page.title.startswith("bao #1 50%: ")


def test_what_needs_a_look_is_listed(page):
    assert MARKUP in page.find_element(By.XPATH, "//tr[th='Unreadable file']").text
    assert f"Z{MARKUP}" in page.find_element(By.XPATH, "//tr[th='Handed in nothing']").text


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
