// SPDX-License-Identifier: MIT
#pragma once

#include "command.hpp"
#include "program.hpp"

namespace het::icd {

/// The arguments of clEnqueueNDRangeKernel() that give its work-items.
struct WorkSize {
    cl_uint dims;
    const std::size_t *offset, *global, *local;
};

/// A kernel function with the arguments that have been set.
class Kernel final : public ObjectWith<Kernel, cl_kernel, CL_INVALID_KERNEL> {
public:
    /// It may give up the platform's mutex.
    Kernel(Program &of_program, std::size_t index);
    ~Kernel() override { program->detach(); }

    [[nodiscard]] const het_program_param &param(cl_uint index) const;
    void set_arg(cl_uint index, std::size_t size, const void *value);

    /// Of its own variables and its arguments.
    [[nodiscard]] cl_ulong local_bytes() const;

    /// A launch with the arguments as they are now.
    [[nodiscard]] Command launch(cl_command_type type, const WorkSize &size) const;

    const std::shared_ptr<Program> program;
    const KernelFunction &function;

private:
    struct Argument {
        bool set = false;
        std::size_t local_bytes = 0;
        std::optional<std::weak_ptr<Memory>> memory; ///< nothing for a null pointer
    };

    [[nodiscard]] het_job job_of(const WorkSize &size) const;

    std::vector<Argument> args_;
    std::string scalars_; ///< the struct of all of them
};

} // namespace het::icd
