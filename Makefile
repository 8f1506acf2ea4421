# SPDX-License-Identifier: MIT
# The one front door: CMake for user space, Kbuild for the module, all output under build/.
BUILD := build
MAKEFLAGS += --no-print-directory
.NOTPARALLEL:
.DELETE_ON_ERROR:
.PHONY: all programs demo gpt2-model test test-clone test-debug test-newest lint format bench clean

# More compilers than cores only take memory.
NINJA := ninja -j$(shell nproc)
comma := ,

# $(1) is a build folder, $(2) its sanitizers and $(3) what to build.
define cmake_build
@test -f $(1)/build.ninja || cmake -S . -B $(1) -G Ninja -DHET_SANITIZE=$(2)
@$(NINJA) -C $(1) $(3)
endef

programs: need-build
	$(call cmake_build,$(BUILD),,het_programs)

all: need-build
	$(call cmake_build,$(BUILD))

need-%:
	@tools/setup/install $*

VENV := $(BUILD)/venv
$(VENV)/ready: tools/setup/python.requirements
	@tools/setup/install python
	/usr/bin/python3 -m venv $(VENV)
	$(VENV)/bin/pip install --quiet --requirement $<
	@touch $@

gpt2-model: $(BUILD)/gpt2/model.safetensors
$(BUILD)/gpt2/model.safetensors: | $(VENV)/ready
	$(VENV)/bin/hf download --quiet openai-community/gpt2 --local-dir $(@D) \
		config.json merges.txt vocab.json model.safetensors

include packaging/install.mk
include tools/vm/vm.mk

# Through the environment, a file's name is never read by a shell.
demo: export A := $(value A)
demo: export B := $(value B)
demo: programs need-vm vm
	@tools/demo

# Without the model, its tests are skipped.
test: all need-vm need-test vm vm-selftests deb wheel
	-@$(MAKE) gpt2-model
	$(call cmake_build,$(BUILD),,fuzzers)
	$(call cmake_build,$(BUILD)/asan,address$(comma)undefined)
	$(call cmake_build,$(BUILD)/tsan,thread)
	@tests/run $(BUILD)

test-clone: need-build need-test need-python
	@/usr/bin/python3 -B -m pytest -q -p no:cacheprovider tests/system/from_a_clone.py

test-debug: programs need-vm need-test need-debug vm-selftests
	@$(MAKE) vm KERNEL=debug
	@/usr/bin/python3 -B -m pytest -q -p no:cacheprovider tests/system/test_vm_driver.py \
		--kernel=debug --stress-seconds=$(or $(STRESS_SECONDS),600)

test-newest: programs need-vm need-test vm-selftests
	@$(MAKE) vm KERNEL=newest
	@/usr/bin/python3 -B -m pytest -q -p no:cacheprovider tests/system/test_vm_driver.py \
		--kernel=newest

lint: all need-vm need-lint $(VENV)/ready lint-kmod
	@tools/lint $(BUILD)

format: need-lint
	@tools/lint --format

# clang-tidy sees the programs of the benchmarks' peers only once their packages are installed.
.PHONY: bench-programs
lint: bench-programs
bench-programs: need-build need-bench
	$(call cmake_build,$(BUILD),,het-bench)

# PYTHON is one that has PyTorch and transformers.
bench: export HET_BENCH_PYTHON := $(or $(PYTHON),python3)
bench: bench-programs need-vm $(if $(filter-out gpt2,$(AREA)),,gpt2-model)
	@$(BUILD)/bin/het-bench $(BUILD)/bench.json $(AREA)

clean:
	rm -rf $(BUILD)
