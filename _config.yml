title: Stability and Reliance
author: the stabkit authors
copyright: "2026"
only_build_toc_files: true
exclude_patterns: [_build, .venv, ".*_cache", "**.ipynb_checkpoints"]

execute:
  execute_notebooks: force
  timeout: 300 # seconds a cell, slider frames included
  stderr_output: error

parse:
  myst_enable_extensions: [dollarmath]

bibtex_bibfiles: [book/references.bib]

sphinx:
  local_extensions:
    site_extension: tools
  config:
    # Jupyter Book's list, less Thebe, whose script fails on every page.
    extensions:
      - sphinx_copybutton
      - sphinx_comments
      - myst_nb
      - jupyter_book
      - sphinx_external_toc
      - sphinx_book_theme
      - sphinx_multitoc_numbering
      - sphinxcontrib.bibtex
      - sphinx.ext.autodoc
      - sphinx.ext.napoleon
      - sphinx-mathjax-offline
      - site_extension
    html_static_path: [book/_static]
    html_css_files: [book.css]
    html_js_files: [sliders.js]
    # A second header would repeat the search box, and take over the phone's menu.
    html_theme_options: { navbar_persistent: [] }
    html_context: { default_mode: auto }
    myst_heading_anchors: 3
    nb_ipywidgets_js: {}
    nb_execution_raise_on_error: true
    nb_execution_show_tb: true
    nb_merge_streams: true
    nb_code_prompt_show: Show the plotting code
    nb_code_prompt_hide: Hide the plotting code
    default_role: literal
    autodoc_typehints: none
    napoleon_attr_annotations: false
    bibtex_default_style: plain
    bibtex_reference_style: author_year
