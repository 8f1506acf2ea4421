// SPDX-License-Identifier: MIT
#pragma once

#include "context.hpp"
#include "libhet.hpp"
#include "region.hpp"

#include <functional>

namespace het::icd {

/// A buffer, which is one row of bytes to libhet, or a sub-buffer, which is a view of one.
class Memory final : public ObjectWith<Memory, cl_mem, CL_INVALID_MEM_OBJECT> {
public:
    struct Mapping {
        Region region;
        het_use use; ///< HET_READ or HET_UPDATE
    };

    /// Checks the arguments of clCreateBuffer(). The contents are left to the caller.
    Memory(Context &owner, cl_mem_flags given, std::size_t bytes, void *host);
    /// Checks those of clCreateSubBuffer().
    Memory(Memory &whole, cl_mem_flags given, const cl_buffer_region &part);
    ~Memory() override;

    [[nodiscard]] bool usable() const override { return references() != 0 || sub_buffers_ != 0; }

    /// The buffer that it is, or is a part of.
    [[nodiscard]] const Memory &root() const { return parent ? *parent : *this; }
    [[nodiscard]] Region whole() const { return Region::linear(0, size); }

    /// From the region's first byte to its last.
    [[nodiscard]] het_arg view(const Region &region, het_use use) const;
    /// Of the host's copy.
    [[nodiscard]] std::byte *address(std::size_t at) const;

    /// The latest is called first.
    void on_destruction(std::function<void()> call) {
        destructor_callbacks_.push_back(std::move(call));
    }

    const std::shared_ptr<Context> context;
    const std::shared_ptr<Memory> parent;
    const cl_mem_flags flags;
    const std::size_t offset = 0; ///< in the parent
    const std::size_t size;
    std::vector<Mapping> mappings;

private:
    OwnedBuffer buffer_; ///< a sub-buffer has none
    std::size_t sub_buffers_ = 0;
    std::vector<std::function<void()>> destructor_callbacks_;
};

} // namespace het::icd
