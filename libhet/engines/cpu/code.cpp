// SPDX-License-Identifier: MIT
#include "engines/cpu/code.hpp"

#include "base/error.hpp"

#include <dlfcn.h>

#include <cstring>

namespace het::core::cpu {
namespace {

/// glibc's vector math library leads to libm and libc too. libgcc converts to and from half.
void *find_function(const std::string &name) {
    for (const char *library : {"libmvec.so.1", "libgcc_s.so.1"}) {
        void *const handle = dlopen(library, RTLD_LAZY | RTLD_LOCAL | RTLD_NODELETE);
        if (void *const address = handle != nullptr ? dlsym(handle, name.c_str()) : nullptr) {
            return address;
        }
    }
    throw Error(ELIBACC,
                "the kernel needs {}, which this C library lacks; glibc has it from 2.35 on", name);
}

[[noreturn]] void fail_to_map() {
    throw std::system_error(errno, std::generic_category(), "can't map a kernel's code");
}

} // namespace

LoadedCode::LoadedCode(const source::CpuCode &code)
    : scratch_bytes(code.scratch_bytes), lanes(code.lanes),
      pages_(map_pages<char>(code.image.size())) {
    char *const pages = pages_.get();
    if (pages == nullptr) {
        fail_to_map();
    }
    code.image.copy(pages, code.image.size());
    for (const auto &[offset, symbol] : code.relocations) {
        std::uintptr_t address = 0;
        std::memcpy(&address, pages + offset, sizeof address);
        address += reinterpret_cast<std::uintptr_t>(symbol.empty() ? pages : find_function(symbol));
        std::memcpy(pages + offset, &address, sizeof address);
    }
    if (mprotect(pages, code.image.size(), PROT_READ | PROT_EXEC) != 0) {
        fail_to_map();
    }
    entry_ = reinterpret_cast<source::CpuEntry>(pages + code.entry);
}

} // namespace het::core::cpu
