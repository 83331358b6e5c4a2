"""A small table as plain text or as HTML. Its first row and column are headings."""

import html


def as_text(caption: str, rows: list[list[str]], note: str = "") -> str:
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    lines = [
        "  ".join([label.ljust(first), *map(str.rjust, cells, widths)])
        for label, *cells in rows
    ]
    return "\n".join(filter(None, [caption, *lines, note]))


def as_html(caption: str, rows: list[list[str]], note: str = "") -> str:
    head = "".join(f'<th scope="col">{heading}</th>' for heading in rows[0])
    body = "".join(
        f'<tr><th scope="row">{_escaped(label)}</th>'
        f"<td>{'</td><td>'.join(cells)}</td></tr>"
        for label, *cells in rows[1:]
    )
    return (
        '<table class="dataframe tex2jax_ignore mathjax_ignore">'
        f"<caption>{'. '.join(filter(None, [caption, note]))}</caption>"
        f"<thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"
    )


def _escaped(label: str) -> str:
    # MathJax pairs dollar signs only within one run of text.
    return html.escape(label).replace("$", "<span>$</span>")
