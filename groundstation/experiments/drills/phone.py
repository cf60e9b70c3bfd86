"""The supervisor's real page, in Chromium at the size of a phone."""

import asyncio
import shutil
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from playwright.async_api import Page

_UNDISTURBED_S = 0.1
_BROWSERS = "chromium", "chromium-browser", "google-chrome"
_QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
# The event's own stamp is from before it queued for the page. Date.now() rounds down, which errs against us.
_NOTE_PRESSES = """addEventListener(
    "pointerdown", event => { window.pressedMs = Date.now() - (performance.now() - event.timeStamp) }, true)"""


class NoBrowser(Exception):
    """Says what to install."""


class Phone:
    def __init__(self, page: "Page", abort_px: tuple[float, float]) -> None:
        self._page, self._abort_px = page, abort_px

    async def press_abort(self) -> float:
        """Returns when the finger came down."""
        await self._page.touchscreen.tap(*self._abort_px)
        await asyncio.sleep(_UNDISTURBED_S)
        return float(await self._page.evaluate("window.pressedMs")) / 1000 - time.time() + time.monotonic()

    async def release(self) -> None:
        await self._page.locator("#release").tap()
        await self._page.get_by_text("Confirm release").tap()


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
            await page.get_by_text("SIMULATED").wait_for()
            box = await page.locator("#abort").bounding_box()
            assert box
            yield Phone(page, (box["x"] + box["width"] / 2, box["y"] + box["height"] / 2))
