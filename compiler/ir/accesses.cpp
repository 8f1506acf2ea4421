// SPDX-License-Identifier: MIT
#include "ir/accesses.hpp"

#include <llvm/Analysis/ValueTracking.h>

namespace het::compiler {
namespace {

using namespace llvm; // NOLINT(google-build-using-namespace)

constexpr const char *users_mark = "het.user";

/// Only the copy of a struct argument reads the argument itself.
bool is_trusted(const Value *origin) {
    const auto *const argument = dyn_cast<Argument>(origin);
    const auto *const variable = dyn_cast<GlobalVariable>(origin);
    return (argument != nullptr && argument->hasByValAttr()) ||
           (variable != nullptr && !variable->hasMetadata(users_mark));
}

} // namespace

void mark_as_users(GlobalVariable &variable) {
    variable.setMetadata(users_mark, MDNode::get(variable.getContext(), {}));
}

void align_arrays(Function &function) {
    for (AllocaInst *variable : all_of_kind<AllocaInst>(function)) {
        if (!variable->isStaticAlloca()) {
            throw KernelError("the size of a private array must be a constant");
        }
        variable->setAlignment(std::max(variable->getAlign(), Align(widest_alignment)));
    }
    for (GlobalVariable &variable : function.getParent()->globals()) {
        variable.setAlignment(std::max(variable.getAlign().valueOrOne(), Align(widest_alignment)));
    }
}

MemoryAccess::MemoryAccess(Instruction &access) : instruction(&access) {
    if (auto *const update = dyn_cast<AtomicRMWInst>(&access)) {
        type = update->getType();
        alignment = update->getAlign();
    } else if (auto *const exchange = dyn_cast<AtomicCmpXchgInst>(&access)) {
        type = exchange->getNewValOperand()->getType();
        alignment = exchange->getAlign();
    } else {
        type = getLoadStoreType(&access);
        alignment = getLoadStoreAlignment(&access);
        pointer_index = isa<StoreInst>(access) ? 1 : 0;
    }
    size = access.getModule()->getDataLayout().getTypeStoreSize(type);
}

void MemoryAccess::set_alignment(Align most) const {
    if (auto *const load = dyn_cast<LoadInst>(instruction)) {
        load->setAlignment(std::min(alignment, most));
    } else if (auto *const store = dyn_cast<StoreInst>(instruction)) {
        store->setAlignment(std::min(alignment, most));
    }
}

std::vector<MemoryAccess> memory_accesses(Function &function) {
    std::vector<MemoryAccess> accesses;
    for (Instruction &instruction : instructions(function)) {
        if (MemoryAccess::is_one(instruction)) {
            accesses.emplace_back(instruction);
        }
    }
    return accesses;
}

SmallVector<Value *> origins_of(Value *pointer) {
    SmallVector<const Value *> found;
    getUnderlyingObjects(pointer, found, nullptr, 0);
    SmallVector<Value *> origins;
    for (const Value *origin : found) {
        origins.push_back(const_cast<Value *>(origin));
    }
    return origins;
}

AccessTable::AccessTable(Function &kernel) : layout_(kernel.getParent()->getDataLayout()) {
    for (Argument &argument : kernel.args()) {
        objects_.push_back(&argument);
    }
    append_range(objects_, all_of_kind<AllocaInst>(kernel));
    for (GlobalVariable &variable : kernel.getParent()->globals()) {
        if (!is_trusted(&variable)) {
            objects_.push_back(&variable);
        }
    }
    for (const MemoryAccess &access : memory_accesses(kernel)) {
        const auto origins = origins_of(access.pointer());
        if (all_of(origins, is_trusted)) {
            continue;
        }
        Entry &entry = entries_.emplace_back(Entry{access});
        entry.traced = all_of(origins, [&](Value *each) { return is_contained(objects_, each); });
        for (ObjectId id = 0; id < objects_.size(); ++id) {
            const bool may_be =
                objects_[id]->getType() == access.pointer()->getType() && !is_trusted(objects_[id]);
            if (is_contained(origins, objects_[id]) || (!entry.traced && may_be)) {
                entry.objects.push_back(id);
            }
        }
    }
    if (entries_.size() > max_accesses) {
        throw KernelError(
            fmt::format("it has over {} accesses to memory, which is the limit", max_accesses));
    }
}

Array AccessTable::array(ObjectId object) const {
    const Value *const value = objects_[object];
    const auto *const variable = dyn_cast<AllocaInst>(value);
    Type *type = variable != nullptr ? variable->getAllocatedType()
                                     : cast<GlobalVariable>(value)->getValueType();
    // Clang puts the function's name before that of a static variable, and LLVM adds suffixes.
    const StringRef name = value->getName();
    Array array{
        (variable != nullptr ? name.split('.').first : name.substr(name.rfind('.') + 1)).str(),
        layout_.getTypeAllocSize(type)};
    while (type->isArrayTy()) {
        type = type->getArrayElementType();
    }
    array.element_size = std::max<std::uint32_t>(layout_.getTypeAllocSize(type), 1);
    array.constant = variable == nullptr && cast<GlobalVariable>(value)->isConstant();
    return array;
}

} // namespace het::compiler
