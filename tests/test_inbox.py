import shutil
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest
from fake_core import PATIENCE_S, wait_until
from playwright.sync_api import expect, sync_playwright

from groundstation.link import inbox as limits
from groundstation.link.inbox import Inbox
from groundstation.mission.library import Library


@pytest.fixture
def library(tmp_path):
    return Library(tmp_path / "goals")


@pytest.fixture
def inbox(library):
    opened = Inbox(lambda photo, name: library.add_bytes(photo, name.stem, name.suffix) and [], host="127.0.0.1")
    yield opened
    opened.close()


@pytest.fixture
def photo(example_mission):
    return example_mission.with_suffix(".jpg")


def post(url, body, headers=None, source="127.0.0.1"):
    parts = urlsplit(url)
    connection = HTTPConnection(parts.netloc, timeout=PATIENCE_S, source_address=(source, 0))
    try:
        connection.request("POST", f"{parts.path}photo?name=../../gate.jpg", body, headers or {})
        return connection.getresponse().status
    finally:
        connection.close()


def test_a_phone_sends_photos_and_hears_of_refusals(inbox, library, photo):
    if not shutil.which("chromium"):
        pytest.skip("not installed: chromium")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--no-proxy-server"]
        ).new_page()
        page.goto(inbox.url)
        page.set_input_files("#choose", [photo, photo.with_suffix(".toml")])
        expect(page.locator("li.refused")).to_contain_text("is not a JPEG", timeout=PATIENCE_S * 1000)
        expect(page.locator("li.received")).to_have_text("town.jpg: Received.")
    assert [library.original(entry).read_bytes() for entry in library.entries()] == [photo.read_bytes()]


def test_only_the_first_phone_with_the_code_is_served(inbox, library, photo, monkeypatch):
    assert post(inbox.url[:-3] + "/", b"x") == 403
    assert post(inbox.url, b"x", {"Origin": "http://127.0.0.1:1"}) == 403
    assert post(inbox.url, b"", {"Content-Length": str(limits.MAX_UPLOAD_BYTES + 1)}) == 413
    assert library.entries() == []
    assert post(inbox.url, photo.read_bytes()) == 200
    assert [entry.name for entry in library.entries()] == ["gate"]
    assert post(inbox.url, b"x", source="127.0.0.2") == 403
    monkeypatch.setattr(limits, "MAX_UPLOADS", 1)
    assert post(inbox.url, b"x") == 429


def test_the_code_runs_out(monkeypatch):
    monkeypatch.setattr(limits, "OPEN_S", 0.05)
    inbox = Inbox(lambda *_: [], host="127.0.0.1")
    wait_until(lambda: not inbox.is_open)
    with pytest.raises(ConnectionRefusedError):
        post(inbox.url, b"x")
