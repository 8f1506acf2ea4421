// SPDX-License-Identifier: MIT
// The memory that a normalised kernel can reach, and its accesses to it.
#pragma once

#include "ir/primitives.hpp"

namespace het::compiler {

/// The libraries' own tables are trusted. A variable with this mark is not.
void mark_as_users(llvm::GlobalVariable &variable);

/// Gives every private, local and constant variable at least `widest_alignment`.
void align_arrays(llvm::Function &function);

/// A load, a store or an atomic.
struct MemoryAccess {
    explicit MemoryAccess(llvm::Instruction &access);

    static bool is_one(const llvm::Value &value) {
        return llvm::isa<llvm::LoadInst, llvm::StoreInst, llvm::AtomicRMWInst,
                         llvm::AtomicCmpXchgInst>(value);
    }
    [[nodiscard]] llvm::Value *pointer() const { return instruction->getOperand(pointer_index); }
    void set_alignment(llvm::Align most) const;

    llvm::Instruction *instruction;
    unsigned pointer_index = 0;
    llvm::Type *type = nullptr;
    std::uint64_t size = 0;
    llvm::Align alignment;
};

std::vector<MemoryAccess> memory_accesses(llvm::Function &function);

/// What `pointer` is derived from, through arithmetic, casts and choices.
llvm::SmallVector<llvm::Value *> origins_of(llvm::Value *pointer);

/// Numbers a kernel's objects and accesses as its Summary does. The result is the same before and
/// after the kernel has been stored as bitcode.
class AccessTable {
public:
    struct Entry : MemoryAccess {
        std::vector<ObjectId> objects;
        bool traced = true; ///< false if the pointer may come from an integer or from memory
    };

    explicit AccessTable(llvm::Function &kernel);

    /// The kernel's parameters, and then its arrays.
    [[nodiscard]] const std::vector<llvm::Value *> &objects() const { return objects_; }
    [[nodiscard]] const std::vector<Entry> &entries() const { return entries_; }

    /// For an object that isn't a parameter.
    [[nodiscard]] Array array(ObjectId object) const;

private:
    const llvm::DataLayout &layout_;
    std::vector<llvm::Value *> objects_;
    std::vector<Entry> entries_;
};

} // namespace het::compiler
