"""On paper, a question lists its options first, and says which is right below them."""

from bs4 import BeautifulSoup, Tag

from tools.pdf.templating import render


def gather_answers(article: Tag) -> None:
    for question in article.select("p:has(+ .option)"):
        options = []
        while (option := question.find_next_sibling()) and option.css.match(".option"):
            options.append(option.extract())
        markup = render("question.html", options=options)
        question.insert_after(BeautifulSoup(markup, "html.parser"))
