"""Point the book's links at slides, so that the folder needs nothing outside itself."""

from pathlib import PurePosixPath
from urllib.parse import urlsplit

from bs4 import BeautifulSoup


def link_decks(decks: dict[str, BeautifulSoup]) -> None:
    """Mend the links of all the decks, which are given by file name."""
    anchors = {name: unique_anchors(deck) for name, deck in decks.items()}
    for name, deck in decks.items():
        for link in deck.select(".topic a[href]"):
            address = urlsplit(str(link["href"]))
            target = PurePosixPath(address.path).name or name
            if target in decks and not address.fragment:
                link["href"] = target
            elif address.fragment in anchors.get(target, ()):
                # reveal.js opens the slide that holds the anchor after "#/".
                link["href"] = f"{'' if target == name else target}#/{address.fragment}"
            else:  # No slide shows an exercise or the bibliography. The words stay.
                link.unwrap()


def unique_anchors(deck: BeautifulSoup) -> set[str]:
    """What is shown twice keeps its anchor only the first time."""
    seen: set[str] = set()
    for tag in deck.select("[id]"):
        if tag["id"] in seen:
            del tag["id"]
        else:
            seen.add(str(tag["id"]))
    return seen
