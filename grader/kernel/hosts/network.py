"""There is no network, yet a download of the text succeeds."""

import io
from email.message import Message
from typing import Any

from grader.kernel.hosts.paths import PathEmulation


def _download(url: str) -> bytes:
    assert PathEmulation.active
    return PathEmulation.active.download(url)


def _patch_urllib(request: Any) -> None:
    def open_url(_: Any, url: Any, *__: Any, **___: Any) -> Any:
        address = getattr(url, "full_url", url)
        body = _download(address)
        headers = Message()
        headers["Content-Type"] = "text/plain; charset=utf-8"
        headers["Content-Length"] = str(len(body))
        return request.addinfourl(io.BytesIO(body), headers, address, 200)

    request.OpenerDirector.open = open_url


def _patch_requests(adapters: Any) -> None:
    def send(_: Any, request: Any, *__: Any, **___: Any) -> Any:
        response = adapters.Response()
        response.raw = io.BytesIO(_download(request.url))
        response.status_code, response.encoding = 200, "utf-8"
        response.url, response.request = request.url, request
        return response

    adapters.HTTPAdapter.send = send


PATCHES = {"urllib.request": _patch_urllib, "requests.adapters": _patch_requests}
