UV ?= uv

.PHONY: check pins prometheus-rule

# Needs hadolint and promtool. tests/deploy checks the rest.
check:
	hadolint ../Dockerfile
	promtool check config prometheus/prometheus.yml
	promtool test rules prometheus/alerts.test.yml

# Pins that still fit are kept, unless ARGS=--upgrade. The hashes cover every platform, and Arm
# is where pyproject.toml asks for the CPU build of ONNX Runtime.
COMPILE = $(UV) pip compile --quiet --python-version 3.11 --generate-hashes --no-annotate \
	--only-binary :all: --custom-compile-command 'make -C deploy pins' $(ARGS)
PROJECT = ../pyproject.toml --extra otel --extra s3
pins:
	$(COMPILE) $(PROJECT) --extra gpu --python-platform x86_64-manylinux_2_36 \
		--output-file requirements/cuda.txt
	$(COMPILE) $(PROJECT) --python-platform aarch64-manylinux_2_36 \
		--constraints requirements/cuda.txt --output-file requirements/cpu.txt
	$(COMPILE) $(PROJECT) --extra train --python-platform aarch64-manylinux_2_36 \
		--constraints requirements/cpu.txt --output-file requirements/learner.txt
	echo hatchling | $(COMPILE) - --python-platform linux --output-file requirements/build.txt

# The alerts as a resource of the Prometheus Operator.
prometheus-rule:
	@printf 'apiVersion: monitoring.coreos.com/v1\nkind: PrometheusRule\n'
	@printf 'metadata:\n  name: hpnet\nspec:\n'
	@sed 's/^/  /' prometheus/alerts.yml
