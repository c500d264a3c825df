"""The review pages and decisions, on a class that no notebook was run for."""

import csv
from concurrent.futures import ThreadPoolExecutor

import pytest
from bs4 import BeautifulSoup
from made_up_class import RUBRIC, result, with_check, write_class

from grader.classroom.folder import ClassFolder
from grader.classroom.overrides import Decision
from grader.records.result import Cell, Doubt, Problem, Student
from grader.web.desk import Desk
from grader.web.staff import staff_app

MARKUP = "<img src=x onerror=alert(1)>"
WITH_QUESTION = with_check(RUBRIC, "why", title="Why smooth", manual=True, prompt="Why?")


def doubt(kind, check):
    return {"review": (Doubt(kind=kind, check=check, message=f"Unsure of {check}."),)}


def the_class(rubric):
    junk = Problem(kind="unreadable", message="Not a notebook.")
    name = (Student(name=f"Søren O'Neil {MARKUP}"),)
    return [
        result("ada", {}, rubric, **doubt("undecided", "loss")),
        result("bao", {"codec": "Typed"}, rubric, **doubt("unfollowing", "codec")),
        result("cy", {"counts": "Swapped"}, rubric, **doubt("unfollowing", "counts")),
        result("di", {"counts": "Swapped"}, rubric),
        result("ed", {"counts": "Swapped"}, rubric),
        result("flo", {"counts": "Wrong?"}, rubric, code_fingerprint="1"),
        result("gus", {"counts": "Wrong?"}, rubric, code_fingerprint="2"),
        result("hal", {}, rubric, score=None, checks=(), notebook=(), problems=(junk,)),
        result("so & n#1", {}, rubric, students=name, notebook=(Cell(kind="code", source=MARKUP),)),
    ]


class Reviewer:
    def __init__(self, app, name):
        self.client = app.test_client()
        self.client.get("/?token=t0ken")
        self.client.post("/name", data={"name": name})

    def page(self, address="/", **query):
        reply = self.client.get(address, query_string=query or None, follow_redirects=True)
        assert reply.status_code == 200, reply.text
        return BeautifulSoup(reply.text, "html.parser")

    def queue(self, **query):
        return [link.text for link in self.page(**query).select("#queue a")]

    def next(self, **query):
        return self.page("/next", **query).main["data-student"]

    def form(self, student, check):
        """A function that saves the card, as it is now."""
        form = self.page("/student", id=student).select_one(f"[data-check={check}] form")
        shown = {each["name"]: each["value"] for each in form.select("input")}

        def save(for_all=False, **typed):
            sent = {name: value for name, value in shown.items() if name != "shared" or for_all}
            return self.client.post(f"/{form['action']}", data=sent | typed)

        return save


@pytest.fixture
def desk(tmp_path, request):
    rubric = getattr(request, "param", RUBRIC)
    desk = Desk(write_class(tmp_path, the_class(rubric), rubric))
    yield desk
    desk.write_soon().result()


@pytest.fixture
def app(desk):
    return staff_app(desk, "t0ken")


@pytest.fixture
def ann(app):
    return Reviewer(app, "Ánn")


@pytest.fixture
def ben(app):
    return Reviewer(app, "Ben")


def scores(desk, *ids):
    return [desk.folder.result(id_).score for id_ in ids]


def test_the_worst_doubt_comes_first_and_a_confirmed_one_leaves(ann, desk):
    assert ann.queue() == ["hal", "cy", "bao", "ada"]
    assert ann.form("cy", "counts")().json["go"] == "student?id=bao"
    assert ann.queue() == ["hal", "bao", "ada"] and ann.queue(show="decided") == ["cy"]
    assert ann.queue(topic="undecided") == ["ada"] and scores(desk, "cy") == [91]


def test_a_change_is_stored_with_who_and_when_and_can_be_taken_back(ann, desk, tmp_path):
    assert ann.form("cy", "counts")(points="7,5", comment="=One slip").status_code == 200
    [row] = csv.DictReader((tmp_path / "overrides.csv").read_text("utf-8-sig").splitlines())
    assert (row["student"], row["points"], row["reviewer"]) == ("cy", "7.5", "Ánn") and row["time"]
    assert "98.5" in ann.client.get("/class/grades.csv").text
    assert "=One slip" in ann.page("/class/cy/report.html").text
    ann.form("cy", "counts")(points="")
    assert scores(desk, "cy") == [91]


def test_a_shared_decision_spares_those_with_their_own_and_is_changed_together(ann, ben, desk):
    ben.form("ed", "counts")(points="1")
    assert "and 1 more" in ann.form("cy", "counts")(for_all=True, points="7").json["said"]
    assert scores(desk, "cy", "di", "ed", "flo") == [98, 98, 92, 91]
    ann.form("di", "counts")(for_all=True, points="8")
    assert scores(desk, "cy", "di", "ed") == [99, 99, 92]
    assert not ann.page("/student", id="flo").select("[name=shared]")


