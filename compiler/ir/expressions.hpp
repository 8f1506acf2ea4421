// SPDX-License-Identifier: MIT
#pragma once

#include "ir/primitives.hpp"

#include <functional>

namespace het::compiler {

/// Adds nodes to a summary for the integers, conditions and pointers that it is asked about.
class Expressions {
public:
    /// `describe_phi` sets the fields of a phi's node, and may ask for more nodes.
    Expressions(Summary &summary, const llvm::DataLayout &layout,
                std::function<void(llvm::PHINode &, NodeId)> describe_phi)
        : summary_(summary), layout_(layout), describe_phi_(std::move(describe_phi)) {}

    NodeId of(llvm::Value *value);
    /// `none` if `of()` hasn't been asked about it.
    [[nodiscard]] NodeId find(llvm::Value *value) const;
    NodeId add(Operation operation, unsigned bits,
               std::array<NodeId, 3> operands = {none, none, none}, std::int64_t value = 0);

private:
    NodeId describe(llvm::Value &value, unsigned bits);
    NodeId binary(Operation operation, unsigned bits, NodeId left, NodeId right);
    NodeId constant(std::int64_t value, unsigned bits = 64);
    NodeId scalar(const llvm::Argument &argument, std::uint64_t offset, unsigned bits);
    NodeId offset(llvm::GEPOperator &pointer);
    NodeId comparison(llvm::CmpInst::Predicate predicate, llvm::Value *left, llvm::Value *right);
    NodeId choice(llvm::SelectInst &select, unsigned bits);
    NodeId call(llvm::CallInst &call, unsigned bits);
    NodeId element(llvm::Value *vector, unsigned index, unsigned bits);

    Summary &summary_;
    const llvm::DataLayout &layout_;
    std::function<void(llvm::PHINode &, NodeId)> describe_phi_;
    llvm::DenseMap<llvm::Value *, NodeId> known_;
    llvm::DenseMap<std::pair<llvm::Value *, unsigned>, NodeId> elements_;
};

} // namespace het::compiler
