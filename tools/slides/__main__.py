"""Write the decks to `_build/slides`."""

from tools.chapters import CHAPTERS, ROOT
from tools.slides.chapter import ChapterError
from tools.slides.folder import write_decks

SITE = ROOT / "_build/html"
SLIDES = ROOT / "_build/slides"

if __name__ == "__main__":
    pages = [SITE / path.relative_to(ROOT).with_suffix(".html") for path in CHAPTERS]
    try:
        write_decks(pages, SITE, SLIDES)
    except ChapterError as error:
        raise SystemExit(str(error)) from None
    print(f"Wrote {len(pages)} decks. Open {SLIDES / 'index.html'}")
