// SPDX-License-Identifier: MIT
// Divergence analysis: how each value of a prepared function differs between the lanes of a chunk.
#pragma once

#include "cpu/chunk.hpp"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/PostDominators.h>
#include <llvm/IR/Dominators.h>

namespace het::compiler::cpu {

/// Only active lanes count. Later kinds say less.
struct Shape {
    enum Kind : std::uint8_t {
        unvisited,
        uniform,
        linear,        ///< lane i has lane 0's value plus i * stride, modulo 2^32
        mostly_linear, ///< as with a clamped index; code must test for it
        varying,
    };

    Kind kind = unvisited;
    std::int64_t stride = 0;

    friend bool operator==(const Shape &, const Shape &) = default;
};

class Shapes {
public:
    explicit Shapes(llvm::Function &function);

    [[nodiscard]] Shape of(const llvm::Value *value) const;
    [[nodiscard]] bool is_uniform(const llvm::Value *value) const {
        return of(value).kind <= Shape::uniform;
    }

    /// Where the paths from a block's branch meet again.
    [[nodiscard]] llvm::BasicBlock *join_of(const llvm::BasicBlock &block) const;
    [[nodiscard]] const llvm::LoopInfo &loops() const { return loops_; }

private:
    [[nodiscard]] Shape compute(const llvm::Instruction &instruction) const;
    [[nodiscard]] Shape of_phi(const llvm::PHINode &phi) const;
    [[nodiscard]] Shape of_arithmetic(const llvm::BinaryOperator &operation) const;

    llvm::DominatorTree dominators_;
    llvm::PostDominatorTree post_dominators_;
    llvm::LoopInfo loops_;
    llvm::DenseMap<const llvm::Value *, Shape> shapes_;
    llvm::SmallPtrSet<const llvm::BasicBlock *, 16> divergent_joins_;
};

} // namespace het::compiler::cpu
