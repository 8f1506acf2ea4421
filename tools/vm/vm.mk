# SPDX-License-Identifier: MIT
# The test VM: a kernel, het.ko, the initramfs and the kselftests. Run make from the top.
BUILD ?= build
VM := $(BUILD)/vm

# Which kernel `vm` is for: stable, newest, debug or races. Each has a folder with the same layout.
KERNEL ?= stable
GUEST := $(VM)$(if $(filter-out stable,$(KERNEL)),/$(KERNEL))
# This machine's pahole is too old for the newest kernel's options.
KBUILD_newest := CC=$(abspath $(GUEST))/kernel/gcc CONFIG_DEBUG_INFO_BTF_MODULES=

KMOD_FILES := $(wildcard kmod/*.[ch] uapi/*.h)
SELFTEST_FILES := $(wildcard tests/selftests/*.[ch])
SELFTESTS := $(patsubst tests/selftests/%.c,$(VM)/selftests/%,$(wildcard tests/selftests/*.c))

# Kbuild writes beside the sources, so it gets a folder of links to them. $(1) is that folder.
define kbuild
mkdir -p $(1)/kmod
find $(1)/kmod -xtype l -delete
ln -sfr kmod/* $(1)/kmod
ln -sfrn uapi $(1)/uapi
$(MAKE) --no-print-directory -j$(JOBS) -C $(GUEST)/kernel/headers M=$(abspath $(1))/kmod \
	$(KBUILD_$(KERNEL))
endef
JOBS ?= $(shell nproc)

.PHONY: vm vm-selftests lint-kmod
vm: $(GUEST)/initramfs.cpio
vm-selftests: $(SELFTESTS)

$(VM)/kernel/vmlinuz:
	tools/vm/fetch-packages $(@D) kernel

$(VM)/newest/kernel/vmlinuz:
	tools/vm/fetch-newest $(@D)

$(VM)/debug/kernel/vmlinuz $(VM)/races/kernel/vmlinuz: $(VM)/%/kernel/vmlinuz: tools/vm/%.config \
		tools/vm/guest.config
	tools/vm/build-debug-kernel $(@D) $<

$(VM)/source/scripts/checkpatch.pl:
	tools/vm/fetch-packages $(VM)/source source

$(GUEST)/kmod/het.ko: $(KMOD_FILES) kmod/Kbuild $(GUEST)/kernel/vmlinuz
	+@$(call kbuild,$(GUEST)) modules
	@touch -c $@

$(GUEST)/initramfs.cpio: $(GUEST)/kmod/het.ko tools/vm/make-initramfs $(wildcard tools/vm/guest/*)
	tools/vm/make-initramfs $(GUEST)/kernel $< $@

$(VM)/selftests/%: tests/selftests/%.c $(filter %.h,$(SELFTEST_FILES)) $(wildcard uapi/*.h) \
		| $(VM)/source/scripts/checkpatch.pl
	@mkdir -p $(@D)
	gcc -O1 -g -Wall -Werror -D_GNU_SOURCE -Iuapi -isystem $(VM)/source/tools/testing/selftests \
		-o $@ $< $$(pkg-config --cflags libdrm) -Wl,--as-needed -luring

# This sparse doesn't see a guard release its lock. Lockdep does, in `make test-debug`.
lint-kmod: $(VM)/kernel/vmlinuz $(VM)/source/scripts/checkpatch.pl
	$(VM)/source/scripts/checkpatch.pl --no-tree --strict --quiet --terse --no-summary \
		--show-types --file $(KMOD_FILES) $(SELFTEST_FILES)
	$(VM)/kernel/headers/scripts/kernel-doc -none -Werror $(KMOD_FILES)
	+@$(call kbuild,$(VM)/lint) W=1 KCFLAGS=-Werror C=2 CF='-Wsparse-error -Wno-context' modules
