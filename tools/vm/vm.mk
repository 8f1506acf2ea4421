# SPDX-License-Identifier: MIT
# The test VM: Debian's kernel, het.ko, the initramfs and the kselftests. Run make from the top.
BUILD ?= build
VM := $(BUILD)/vm

KMOD_FILES := $(wildcard kmod/*.[ch] uapi/*.h)
SELFTEST_FILES := $(wildcard tests/selftests/*.[ch])
SELFTESTS := $(patsubst tests/selftests/%.c,$(VM)/selftests/%,$(wildcard tests/selftests/*_test.c))

# Kbuild writes beside the sources, so it gets a folder of links to them. $(1) is that folder.
define kbuild
mkdir -p $(1)/kmod
find $(1)/kmod -xtype l -delete
ln -sfr kmod/* $(1)/kmod
ln -sfrn uapi $(1)/uapi
$(MAKE) --no-print-directory -C $(VM)/kernel/headers M=$(abspath $(1))/kmod
endef

.PHONY: vm vm-selftests lint-kmod
vm: $(VM)/initramfs.cpio
vm-selftests: $(SELFTESTS)

$(VM)/kernel/vmlinuz:
	tools/vm/fetch-packages $(@D) kernel

$(VM)/source/scripts/checkpatch.pl:
	tools/vm/fetch-packages $(VM)/source source

$(VM)/kmod/het.ko: $(KMOD_FILES) kmod/Kbuild $(VM)/kernel/vmlinuz
	+@$(call kbuild,$(VM)) modules
	@touch $@

$(VM)/initramfs.cpio: $(VM)/kmod/het.ko tools/vm/make-initramfs $(wildcard tools/vm/guest/*)
	tools/vm/make-initramfs $(VM)/kernel $< $@

$(VM)/selftests/%: tests/selftests/%.c $(filter %.h,$(SELFTEST_FILES)) uapi/het_accel.h \
		| $(VM)/source/scripts/checkpatch.pl
	@mkdir -p $(@D)
	gcc -O1 -g -Wall -Werror -D_GNU_SOURCE -Iuapi -isystem $(VM)/source/tools/testing/selftests \
		$$(pkg-config --cflags libdrm) -o $@ $<

lint-kmod: $(VM)/kernel/vmlinuz $(VM)/source/scripts/checkpatch.pl
	$(VM)/source/scripts/checkpatch.pl --no-tree --strict --quiet --terse --no-summary \
		--show-types --file $(KMOD_FILES) $(SELFTEST_FILES)
	$(VM)/kernel/headers/scripts/kernel-doc -none -Werror $(KMOD_FILES)
	+@$(call kbuild,$(VM)/lint) W=1 KCFLAGS=-Werror C=2 CF=-Wsparse-error modules
