"""Set a chapter a little smaller, if a few of its lines would spill onto a new page."""

from playwright.sync_api import Page as Tab
from pypdf import PdfReader

from tools.pdf.chromium import print_pages

SCALES = (1, 0.975, 0.95)
# In points from the top of the paper: a quarter of the way down the text.
FULL_ENOUGH = 240


def fit_chapters(tab: Tab, anchors: list[str]) -> None:
    """Each starts on a new page, so one draft tries a scale on all that need it."""
    depths: dict[str, dict[float, float]] = {anchor: {} for anchor in anchors}
    for scale in SCALES:
        # A scale of 0 leaves a chapter out of the draft.
        scales = {anchor: scale * (anchor in anchors) for anchor in depths}
        tab.evaluate("scales => scaleChapters(scales)", scales)
        found = depths_of_last_lines(print_pages(tab, numbers={}), anchors)
        for anchor, depth in found.items():
            depths[anchor][scale] = depth
        anchors = [anchor for anchor, depth in found.items() if depth < FULL_ENOUGH]
        if not anchors:
            break
    best = {anchor: best_scale(tried) for anchor, tried in depths.items()}
    tab.evaluate("scales => scaleChapters(scales)", best)


def depths_of_last_lines(printed: PdfReader, anchors: list[str]) -> dict[str, float]:
    height, places = printed.pages[0].mediabox.height, printed.named_destinations
    return {anchor: height - places[f"/end.{anchor}"]["/Top"] for anchor in anchors}


def best_scale(depths: dict[float, float]) -> float:
    """The largest that fills enough of the last page, or else the best of them."""
    return max(depths, key=lambda scale: (min(depths[scale], FULL_ENOUGH), scale))
