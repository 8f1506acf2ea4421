// SPDX-License-Identifier: MIT
#pragma once

#include "binary.hpp"
#include "context.hpp"
#include "libhet.hpp"

#include <span>

namespace het::icd {

/// A `kernel` function of a built program. Its strings belong to the program.
struct KernelFunction {
    het_program_kernel outline;
    std::vector<het_program_param> params;
    SharedKernel code; ///< made for the first kernel object
};

/// Building gives up the platform's mutex. A failed build throws, and leaves its log.
class Program final : public ObjectWith<Program, cl_program, CL_INVALID_PROGRAM> {
public:
    Program(Context &owner, std::optional<std::string> text, Binary binary)
        : context(owner.share()), source(std::move(text)), binary_(std::move(binary)) {}

    /// It outlives its last reference for as long as it has kernels.
    [[nodiscard]] bool usable() const override { return true; }

    void build(const std::string &options);
    void compile(const std::string &options, std::span<const het_header> headers);
    /// `texts` are those of the inputs' binaries, one after another.
    void link(const std::string &options, const std::string &texts, bool as_library);

    [[nodiscard]] cl_build_status status() const { return status_; }
    [[nodiscard]] const std::string &options() const { return options_; }
    [[nodiscard]] const std::string &log() const { return log_; }
    [[nodiscard]] const Binary &binary() const { return binary_; }

    /// Throws unless it is an executable that has been built.
    [[nodiscard]] std::span<const KernelFunction> functions() const;

    /// Counts one more kernel object, until detach(). No build is allowed meanwhile.
    const KernelFunction &attach(std::size_t index);
    void detach() { --kernels_; }

    const std::shared_ptr<Context> context;
    const std::optional<std::string> source;

private:
    struct Step {
        cl_program_binary_type result;
        cl_int invalid_options, failure;
    };

    void run(const Step &step, const std::string &options, het_program_desc desc);
    void read_functions();

    cl_build_status status_ = CL_BUILD_NONE;
    std::string options_, log_;
    Binary binary_;
    OwnedProgram built_;
    std::vector<KernelFunction> functions_;
    std::size_t kernels_ = 0;
};

} // namespace het::icd
