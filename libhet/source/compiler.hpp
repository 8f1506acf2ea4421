// SPDX-License-Identifier: MIT
// libhet's side of het-compile.
#pragma once

#include "source/cache.hpp"
#include "source/protocol.hpp"

#include <memory>

namespace het::core::source {

/// Answers from its cache, or else runs het-compile. Any thread may call it.
class Compiler {
public:
    /// For programs' own kernels. `folder` is that of libhet's plug-ins.
    Compiler(const std::filesystem::path &folder, const std::filesystem::path &cache_dir,
             const Limits &limits = {});

    /// For het's own kernels, whose results are put beside the plug-ins when het is built.
    static Compiler precompiled(const std::filesystem::path &folder);

    /// Throws ENOEXEC with the cause, or ELIBACC if het-compile can't start.
    [[nodiscard]] std::string run(Request request) const;

private:
    std::filesystem::path program_;
    std::string version_; ///< part of every key
    Cache cache_;
    Limits limits_;
};

/// One kernel of an OpenCL C source, as the compiler's front end has read it.
class SourceKernel {
public:
    /// Throws ENOENT if the source has no such kernel, and ENOEXEC if its parameters can't be read.
    SourceKernel(Compiler compiler, const Source &source);

    [[nodiscard]] const std::string &name() const { return name_; }
    [[nodiscard]] const Analysis &analysis() const { return analysis_; }
    [[nodiscard]] const Signature &signature() const { return analysis_.signature; }
    [[nodiscard]] const Summary &summary() const { return analysis_.summary; }
    /// Equal for sources that compile alike.
    [[nodiscard]] const std::string &identity() const { return identity_; }

    /// Throws ENOEXEC with the compiler's log, unless the kernel compiles. So do the next three.
    void require_valid() const;

    [[nodiscard]] CpuCode cpu_code(const Variant &variant, const Extent &group) const;
    /// `capability` is the GPU's, such as 90.
    [[nodiscard]] std::string ptx(const Variant &variant, const Extent &group,
                                  int capability) const;
    [[nodiscard]] std::string device_source(bool takes_host_addresses) const;

private:
    Compiler compiler_;
    std::string name_;
    Analysis analysis_;
    std::string identity_;
};

/// PTX is made for one of these compute capabilities, and the driver compiles it for later ones.
inline constexpr std::array ptx_capabilities{50, 70};

} // namespace het::core::source
