"""The supervisor's real page, in Chromium at the size of a phone."""

import shutil
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from playwright.async_api import Page

_BROWSERS = "chromium", "chromium-browser", "google-chrome"
_QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
# The event's own stamp is from before it queued for the page. Date.now() rounds down, which errs against us.
_NOTE_PRESSES = """addEventListener(
    "pointerdown", event => { window.pressedMs = Date.now() - (performance.now() - event.timeStamp) }, true)"""


class NoBrowser(Exception):
    """Says what to install."""


class Phone:
    def __init__(self, page: "Page") -> None:
        self._page = page
        self._abort = 0.0, 0.0

    async def find_abort(self) -> None:
        """Beforehand, so that the search takes nothing from the browser during a press."""
        box = await self._page.locator("#abort").bounding_box()
        assert box
        self._abort = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2

    async def press_abort(self) -> float:
        """Returns when the finger came down."""
        await self._page.touchscreen.tap(*self._abort)
        return float(await self._page.evaluate("window.pressedMs")) / 1000 - time.time() + time.monotonic()


@asynccontextmanager
async def open_phone(url: str) -> AsyncIterator[Phone]:
    try:
        from playwright.async_api import Error, async_playwright
    except ImportError as error:
        raise NoBrowser("Playwright is not installed: pip install playwright") from error
    async with async_playwright() as playwright:
        try:
            path = next(filter(None, map(shutil.which, _BROWSERS)), None)
            browser = await playwright.chromium.launch(executable_path=path, args=_QUIET)
        except Error as error:
            raise NoBrowser("Chromium did not start. Put it on the PATH, or: playwright install chromium") from error
        async with browser:
            page = await browser.new_page(viewport={"width": 390, "height": 844}, has_touch=True, is_mobile=True)
            await page.add_init_script(_NOTE_PRESSES)
            await page.goto(url)
            yield Phone(page)
