"""The phone page in Chromium. Browsers treat loopback as secure, so the phone and the station each get a network."""

import shlex
import shutil

import pytest
from fake_core import PATIENCE_S, FakeCore, wait_until
from namespaces import enter, ip, namespace
from playwright.sync_api import expect, sync_playwright

from groundstation import wording
from groundstation.link.server import Role
from groundstation.messages import Action, AutopilotText, Boundary, Check, Phase, Progress
from planner.interface import Pose

STATION, PHONE = "10.77.0.1", "10.77.0.2"
ME = "Supervisor 1"
expect.set_options(timeout=PATIENCE_S * 1000)


@pytest.fixture(scope="module")
def networks():
    if not shutil.which("chromium"):
        pytest.skip("not installed: chromium")
    with namespace() as station, namespace() as phone:
        ip(station, f"link add name wifi type veth peer name wifi netns {phone}")
        for network, address in ((station, STATION), (phone, PHONE)):
            for arguments in (f"address add {address}/24 dev wifi", "link set wifi up", "link set lo up"):
                ip(network, arguments)
        yield station, phone


@pytest.fixture(scope="module")
def browser(networks, tmp_path_factory):
    launcher = tmp_path_factory.mktemp("phone") / "chromium"
    launcher.write_text(f'#!/bin/sh\nexec nsenter --net -t {networks[1]} {shlex.quote(shutil.which("chromium"))} "$@"')
    launcher.chmod(0o700)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=launcher, args=["--no-proxy-server"])


@pytest.fixture
def core(networks, example_mission):
    with FakeCore(example_mission).running(lambda: enter(networks[0])) as core:
        yield core


@pytest.fixture
def page(browser, core):
    errors = []
    with browser.new_context(viewport={"width": 390, "height": 664}, is_mobile=True, has_touch=True) as context:
        page = context.new_page()
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(core.share(STATION).page_url)
        expect(page.locator("#headline")).to_have_text(wording.headline(core.status))
        yield page
    assert not errors


def map_has(page, colour):
    return page.wait_for_function(
        """([r, g, b]) => {
            const map = document.getElementById("map");
            const { data } = map.getContext("2d").getImageData(0, 0, map.width, map.height);
            return data.some((value, at) => at % 4 === 0 && value === r && data[at + 1] === g && data[at + 2] === b);
        }""",
        arg=list(bytes.fromhex(colour)),
    )


def test_the_page_shows_the_flight_over_plain_http(page, core):
    assert not page.evaluate("isSecureContext || 'wakeLock' in navigator")
    expect(page.locator("#picture")).to_have_js_property("naturalWidth", 160)
    expect(page.locator("#readings")).to_contain_text("12.0 m")
    core.post(Role.SUPERVISOR, Boundary(rings=(((-40, -40), (60, -40), (60, 60), (-40, 60)),)))
    core.report(path=(Pose(55, 40, -12),), reason="<b>as typed</b>")
    core.pose = Pose(20, 40, -12)
    for fence_track_or_plan in ("c4140a", "0057c2", "d97400"):
        map_has(page, fence_track_or_plan)
    expect(page.locator("#reason")).to_have_text("<b>as typed</b>")
    core.post(Role.SUPERVISOR, AutopilotText(text="Low battery", is_warning=True))
    expect(page.locator("#problems")).to_have_text("PX4: Low battery")

    core.frame_age_s = 60.0
    expect(page.locator(".stale #age")).to_contain_text("Picture 6")
    page.tap("#keep-awake")
    expect(page.locator("#awake")).to_have_js_property("paused", False)
    expect(page.locator("#keep-awake")).to_be_hidden()

    core.report(checks=tuple(Check(name=f"check {index}", words="A long complaint " * 3) for index in range(9)))
    expect(page.locator("#problems")).to_contain_text("complaint")
    for width, height in ((320, 480), (740, 320)):
        page.set_viewport_size({"width": width, "height": height})
        expect(page.locator("#abort")).to_be_in_viewport(ratio=0.99)


def test_abort_acts_on_pointer_down_and_its_latch_outlives_a_reload(page, core):
    core.report(phase=Phase.ON_GROUND, checks=(Check(name="abort_untested", words="Abort is untested"),))
    expect(page.locator("#test")).to_be_visible()
    expect(page.locator("#release")).to_be_disabled()
    page.hover("#abort")
    page.mouse.down()
    expect(page.locator("#response")).to_have_text("Abort: pending")
    page.mouse.up()
    core.report(checks=(), last_action=(Action.ABORT, Progress.DONE))
    expect(page.locator("#response")).to_have_text("Abort: done")
    expect(page.locator("#test")).to_be_hidden()

    page.reload()
    page.tap("#release")
    page.get_by_text("Confirm release").tap()
    expect(page.locator("#response")).to_contain_text("Release")
    wait_until(lambda: not core.status.latched_by)
    assert core.commands == [(Action.ABORT, ME), (Action.RELEASE, ME)]

    core.report(latched_by=("Supervisor 2",))
    expect(page.locator("#problems")).to_contain_text("Supervisor 2")
    expect(page.locator("#release")).to_be_disabled()


def test_land_needs_a_second_gesture_elsewhere(page, core):
    core.refusal = "The radio pilot is flying"
    page.dblclick("#land")
    page.tap("#land")
    assert not core.commands
    page.get_by_text("Confirm land").tap()
    expect(page.locator("#response")).to_have_text("Land refused: The radio pilot is flying")
    assert core.commands == [(Action.LAND, ME)]


def test_a_silent_link_shows_and_an_abort_pressed_in_it_arrives_afterwards(page, core, networks):
    ip(networks[0], "address flush dev wifi")
    try:
        expect(page.locator("#headline")).to_have_text("NO LINK")
        with page.expect_websocket():  # It gives the old link up.
            page.tap("#abort")
            expect(page.locator("#response")).to_contain_text("Abort NOT confirmed")
        assert not core.commands and core.silence_s(ME) > 1
    finally:
        ip(networks[0], f"address add {STATION}/24 dev wifi")
    expect(page.locator("#response")).to_have_text("Abort: pending")
    assert set(core.commands) == {(Action.ABORT, ME)}


def test_a_frozen_page_falls_silent(page, core):
    debugger = page.context.new_cdp_session(page)
    debugger.send("Debugger.enable")
    debugger.send("Debugger.pause")
    wait_until(lambda: core.silence_s(ME) > 1.5)
    debugger.send("Debugger.resume")
    wait_until(lambda: core.silence_s(ME) < 1)
