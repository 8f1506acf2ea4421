// SPDX-License-Identifier: MIT
#include "engines/cpu/code.hpp"

#include "base/error.hpp"

#include <dlfcn.h>
#include <sys/mman.h>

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

void LoadedCode::Unmap::operator()(char *pages) const { munmap(pages, bytes); }

LoadedCode::LoadedCode(const source::CpuCode &code)
    : scratch_bytes(code.scratch_bytes), lanes(code.lanes), pages_(nullptr, {code.image.size()}) {
    void *const pages = mmap(nullptr, code.image.size(), PROT_READ | PROT_WRITE,
                             MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED) {
        fail_to_map();
    }
    pages_.reset(static_cast<char *>(pages));
    code.image.copy(pages_.get(), code.image.size());
    for (const auto &[offset, symbol] : code.relocations) {
        std::uintptr_t address = 0;
        std::memcpy(&address, pages_.get() + offset, sizeof address);
        address += reinterpret_cast<std::uintptr_t>(symbol.empty() ? pages : find_function(symbol));
        std::memcpy(pages_.get() + offset, &address, sizeof address);
    }
    if (mprotect(pages, code.image.size(), PROT_READ | PROT_EXEC) != 0) {
        fail_to_map();
    }
    entry_ = reinterpret_cast<source::CpuEntry>(pages_.get() + code.entry);
}

} // namespace het::core::cpu
