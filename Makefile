# Needs only Python, make and a C++ compiler. uv is fetched into .tools/ if it is not on the PATH.
UV := $(or $(shell command -v uv),.tools/bin/uv)
BIN := .venv/bin

.PHONY: demo test test-long lint docs env pins

demo: env  ## one delivery across the built-in campus, on real ROS 2 nodes
	$(BIN)/courier deliver --from "Mail Room" --to Library --out runs/demo

test: env  ## without Chromium it skips the console's browser tests, and says so
	$(BIN)/pytest -rfEs --numprocesses 2 --dist loadgroup --no-loadscope-reorder -m "not long"

test-long: env  ## the tests that each take a minute on a graph of their own
	$(BIN)/pytest -rfEs -m long

lint: env
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: env  ## the reference pages, from the code
	$(BIN)/python docs/reference/generate.py

# The ROS wheels also carry .egg-info folders. An exact `uv sync` takes those for stray packages, and deletes rclpy.
env: $(UV)  ## the locked environment, in .venv/
	$(UV) sync --locked --inexact
	@rm -rf .venv/lib/python*/site-packages/*.egg-info

# robot.txt is resolved for Arm, which has the fewer wheels. CI installs it on x86-64.
PIN := $(UV) pip compile --quiet --python-version 3.12 --no-annotate --custom-compile-command "make pins"
pins: $(UV)  ## the lock file, and what a robot installs, from pyproject.toml
	$(UV) lock
	$(PIN) pyproject.toml --excludes requirements/not-on-a-robot.txt --constraints requirements/ubuntu.txt \
	  --python-platform aarch64-manylinux_2_39 --only-binary :all: --output-file requirements/robot.txt
	$(PIN) requirements/jazzy.in --constraints requirements/robot.txt --generate-hashes --output-file requirements/jazzy.txt

.tools/bin/uv:
	python3 -m venv .tools
	.tools/bin/pip install --quiet uv
