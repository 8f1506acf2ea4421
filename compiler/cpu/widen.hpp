// SPDX-License-Identifier: MIT
// Writes the vector form of single instructions. vectorize.cpp does the control flow between them.
#pragma once

#include "cpu/shapes.hpp"
#include "ir/accesses.hpp"

namespace het::compiler::cpu {

/// A value for all lanes. Neither part is set if it is undefined.
struct Wide {
    llvm::Value *scalar = nullptr; ///< a uniform value, or lane 0 of a linear one
    llvm::Value *vector = nullptr; ///< unless it is uniform
};

/// How the lanes of a load or a store reach memory.
enum class Pattern : std::uint8_t { one_address, consecutive, mostly_consecutive, scattered };
Pattern pattern_of(const MemoryAccess &access, const Shapes &shapes, const Target &target);

/// Code is written only for chunks of which at least one lane is active. A mask is a vector of
/// booleans that says which are.
class Widener {
public:
    Widener(const Shapes &shapes, llvm::IRBuilder<> &builder, unsigned lanes, const Target &target)
        : shapes_(shapes), builder_(builder), lanes_(lanes), target_(target) {}

    /// Not for phis and branches. Throws NotVectorizable.
    void widen(llvm::Instruction &instruction, llvm::Value *mask);

    void define(const llvm::Value &original, const Wide &wide) { values_[&original] = wide; }
    [[nodiscard]] llvm::Value *scalar(llvm::Value *original) const;
    llvm::Value *vector(llvm::Value *original);

    /// 0, 1, 2 and so on.
    [[nodiscard]] llvm::Constant *lane_numbers(llvm::Type *type) const;
    [[nodiscard]] llvm::Type *vector_of(llvm::Type *type) const;
    llvm::Value *any(llvm::Value *mask);

    /// Writes an if and an else that each give a value, or null.
    llvm::Value *branch(llvm::Value *condition, llvm::function_ref<llvm::Value *()> if_true,
                        llvm::function_ref<llvm::Value *()> if_false);

private:
    llvm::Value *bits_of(llvm::Value *mask);
    llvm::Value *first_lane(llvm::Value *mask);
    llvm::Instruction *copy(llvm::Instruction &instruction) const;
    llvm::Value *lane_zero(llvm::Instruction &instruction);
    llvm::Value *vector_form(llvm::Instruction &instruction, llvm::Value *mask);
    llvm::Value *divide(llvm::BinaryOperator &division, llvm::Value *mask);
    llvm::Value *call(llvm::CallInst &call, llvm::Value *mask);
    llvm::Value *math(llvm::CallInst &call, llvm::Value *mask);
    void require(llvm::CallInst &call, llvm::Value *mask);
    llvm::Value *lane_by_lane(llvm::Instruction &instruction, llvm::Value *mask);

    llvm::Value *access_memory(const MemoryAccess &access, llvm::Value *mask);
    llvm::Value *consecutive(const MemoryAccess &access, llvm::Value *offset, llvm::Value *mask);
    llvm::Value *scattered(const MemoryAccess &access, llvm::Value *mask);

    const Shapes &shapes_;
    llvm::IRBuilder<> &builder_;
    unsigned lanes_;
    Target target_;
    llvm::DenseMap<const llvm::Value *, Wide> values_;
};

} // namespace het::compiler::cpu
