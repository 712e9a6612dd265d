import shutil

import pytest
from support.hostile_run import SPELLED_OUT

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect
PATIENCE = 60_000  # milliseconds


@pytest.fixture(scope="module")
def browser():
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if not path:
        pytest.skip("needs chromium on PATH")
    expect.set_options(timeout=PATIENCE)
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=path)


@pytest.fixture
def page(browser, report):
    """The report, which must cause no error and no request while a test uses it."""
    page, faults = browser.new_page(viewport={"width": 1280, "height": 800}), []
    page.set_default_timeout(PATIENCE)
    page.on("console", lambda message: faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.on("request", lambda sent: sent.url == report.as_uri() or faults.append(sent.url))
    page.goto(report.as_uri())
    expect(page.locator("#player")).to_be_visible()
    yield page
    assert page.evaluate("window.hacked") is None
    page.close()
    assert faults == []


def pictures(page, kind):
    return page.locator(f"canvas.{kind}").evaluate_all("all => all.map(c => c.toDataURL())")


def test_play_pause_and_scrub(page):
    page.locator("#scrub").fill("0")
    empty, clock = pictures(page, "replay"), page.locator("#clock")
    page.click("#play")
    expect(clock).not_to_have_text("0 s")
    page.click("#play")
    page.locator("#scrub").fill("150")
    expect(clock).to_have_text("150 s")
    expect(page.locator("#play")).to_have_text("Play")
    expect(page.locator(".replay-reading").first).not_to_contain_text("of 0 ")
    busy = pictures(page, "replay")
    page.locator("#scrub").fill("151")
    assert len({empty[0], *busy, pictures(page, "replay")[0]}) == 4
    page.locator("#scrub").fill("238")
    page.click("#play")
    expect(clock).to_have_text("240 s")
    expect(page.locator("#play")).to_have_text("Play")


def test_choosing_a_signal_a_zoom_and_a_scenario(page):
    chosen = page.locator("#chosen")
    page.select_option("#signal", label=SPELLED_OUT)
    expect(chosen).to_have_text(SPELLED_OUT)
    before = pictures(page, "timeline")
    page.locator("canvas.map").first.click(position={"x": 150, "y": 200})
    expect(chosen).to_have_text("intersection_1_1")
    assert not set(before) & set(pictures(page, "timeline"))
    before = pictures(page, "replay")
    page.locator("#zoom").fill("100")
    assert not set(before) & set(pictures(page, "replay"))
    page.select_option("#scenario", label="single (test)")
    expect(page.locator("#signal option")).to_have_count(1)
    expect(page.locator(".shown")).to_have_text(["single (test)"] * 3)
    expect(page.locator(".take").last).to_have_text("your own plan")


def test_the_player_is_there_after_back(page):
    page.select_option("#scenario", label="single (test)")
    page.goto("about:blank")
    page.go_back()
    expect(page.locator("#player")).to_be_visible()
    expect(page.locator(".shown").first).to_have_text(
        page.locator("#scenario :checked").inner_text()
    )


def test_a_signal_on_the_map_opens_its_table(page):
    page.locator("#movements-1 svg a").last.click()
    expect(page.locator("#signal-1-2 table").first).to_be_visible()


@pytest.mark.parametrize("millimetres", [210, 216])  # A4 and Letter
def test_paper_cuts_and_overprints_nothing(page, millimetres):
    page.set_viewport_size({"width": round((millimetres - 28) * 96 / 25.4), "height": 1000})
    page.emulate_media(media="print")
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    expect(page.locator("#signal-1-2 table").first).to_be_visible()
    spilling = "Math.max(e.scrollWidth - e.clientWidth, e.scrollHeight - e.clientHeight) > 1"
    boxes = page.locator(".scrolls, .card, pre, .wordings")
    assert boxes.evaluate_all(f"all => all.filter(e => {spilling}).map(e => e.innerText)") == []
    expect(page.locator(".legend i").first).to_have_css("print-color-adjust", "exact")


def test_nothing_overflows_a_phone(page):
    page.locator("details").evaluate_all("all => all.forEach(each => each.open = true)")
    for width in 390, 320:
        page.set_viewport_size({"width": width, "height": 700})
        expect(page.locator("html")).to_have_js_property("scrollWidth", width)
    wide = page.locator(".scrolls").evaluate_all(
        "all => all.filter(e => e.scrollWidth > e.clientWidth + 1).length"
    )
    assert wide
    expect(page.locator(".hint:visible")).to_have_count(wide)
