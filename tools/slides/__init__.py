"""A deck of slides for each chapter, made from the built site: `make slides`.

`chapter` reads a page, `outline` chooses what to show, `background` finds the
sentences that it depends on, and `folder` writes the files. The browser then cuts
each topic into slides, in `static/paginate.js`, since only it can measure text.
"""
