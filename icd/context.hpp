// SPDX-License-Identifier: MIT
#pragma once

#include "object.hpp"

#include <atomic>
#include <vector>

namespace het::icd {

/// The callback that a context was made with. libhet's threads use it too.
class ContextCallback : public std::enable_shared_from_this<ContextCallback> {
public:
    using Function = void(CL_CALLBACK *)(const char *, const void *, std::size_t, void *);

    ContextCallback(Function function, void *user) : function_(function), user_(user) {}

    /// Has it called with `message` before the next OpenCL call returns. False if there is none.
    bool tell(std::string message);
    void disconnect() { function_ = nullptr; }

private:
    std::atomic<Function> function_;
    void *user_;
};

class Context final : public ObjectWith<Context, cl_context, CL_INVALID_CONTEXT> {
public:
    Context(std::vector<cl_context_properties> given, ContextCallback::Function function,
            void *user);
    ~Context() override { callback->disconnect(); }

    /// It outlives its last reference for as long as it has queues, buffers or programs.
    [[nodiscard]] bool usable() const override { return true; }

    /// Explains a command's failure, and keeps it for the next call that blocks.
    void note_failure(const Error &error);
    /// Throws the first failure that has been noted since the previous call.
    void throw_failure();

    const std::vector<cl_context_properties> properties;
    const std::shared_ptr<ContextCallback> callback;

private:
    cl_int failure_ = CL_SUCCESS;
};

/// Writes an error's message, if it has one, to standard error.
void print_message(const Error &error);

} // namespace het::icd
