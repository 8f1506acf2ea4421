// SPDX-License-Identifier: MIT
// A launch as plain data, which reads the same in the daemon and in a worker.
#pragma once

#include "graph/job_desc.hpp"

namespace het::devd {

using core::Error;
using core::Rect;
using core::Shape;

/// Names a matrix or a program among those of one processor. Never zero.
using Id = std::uint64_t;

struct Operand {
    het_arg_kind kind = HET_ARG_SCALAR;
    core::Type type = HET_OPAQUE; ///< of a scalar
    core::Use use = HET_USE_DEFAULT;
    std::uint32_t size = 0;  ///< of a scalar, or of local memory
    std::uint64_t value = 0; ///< a matrix, or where a scalar lies in the call's data
    /// It may start before the matrix, wrapped around, and end after it: that is then a part of
    /// what the client computes on.
    Rect view;
};

struct Call {
    Id program = 0; ///< zero for a built-in
    std::array<char, 32> builtin{};
    core::RangeSpec range;
    std::uint32_t count = 0;
    std::array<Operand, HET_MAX_ARGS> all{};
    std::array<std::byte, 4096> data{};

    [[nodiscard]] std::span<const Operand> operands() const { return {all.data(), count}; }
};

/// A call that has been checked against its kernel and its matrices.
class BoundCall {
public:
    /// Throws ERANGE if a built-in would touch anything outside its matrices. What a client's own
    /// kernel touches isn't known.
    BoundCall(const Call &call, std::shared_ptr<const core::Kernel> kernel,
              const std::function<Shape(Id)> &shape_of);

    [[nodiscard]] const core::JobDesc &desc() const { return desc_; }
    /// Returns argument `index`, without its memory.
    [[nodiscard]] core::Binding binding(std::size_t index) const;
    /// The elements of its matrix that a built-in touches through argument `index`.
    [[nodiscard]] Rect touched(std::size_t index) const;

private:
    /// `rect` of the job's argument, counted from its matrix's origin.
    [[nodiscard]] Rect in_matrix(std::size_t index, Rect rect) const;

    core::JobDesc desc_;
    std::vector<Rect> matrices_; ///< for each operand, where its matrix lies in the job's buffer
};

/// The kernel that `call` names, or ENOENT.
std::shared_ptr<const core::Kernel> builtin_of(const Call &call);

} // namespace het::devd
