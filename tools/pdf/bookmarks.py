"""Find where the headings fell, and give the file its bookmarks and its title."""

from pypdf import PdfReader, PdfWriter
from pypdf.generic import Fit, IndirectObject

from tools.pdf.contents import Book, Page


def page_numbers(printed: PdfReader) -> dict[str, int]:
    """Chromium records a destination for each anchor that something links to."""
    return {
        name.removeprefix("/"): index + 1
        for name, place in printed.named_destinations.items()
        if (index := printed.get_destination_page_number(place)) is not None
    }


def finish(printed: PdfReader, book: Book) -> PdfWriter:
    # A plain clone would repeat the colour profile for every picture, and warn.
    writer = PdfWriter(printed, full=True)
    places, numbers = printed.named_destinations, page_numbers(printed)

    def mark(title: str, anchor: str, parent: IndirectObject | None) -> IndirectObject:
        fit = Fit.xyz(top=places[f"/{anchor}"].top)
        return writer.add_outline_item(
            title=title,
            page_number=numbers[anchor] - 1,
            parent=parent,
            fit=fit,
            is_open=parent is None,
        )

    def mark_page(page: Page, part: IndirectObject | None) -> None:
        chapter = mark(page.title, page.anchor, part)
        for section in page.sections:
            mark(section.title, section.anchor, chapter)

    mark("Contents", "contents", None)
    mark_page(book.introduction, None)
    for part in book.parts:
        parent = mark(part.title, part.pages[0].anchor, None)
        for page in part.pages:
            mark_page(page, parent)

    writer.page_mode = "/UseOutlines"
    writer.metadata = None  # Chromium's describes the machine that printed it.
    writer.metadata = {"/Title": book.title, "/Author": book.author}
    writer.compress_identical_objects()
    return writer
