// SPDX-License-Identifier: MIT
#include "context.hpp"

#include "process.hpp"

#include <cstdio>
#include <utility>

namespace het::icd {

bool ContextCallback::tell(std::string message) {
    if (function_ == nullptr) {
        return false;
    }
    per_process<DeferredCalls>().add([self = shared_from_this(), text = std::move(message)] {
        if (const Function function = self->function_) {
            function(text.c_str(), nullptr, 0, self->user_);
        }
    });
    return true;
}

Context::Context(std::vector<cl_context_properties> given, ContextCallback::Function function,
                 void *user)
    : properties(std::move(given)), callback(std::make_shared<ContextCallback>(function, user)) {}

void Context::note_failure(const Error &error) {
    if (failure_ == CL_SUCCESS) {
        failure_ = error.code;
        if (!callback->tell(error.message)) {
            print_message(error);
        }
    }
}

void Context::throw_failure() {
    if (failure_ != CL_SUCCESS) {
        throw Error{std::exchange(failure_, CL_SUCCESS)};
    }
}

void print_message(const Error &error) {
    if (!error.message.empty()) {
        std::fprintf(stderr, "het: %s\n", error.message.c_str());
    }
}

} // namespace het::icd
