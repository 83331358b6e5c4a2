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
SANDBOX := yes
# How many processes the tests use. With 0 they run in one, as a debugger needs.
JOBS := logical
PYTEST := pytest -q --numprocesses=$(JOBS) --maxprocesses=8 --dist=loadfile
# The package's own tests, which need no built site.
UNITS := stabkit tests --ignore=tests/book --ignore=tests/coursework
LOWEST := .venv-lowest
# Only a build that succeeds leaves this file. It is as old as the build's start.
SITE := _build/.finished
SITE_SOURCES := _config.yml _toc.yml $(wildcard tools/*.py) \
	$(shell find book stabkit tools/site_extension -type f \
	! -path '*/.*' ! -path '*/__pycache__/*' ! -path 'book/coursework/*/*' ! -name '* *')

# The book's matrices are small, and a second BLAS thread only slows them.
book test-chapters test-code test-pages quick lowest refresh grade formgrader: \
	export OPENBLAS_NUM_THREADS ?= 1
USERS_PATH := $(PATH)
export PATH := $(CURDIR)/$(BIN):$(PATH)

.PHONY: book slides pdf coursework grade feedback formgrader
.PHONY: test test-chapters test-code test-pages downloads
.PHONY: quick lowest lint lab refresh bench pins

# The site offers the repository's own sets, whatever SOURCE is or last was.
book: $(READY)
	rm -rf _build && mkdir _build && touch _build/.started
	$(BIN)/python -m tools.coursework release
	$(BIN)/jupyter-book build . --warningiserror --keep-going
	mv _build/.started $(SITE)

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
		--source="$$SOURCE" --grades="$$GRADES" --timeout=$(TIMEOUT) --sandbox=$(SANDBOX)

feedback formgrader: $(READY)
	$(BIN)/python -m tools.coursework $@ --grades="$$GRADES"

# The site is built from the chapters' runs in the first step. Building keeps only one
# core busy, so the tests that need no site run beside it.
test:
	$(MAKE) test-chapters
	$(MAKE) --jobs=2 downloads test-code
	$(MAKE) test-pages

test-chapters: $(READY)
	$(BIN)/$(PYTEST) -p tests.book.plugin \
		$(or $(CHAPTERS),$(wildcard book/*.ipynb book/*/[0-9][0-9]-*.ipynb))

test-code: $(READY)
	$(BIN)/$(PYTEST) stabkit tests --ignore=tests/book

# Without Chromium there is no PDF, and its tests skip as the browser's do.
downloads: book
	$(MAKE) slides
	if $(BIN)/python -m tools.pdf.chromium; then $(MAKE) pdf; fi

test-pages: $(READY)
	$(BIN)/$(PYTEST) tests/book

quick: $(READY)
	$(BIN)/$(PYTEST) -m "not slow" $(UNITS)

# The oldest versions that pyproject.toml allows, Python's among them.
lowest: $(LOWEST)/.ready
	PATH="$(CURDIR)/$(LOWEST)/bin:$$PATH" $(PYTEST) --nbval --nbval-current-env $(UNITS) \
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

# Needs uv. One set of pins serves every Python that pyproject.toml allows.
pins:
	uv pip compile pyproject.toml --all-extras --group chapters --group marking \
		--group site --group checks \
		--universal --python-version 3.11 --fork-strategy fewest --no-header --no-annotate \
		--quiet --output-file requirements.txt
	uv pip compile pyproject.toml --all-extras --group chapters --group build \
		--constraint requirements.txt --python-version 3.12 --python-platform linux \
		--no-header --no-annotate --quiet --output-file binder/requirements.txt
	uv pip compile pyproject.toml --all-extras --group units --resolution lowest-direct \
		--universal --python-version 3.11 --fork-strategy fewest --no-header --no-annotate \
		--quiet --output-file tests/requirements-lowest.txt

# $(call environment,FOLDER[,oldest]) keeps a working environment whose Python fits.
# Any other is made afresh, so that a failed try does not spoil the next.
define environment
@{ $(1)/bin/python tools/check_python.py $(2) && $(1)/bin/python -c 'import pip'; } 2>/dev/null || { \
	PATH="$(USERS_PATH)" && $(PYTHON) tools/check_python.py $(2) && \
	echo "Making $(1) with $$($(PYTHON) -V)." && $(PYTHON) -m venv --clear $(1); }
endef

$(READY): requirements.txt pyproject.toml
	$(call environment,.venv)
	$(BIN)/python -m pip install --quiet --requirement requirements.txt --editable .
	touch $@

$(LOWEST)/.ready: tests/requirements-lowest.txt pyproject.toml
	$(call environment,$(LOWEST),oldest)
	$(LOWEST)/bin/python -m pip install --quiet --requirement $< --editable .
	touch $@
