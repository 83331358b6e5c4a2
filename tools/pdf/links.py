"""Turn the links between the site's pages into links within one document."""

from urllib.parse import unquote, urljoin, urlsplit

from tools.pdf.contents import Page, anchor_in_book


def link_within_book(pages: list[Page]) -> None:
    for page in pages:
        for tag in page.article.select("[id]"):
            tag["id"] = anchor_in_book(page.path, str(tag["id"]))
        page.article["id"] = page.anchor

    paths = {page.path for page in pages}
    for page in pages:
        for link in page.article.select("a[href]"):
            target = urlsplit(urljoin(page.path, str(link["href"])))
            if target.path in paths:
                link["href"] = "#" + anchor_in_book(
                    target.path, unquote(target.fragment)
                )
            elif not target.scheme:
                # A file of the site, such as a problem set. Its words stay.
                link.unwrap()
