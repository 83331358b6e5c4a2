PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready
# Empty means every chapter: make refresh CHAPTERS=book/stability/01-many-perfect-fits.ipynb
CHAPTERS ?=
# Coursework. Exported, so that the shell sees a path with spaces or quotes whole.
export SOURCE := book/coursework/source
export RELEASE := book/coursework/release
export SUBMISSIONS :=
export GRADES := grades.csv
TIMEOUT := 30
# The package's own tests, which need no built site.
UNITS := stabkit tests --ignore=tests/book --ignore=tests/coursework
LOWEST := .venv-lowest
SITE := _build/html/index.html
SITE_SOURCES := _config.yml _toc.yml $(shell find book stabkit tools/site_extension -type f \
	! -path '*/.*' ! -path '*/__pycache__/*' ! -path 'book/coursework/*/*' ! -name '* *')

# The book's matrices are small, and a second BLAS thread only slows them.
book test quick lowest refresh grade formgrader: export OPENBLAS_NUM_THREADS ?= 1
export PATH := $(CURDIR)/$(BIN):$(PATH)

.PHONY: book slides pdf coursework grade feedback formgrader
.PHONY: test quick lowest lint lab refresh bench pins

# The site offers the repository's own sets, whatever SOURCE is or last was.
book: $(READY)
	$(BIN)/python -m tools.coursework release
	rm -rf _build
	$(BIN)/jupyter-book build . --warningiserror --keep-going

# These two are made from the built site, and add their own links to it.
slides: $(SITE)
	$(BIN)/python -m tools.slides
	$(BIN)/python -m tools.downloads

pdf: $(SITE)
	$(BIN)/python -m tools.pdf
	$(BIN)/python -m tools.downloads

$(SITE): $(READY) $(SITE_SOURCES)
	$(MAKE) book

coursework: $(READY)
	$(BIN)/python -m tools.coursework release --source="$$SOURCE" --release="$$RELEASE"

grade: $(READY)
	$(BIN)/python -m tools.coursework grade --submissions="$$SUBMISSIONS" \
		--source="$$SOURCE" --grades="$$GRADES" --timeout=$(TIMEOUT)

feedback formgrader: $(READY)
	$(BIN)/python -m tools.coursework $@ --grades="$$GRADES"

# The browser tests read the site, the slides and the PDF, so they are built first.
# Without Chromium there is no PDF, and its tests skip as the browser's do.
test: book
	$(MAKE) slides
	if $(BIN)/python -m tools.pdf.chromium; then $(MAKE) pdf; fi
	$(BIN)/pytest --nbval --nbval-current-env stabkit tests $(wildcard book/*.ipynb book/*/[0-9][0-9]-*.ipynb)

quick: $(READY)
	$(BIN)/pytest -m "not slow" $(UNITS)

# The oldest versions that pyproject.toml allows. They need Python 3.11.
lowest: $(LOWEST)/.ready
	PATH="$(CURDIR)/$(LOWEST)/bin:$$PATH" pytest --nbval --nbval-current-env $(UNITS) \
		--ignore=tests/released book/reliance/13-ridge-and-kernel-classes.ipynb

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

lab: $(READY) | book/coursework/release
	bash binder/start $(BIN)/jupyter lab --ServerApp.root_dir=. book/stability/01-many-perfect-fits.ipynb

# The problem sets page links to these.
book/coursework/release: | $(READY)
	$(BIN)/python -m tools.coursework release

refresh: $(READY)
	$(BIN)/python -m tools.chapters $(CHAPTERS)

# Page weights come from the site, so it is built first.
bench: $(SITE)
	$(BIN)/python -m benchmarks

# Needs uv. One set of pins serves Python 3.11 to 3.13.
pins:
	uv pip compile pyproject.toml --all-extras --group chapters --group site --group checks \
		--universal --python-version 3.11 --fork-strategy fewest --no-header --no-annotate \
		--quiet --output-file requirements.txt
	uv pip compile pyproject.toml --all-extras --group chapters --group build \
		--constraint requirements.txt --python-version 3.12 --python-platform linux \
		--no-header --no-annotate --quiet --output-file binder/requirements.txt
	uv pip compile pyproject.toml --all-extras --group units --resolution lowest-direct \
		--universal --python-version 3.11 --fork-strategy fewest --no-header --no-annotate \
		--quiet --output-file tests/requirements-lowest.txt

# $(call environment,FOLDER,NEWEST) keeps a working environment of Python 3.11 to 3.NEWEST.
# Any other is made afresh, so that a failed try does not spoil the next.
define environment
@$(1)/bin/python -c 'import pip, sys; sys.exit(not 11 <= sys.version_info[1] <= $(2))' 2>/dev/null || { \
	$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || { \
		echo "The book needs Python 3.11 or later, but $(PYTHON) is: $$($(PYTHON) -V 2>&1)." >&2; \
		echo "Install one, and name it: make $(MAKECMDGOALS) PYTHON=python3.$(2)" >&2; \
		exit 1; }; \
	echo "Making $(1) with $$($(PYTHON) -V). If that fails, add PYTHON=python3.$(2)"; \
	$(PYTHON) -m venv --clear $(1); }
endef

$(READY): requirements.txt pyproject.toml
	$(call environment,.venv,13)
	$(BIN)/python -m pip install --quiet --requirement requirements.txt --editable .
	touch $@

$(LOWEST)/.ready: tests/requirements-lowest.txt pyproject.toml
	$(call environment,$(LOWEST),11)
	$(LOWEST)/bin/python -m pip install --quiet --requirement $< --editable .
	touch $@