@pytest.mark.parametrize(
    ("theirs", "mine", "for_all", "status"),
    [
        (("cy", "counts"), "counts", False, 409),
        (("cy", "total"), "counts", False, 409),
        (("cy", "counts"), "total", False, 409),
        (("di", "counts"), "counts", True, 409),
        (("cy", "loss"), "counts", False, 200),
    ],
)
def test_nobody_is_overruled_unawares(ann, ben, desk, theirs, mine, for_all, status):
    save = ann.form("cy", mine)
    ben.form(*theirs)(points="3")
    reply = save(for_all, points="5")
    stored = [each.reviewer for each in desk.folder.decisions("cy")]
    assert reply.status_code == status and ("Ánn" in stored) == (status == 200)
    assert status == 200 or for_all or "Ben" in reply.text


def test_of_many_who_save_at_once_one_wins_and_the_rest_are_told(app, desk):
    saves = [Reviewer(app, f"r{n}").form("cy", "counts") for n in range(4)]
    with ThreadPoolExecutor(4) as pool:
        statuses = sorted(pool.map(lambda save: save(points="2").status_code, saves))
    assert statuses == [200, 409, 409, 409] and len(desk.folder.decisions("cy")) == 1


def test_a_decision_by_another_process_is_seen(ann, tmp_path):
    save = ann.form("cy", "counts")
    ClassFolder.open(tmp_path).decide([Decision("cy", "counts", 3, reviewer="Elsewhere")])
    assert "Elsewhere" in save(points="5").text and "cy" not in ann.queue()


def test_reviewers_are_sent_to_different_students(ann, ben):
    assert [ann.next(), ben.next(), ann.next(after="hal")] == ["hal", "cy", "bao"]
    assert ann.next(after="ada") == "hal"
    assert "Ben has this student open" in ann.page("/student", id="cy").text


@pytest.mark.parametrize("desk", [WITH_QUESTION], indirect=True)
def test_a_question_waits_until_it_has_points(ann):
    assert ann.form("di", "why")().status_code == 400
    ann.form("di", "why")(comment="Ask her")
    assert "di" in ann.queue(topic="question:why")
    ann.form("di", "why")(points="0")
    ann.form("ed", "total")(points="50")
    assert not {"di", "ed", "hal"} & set(ann.queue(topic="question:why"))


def test_a_wrong_entry_stores_nothing(ann, desk):
    save = ann.form("cy", "counts")
    for points in ("15", "-1", "+2", "nan", "1e1", "half"):
        assert "from 0 to 14" in save(points=points).text
    assert save(comment="x" * 20_000).status_code == save(check="nothing").status_code == 400
    assert not desk.folder.decisions("cy")


def test_names_are_found_and_stay_text(ann):
    assert ann.queue(show="all", search="ed") == ["ed"]  # not those who swapped
    [link] = ann.page(show="all", search="soren oneil").select("#queue a")
    page = ann.page(f"/{link['href']}")
    assert MARKUP in page.h1.text and MARKUP in page.select_one("#notebook").text and not page.img
    assert MARKUP in ann.page("/" + page.select_one("[data-key=r]")["href"]).text


def test_only_the_class_files_are_served(ann):
    assert ann.page("/class/index.html").select("#students")
    for name in ("overrides.csv", "cy/result.json", "../x", "nobody/report.html", "feedback.zip"):
        assert ann.client.get(f"/class/{name}").status_code == 404


def test_a_wrong_edit_of_the_overrides_is_named(ann, tmp_path):
    (tmp_path / "overrides.csv").write_text("student,check,points\ncy,counts,many\n")
    reply = ann.client.get("/")
    assert reply.status_code == 503 and "overrides.csv, line 2" in reply.text


def test_no_route_answers_without_the_token_or_to_another_origin(app, ann, desk):
    seen = ann.page("/student", id="cy").select_one("[name=seen]")["value"]
    stranger = app.test_client()
    stranger.set_cookie("grader-reviewer", "Eve")
    sent = {"query_string": {"id": "cy"}, "data": {"check": "counts", "points": "1", "seen": seen}}
    for rule in app.url_map.iter_rules():
        path = rule.rule.replace("<path:name>", "grades.csv")
        for method in rule.methods:
            for client, headers in ((stranger, {}), (ann.client, {"Origin": "http://localhost:9"})):
                reply = client.open(path, method=method, headers=headers, **sent)
                assert reply.status_code == 403 and "cy" not in reply.text
    assert not desk.folder.decisions("cy")
    assert ann.client.post("/decide", **sent).status_code == 200


def test_a_decision_for_an_attempt_before_an_unreadable_one_waits_on_the_total(desk, ann):
    desk.folder.decide([Decision("hal", "loss", 3, attempt=0)])
    assert "A score of 3" in ann.page("/student", id="hal").select_one("[data-check=total]").text
    assert ann.form("hal", "total")(points="40").status_code == 200
    assert "hal" not in ann.queue()
