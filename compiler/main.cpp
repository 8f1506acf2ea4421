// SPDX-License-Identifier: MIT
// het-compile: answers one Request of libhet's, and ends. Documentation/compiler.md describes it.
#include "cpu/codegen.hpp"
#include "frontend/device_source.hpp"
#include "frontend/front_end.hpp"
#include "frontend/outline.hpp"
#include "ir/analyze.hpp"
#include "ptx.hpp"
#include "source/archive.hpp"
#include "source/helper.hpp"

#include <llvm/Support/ErrorHandling.h>
#include <llvm/Support/thread.h>
#include <sys/resource.h>
#include <unistd.h>

namespace het::compiler {
namespace {

/// Clang recurses once for each `else if` and each operator of an expression.
constexpr unsigned stack_bytes = 512U << 20U;

void lower_limit(int resource, rlim_t most) {
    rlimit limit{};
    getrlimit(resource, &limit);
    limit.rlim_cur = std::min(limit.rlim_cur, most);
    setrlimit(resource, &limit);
}

void impose_limits(const Request &request) {
    /// For a helper that waits, say for a file on a server that doesn't answer.
    constexpr unsigned waiting_factor = 10;
    lower_limit(RLIMIT_CORE, 0);
    lower_limit(RLIMIT_CPU, request.limits.cpu_seconds);
    lower_limit(RLIMIT_DATA, request.limits.memory_bytes + stack_bytes);
    alarm(static_cast<unsigned>(waiting_factor * request.limits.cpu_seconds));

    static const std::string too_large =
        fmt::format("{} needs more memory to compile than there is; the limit is {} MiB",
                    subject_of(request.source), request.limits.memory_bytes >> 20U);
    std::set_new_handler([] { reply_and_exit(ENOEXEC, too_large); });
    llvm::install_bad_alloc_error_handler(
        [](void *, const char *, bool) { reply_and_exit(ENOEXEC, too_large); });
}

Analysis analyze(const Source &source) {
    llvm::LLVMContext context;
    Analysis analysis;
    try {
        const KernelModule kernel = run_front_end(source, context, analysis);
        analyze_module(*kernel.module, kernel.declared, analysis);
    } catch (const KernelError &error) {
        analysis.error =
            fmt::format("kernel '{}' doesn't compile:\n{}", source.entry, error.what());
    }
    return analysis;
}

std::string make_product(const Request &request) {
    switch (request.product) {
    case Product::analysis:
        return encode(analyze(request.source));
    case Product::outline:
        return encode(outline_program(request.source));
    case Product::cpu_code:
        return encode(compile_for_cpu(request));
    case Product::ptx:
        return compile_to_ptx(request);
    case Product::device_source:
        return write_device_source(request);
    }
    throw Error(EPROTO, "het-compile is of another version than libhet");
}

std::string answer(std::string_view message) {
    const auto request = decode<Request>(message);
    impose_limits(request);
    std::string reply;
    std::exception_ptr failure;
    llvm::thread(std::optional(stack_bytes), [&] {
        try {
            reply = make_product(request);
        } catch (...) {
            failure = std::current_exception();
        }
    }).join();
    if (failure) {
        std::rethrow_exception(failure);
    }
    return reply;
}

} // namespace
} // namespace het::compiler

int main() { return het::core::source::serve_request(het::compiler::answer); }
