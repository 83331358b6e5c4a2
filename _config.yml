title: Stability and Reliance
author: the stabkit authors
copyright: "2026"
only_build_toc_files: true
exclude_patterns: [_build, ".venv*", ".*_cache", "**.ipynb_checkpoints"]

execute:
  execute_notebooks: cache # tools/running.py fills it

html:
  favicon: book/_static/favicon.svg

parse:
  myst_enable_extensions: [dollarmath]

sphinx:
  local_extensions:
    tools.site_extension: .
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
      - sphinx.ext.autodoc
      - sphinx.ext.napoleon
      - sphinx.ext.viewcode
      - sphinx-mathjax-offline
      - tools.site_extension
    html_static_path: [book/_static]
    templates_path: [tools/site_extension/templates]
    html_css_files: [book.css, figures.css, print.css]
    html_js_files: [page.js, sliders.js]
    # A second header would repeat the search box, and take over the phone's menu.
    html_theme_options: { navbar_persistent: [] }
    html_context: { default_mode: auto }
    myst_heading_anchors: 3
    nb_ipywidgets_js: {}
    nb_merge_streams: true
    # Every formula would otherwise be a stop for the Tab key.
    mathjax3_config: { options: { menuOptions: { settings: { inTabOrder: false } } } }
    default_role: literal
    autodoc_typehints: none
    napoleon_attr_annotations: false
    napoleon_use_param: false
    napoleon_use_ivar: true
