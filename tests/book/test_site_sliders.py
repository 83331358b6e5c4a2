"""The site's sliders on a bad connection, and under a finger."""

import pytest
from playwright.sync_api import expect

from tests.book.visiting import SCREENS, chapter_page, shown


@pytest.fixture
def window(browser):
    """A new window for each test, so that no frame is already in its cache."""
    yield lambda screen, **options: browser.new_context(**SCREENS[screen] | options)
    for context in browser.contexts:
        context.close()


def first_slider(page):
    figure = page.locator(".stabkit-figure:has(input)").first
    return figure, figure.locator("input").first, figure.locator(".stabkit-status")


def test_a_slow_frame_is_announced_and_a_late_one_is_ignored(visit):
    page = visit(chapter_page(6)).page
    figure, slider, status = first_slider(page)
    start, held = shown(figure), []
    page.route("**/_frames/*", lambda route: held.append(route), times=1)
    slider.press("End")
    expect(status).to_have_text("Loading… The picture still shows point removed 0.")
    expect(status).to_have_css("opacity", "1")

    slider.press("Home")
    expect(status).to_have_text("")
    (late,) = held
    late.continue_()
    page.evaluate("src => load(src).then(() => 0)", late.request.url)
    assert shown(figure) == start
    expect(status).to_have_text("")


def test_offline_keeps_the_last_good_picture_until_the_connection_returns(visit):
    page = visit(chapter_page(6)).page
    figure, slider, status = first_slider(page)
    start = shown(figure)
    page.context.set_offline(True)
    slider.press("End")
    expect(status).to_contain_text("could not be loaded")
    expect(status).to_contain_text("shows point removed 0.")
    assert shown(figure) == start

    page.context.set_offline(False)
    expect(status).to_have_text("")
    assert shown(figure) != start


@pytest.mark.parametrize("begin", [0.03, 0.6], ids=["on the thumb", "on the track"])
@pytest.mark.parametrize(("across", "up"), [(12, 150), (70, 4)])
def test_a_swipe_either_scrolls_or_slides(visit, begin, across, up):
    page = visit(chapter_page(6), "phone", is_mobile=True).page
    figure, slider, _ = first_slider(page)
    slider.evaluate("e => e.scrollIntoView({block: 'center', behavior: 'instant'})")
    start, top, box = shown(figure), page.evaluate("scrollY"), slider.bounding_box()
    x, y = box["x"] + begin * box["width"], box["y"] + box["height"] / 2

    screen = page.context.new_cdp_session(page)
    for step in range(11):
        finger = {"x": x + across * step / 10, "y": y - up * step / 10}
        kind = "touchMove" if step else "touchStart"
        screen.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [finger]})
    screen.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})

    if up > across:
        page.wait_for_function(f"scrollY > {top}")
        assert (slider.input_value(), shown(figure)) == ("0", start)
    else:
        expect(figure.locator("output")).not_to_have_text("0")
        expect(figure.locator("output")).to_have_text(slider.input_value())
        assert shown(figure) != start
