"""Searching the built site, as a reader would."""

import pytest
from playwright.sync_api import expect

from tests.book.visiting import chapter_page


@pytest.fixture
def search(visit):
    def ask(query, screen="desktop"):
        opened = visit("search.html", screen)
        box = opened.page.locator("article input")
        box.fill(query)
        with opened.page.expect_navigation():  # MathJax loads after the results.
            box.press("Enter")
        expect(opened.page.locator("#search-status")).to_contain_text(query)
        opened.page.evaluate("MathJax.startup.promise")
        assert opened.faults == []
        return opened.page

    return ask


@pytest.mark.parametrize(
    ("query", "target"),
    [
        ("Figure 1", f"{chapter_page(3)}#fig-"),
        ("Lemma 21", f"{chapter_page(5)}#linear-bound"),
        ("Lemma 5", f"{chapter_page(4)}#excess-risk"),
        ("RRP Lemma 10", f"{chapter_page(6)}#close-losses"),
        ("FRD lemma 9", f"{chapter_page(12)}#floor"),
        ("theorem 7", f"{chapter_page(7)}#main-theorem"),
        ("Theorem 6.1", f"{chapter_page(6)}#loo-formula"),
        ("Figure 6.2", f"{chapter_page(6)}#fig-removal"),
        ("double descent", chapter_page(8)),
        ("condition numbers", f"{chapter_page(6)}#condition-number"),
        ("Vandermonde", chapter_page(1)),
        ("leave_one_out", "book/appendix/api.html#stabkit.leave_one_out"),
        ("install", "book/appendix/install.html"),
        ("Polik", "book/"),
    ],
)
def test_the_right_place_comes_first(search, query, target):
    first = search(query).locator("#search-results a").first
    assert first.get_attribute("href").startswith(target)


def test_either_spelling_finds_the_same_places(search):
    british, american = (
        search(word).locator("#search-results a").all_inner_texts()
        for word in ("regularisation", "regularization")
    )
    assert british == american != []


def test_excerpts_are_prose_with_typeset_maths_and_fit_a_phone(search):
    page = search("ridge", "phone")
    assert page.locator("#search-results mjx-container").count() > 0
    assert page.locator("mjx-merror").count() == 0
    text = page.locator("#search-results").inner_text()
    assert not any(code in text for code in ("\\", "np.", ".plot(", "colours."))
    assert page.evaluate("document.documentElement.scrollWidth - innerWidth") <= 0


def test_an_excerpt_keeps_the_displayed_formula_of_a_result(search):
    first = search("FRD lemma 9").locator("#search-results li").first
    expect(first.locator("mjx-mfrac")).to_have_count(1)


@pytest.mark.parametrize("query", ["xlabel", "<img src=x onerror=alert(1)>", "?"])
def test_plotting_code_and_markup_find_nothing(search, query):
    page = search(query)
    expect(page.locator("#search-status")).to_contain_text("Nothing matches")
    assert page.locator("article img, #search-results li").count() == 0


def test_an_excerpt_gives_no_answer_away(search):
    results = search("lonely point").locator("#search-results")
    expect(results).to_contain_text("choose a point to lose")
    expect(results).not_to_contain_text("The lonely point")


def test_the_magnifier_leaves_the_query_clear(search, visit):
    page = search("ridge")
    dialog = visit(chapter_page(6)).page
    dialog.keyboard.press("Control+k")
    for form in (page.locator("article form"), dialog.locator("dialog[open] form")):
        icon, box = (form.locator(part) for part in ("> i", "input"))
        padding = box.evaluate("e => parseFloat(getComputedStyle(e).paddingLeft)")
        icon_end = icon.bounding_box()["x"] + icon.bounding_box()["width"]
        assert icon_end <= box.bounding_box()["x"] + padding
