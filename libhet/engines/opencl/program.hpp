// SPDX-License-Identifier: MIT
#pragma once

#include "engines/opencl/command.hpp"
#include "engines/opencl/context.hpp"

#include <mutex>

namespace het::core::opencl {

/// A user's kernel or a built-in. A discrete device enqueues it; in place it is run.
class OpenClProgram : public HostProgram {
public:
    explicit OpenClProgram(const Context &context) : context_(&context) {}

    /// For one thread and one queue at a time.
    virtual void enqueue(const Launch &launch, Command &command) = 0;

    void run(const Launch &launch, Team &team) final;

protected:
    [[nodiscard]] const Context &context() const { return *context_; }

private:
    const Context *context_;
    std::mutex running_; ///< protects the kernels' arguments and a built-in's scratch memory
};

std::unique_ptr<OpenClProgram> compile_program(const Context &context, const Kernel &kernel,
                                               const Extent &group,
                                               const std::filesystem::path &plugin_dir);

} // namespace het::core::opencl
