# The commands for people. CMake does the building.

PREFIX ?= $(if $(filter 0,$(shell id -u)),/usr/local,$(HOME)/.local)
JOBS ?= $(shell nproc)
VENV := .venv
C_FILES = $(shell find src include python tests bench examples -name '*.[ch]')
MAKEFLAGS += --no-print-directory

# $(call build,FOLDER,OPTIONS[,TARGETS])
build = cmake -S . -B $(1) --log-level=WARNING -DCMAKE_RULE_MESSAGES=OFF -DCMAKE_TARGET_MESSAGES=OFF $(2) >/dev/null && \
	cmake --build $(1) -j $(JOBS) $(if $(3),--target $(3)) -- -s
# $(call venv,REQUIREMENTS)
venv = { test -x $(VENV)/bin/pip || python3 -m venv --clear $(VENV); } && \
	$(VENV)/bin/pip install -q --disable-pip-version-check -r $(1)
# $(call pip,REQUIREMENTS), with NVIDIA's headers, which the fake drivers are built against
pip = $(call venv,$(1)) && \
	{ cmp -s tests/gpu/headers.txt $(VENV)/nvml/headers.txt || { $(VENV)/bin/pip install -q -U \
	--disable-pip-version-check --no-deps -t $(VENV)/nvml -r tests/gpu/headers.txt && \
	cp tests/gpu/headers.txt $(VENV)/nvml; }; }

.PHONY: all demo install wheel test-programs sanitized test test-release test-browser fuzz soak \
	trials test-system gpu-check lint format bench clean

all:
	@tools/need --check build
	@tools/need parts </dev/null || echo 'Building without the parts that need those.' >&2
	@$(call build,build,,product)

demo:
	@tools/need build demo
	@$(MAKE) all
	PYTHONPATH=build/python build/jobgauge run -- python3 examples/train.py
	build/jobgauge report --html build/demo.html
	@echo 'Its page is $(CURDIR)/build/demo.html'

install: all
	cmake --install build --prefix '$(PREFIX)'

# The release's tools are kept apart, so that installing them cannot disturb a test that runs.
wheel test-release: VENV := .venv-release

# Into dist/: the manylinux wheel, the sdist and the relocatable tarball.
wheel:
	@tools/need micromamba build python wheel
	@$(call venv,tools/release/requirements.txt)
	$(VENV)/bin/python tools/release

# What every suite needs.
test-programs:
	@tools/need build parts python test
	@$(call pip,tests/requirements.txt)
	@$(call build,build,-DJOBGAUGE_TESTS=ON $(if $(WERROR),-DJOBGAUGE_WERROR=$(WERROR)))

sanitized: test-programs
	@$(call build,build-sanitized,-DJOBGAUGE_TESTS=ON -DJOBGAUGE_SANITIZE=ON,jobgauge units)

# Most tests wait for their jobs, so there are more of them at once than cores.
test: sanitized
	@tools/pythons
	cd build-sanitized && ctest --output-on-failure -j $(JOBS)
	WORKERS=6 tools/pytest-twice $(VENV)/bin/pytest $(PYTEST)

# Installs the packages as an ordinary user would.
test-release:
	@tools/need micromamba build parts python wheel release
	@$(call venv,tests/release/requirements.txt)
	@$(MAKE) wheel
	$(VENV)/bin/pytest --timeout 1800 -n 2 --dist loadfile tests/release $(PYTEST)

# The report's page and the dashboard, in Chromium.
test-browser: sanitized
	@tools/need browser
	$(VENV)/bin/pytest -n 2 tests/browser $(PYTEST)

# libFuzzer on every parser, and ThreadSanitizer. With SECONDS_EACH=N it tries new inputs.
fuzz: test-programs
	@tools/need fuzz
	tests/fuzz/run $(SECONDS_EACH)

# The tests that are marked `soak`, one at a time. They need the machine to themselves.
trials: sanitized
	@tools/need trials && tools/peers && tools/pythons
	$(VENV)/bin/pytest -m soak $(PYTEST)

# The trials, new inputs for the parsers, and builds from the sdist and for arm64. Then a long job
# at the highest rate, a thousand that are killed at random moments, signal counts, random jobs here
# and in QEMU, healthy programs, advice pasted under real schedulers, and every verdict on leaks
# twenty times.
soak: sanitized
	@tools/need system
	@tests/system/in-guest true
	@tools/healthy && tools/schedulers && tools/pythons && tools/snakemake
ifndef PYTEST
	@$(MAKE) trials fuzz SECONDS_EACH=20
	@$(MAKE) test-release PYTEST='-m soak'
endif
	$(VENV)/bin/pytest --timeout 3600 -s tests/soak --ignore tests/soak/peers $(PYTEST)
	$(if $(PYTEST),,tools/peers && build/peers/bin/python -m pytest --timeout 1800 tests/soak/peers)

# Boots Debian's kernel in QEMU, with real cgroups and a real Slurm. Then the Python package meets
# the real frameworks, and the trackers whose classes it offers.
test-system: sanitized
	@tools/need system
	@tools/monitoring
	@tests/system/in-guest true
	tools/pytest-twice $(VENV)/bin/pytest --timeout 2000 --dist loadfile tests/system $(PYTEST)
	@tools/peers
	tools/pytest-twice build/peers/bin/python -m pytest --timeout 600 tests/peers $(PYTEST)

# For a machine with a real NVIDIA GPU. It needs no network.
gpu-check: all
	@command -v nvidia-smi >/dev/null || { echo 'gpu-check needs an NVIDIA GPU and nvidia-smi' >&2; exit 1; }
	python3 tests/gpu/check.py build/gpu-check.md

lint: WERROR = ON
lint: test-programs
	@tools/need lint
	@echo clang-format && clang-format --dry-run --Werror $(C_FILES)
	@echo clang-tidy && printf '%s\n' $(filter-out %/dcgm_layout.c examples/%,$(filter %.c,$(C_FILES))) | \
		xargs -P $(JOBS) -n 1 clang-tidy -p build --quiet --extra-arg=-fno-caret-diagnostics
	web/lint
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy --strict python/jobgauge python/pytest_jobgauge.py bench examples
	$(VENV)/bin/mypy --strict tools/release
	$(VENV)/bin/mypy --strict tests/random/__main__.py

format:
	@$(call pip,tests/requirements.txt)
	@clang-format -i $(C_FILES)
	$(VENV)/bin/ruff format .

# prmon and Austin come from conda-forge, and are left out on a machine that cannot install them.
CONDA = $(firstword $(foreach name,micromamba mamba conda,$(shell command -v $(name))))
bench:
	@tools/need build parts python test browser bench
	@$(call pip,bench/requirements.txt)
	@$(call build,build,-DJOBGAUGE_TESTS=ON)
	@if command -v apt-get >/dev/null; then tools/monitoring; fi
	@$(if $(CONDA),test -d build/profilers || \
		$(CONDA) create -q -y -p '$(CURDIR)/build/profilers' --override-channels -c conda-forge prmon austin)
	@tools/peers
	@PATH='$(CURDIR)/$(VENV)/bin':"$$PATH":'$(CURDIR)/build/profilers/bin' python3 bench/run.py $(BENCH)

clean:
	rm -rf build build-sanitized build-fuzz build-races dist $(VENV) .venv-release
