"""Without the token, or from another site, a request changes and reveals nothing."""

import pytest

from grader.web.site import new_app

TOKEN = "t0ken"
LINK = f"/?token={TOKEN}"


def client(**options):
    app = new_app(TOKEN, **options)
    app.route("/", methods=["GET", "POST"])(lambda: "the secret")
    return app.test_client()


@pytest.mark.parametrize("address", ["/", "/?token=", "/?token=t0ke", "/?token=é", "/nothing"])
@pytest.mark.parametrize("method", ["GET", "POST", "OPTIONS"])
def test_no_token_no_entry(address, method):
    reply = client().open(address, method=method)
    assert (reply.status_code, reply.mimetype) == (403, "text/plain")
    assert "token" in reply.text and "Set-Cookie" not in reply.headers


def test_the_link_becomes_a_cookie():
    browser = client()
    reply = browser.get(f"{LINK}&student=ada")
    assert reply.location == "http://localhost/?student=ada"
    assert "HttpOnly" in reply.headers["Set-Cookie"]
    assert browser.post("/", headers={"Origin": "http://localhost"}).text == "the secret"


def test_without_cookies_the_link_or_a_header_is_needed_each_time():
    browser = client(cookie=False)
    assert browser.get(LINK).text == "the secret"
    assert browser.get("/").status_code == 403
    assert browser.get("/", headers={"Authorization": f"token {TOKEN}"}).status_code == 200


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "http://other.example"},
        {"Origin": "http://localhost:9"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "script"},
        {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "iframe"},
        {"Host": "other.example"},
    ],
)
@pytest.mark.parametrize("method", ["GET", "POST"])
def test_another_site_is_refused_even_with_the_token(headers, method):
    assert client().open(LINK, method=method, headers=headers).status_code == 403


def test_a_link_on_a_course_page_works_through_a_proxy():
    browser = client(cookie=False, public_url="https://check.example/")
    followed = {
        "Host": "check.example",
        "Sec-Fetch-Site": "cross-site",
        "Sec-Fetch-Dest": "document",
    }
    assert browser.get(LINK, headers=followed).status_code == 200
    reply = browser.post(LINK, headers={"Origin": "https://check.example"})
    assert (reply.status_code, reply.headers["Cache-Control"]) == (200, "no-store")
