# SPDX-License-Identifier: MIT
# The selftests need the kernel's harness, so tools/vm/vm.mk builds them.
