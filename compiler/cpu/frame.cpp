// SPDX-License-Identifier: MIT
#include "cpu/frame.hpp"

#include <llvm/IR/CFG.h>
#include <llvm/Transforms/Utils/Local.h>

namespace het::compiler::cpu {
namespace {

using namespace llvm; // NOLINT(google-build-using-namespace)

constexpr std::uint64_t cache_line = 64;
/// A job may run on a thread of the program's, whose stack may be small.
constexpr std::uint64_t most_on_stack = 8U << 10U;

bool refers_to_local_memory(const Value *value) {
    const auto *const expression = dyn_cast<ConstantExpr>(value);
    const auto *const variable = dyn_cast<GlobalVariable>(value);
    return expression != nullptr
               ? any_of(expression->operand_values(), refers_to_local_memory)
               : variable != nullptr && variable->getAddressSpace() == local_space;
}

/// A constant can't refer to an instruction, so those that use local variables become instructions.
void expand_constants(Function &function) {
    for (std::vector<Instruction *> pending = all_of_kind<Instruction>(function);
         !pending.empty();) {
        Instruction *const user = pending.back();
        pending.pop_back();
        for (Use &operand : user->operands()) {
            if (isa<ConstantExpr>(operand) && refers_to_local_memory(operand)) {
                Instruction *const expanded = cast<ConstantExpr>(operand)->getAsInstruction();
                expanded->insertBefore(&function.getEntryBlock().front());
                user->replaceUsesOfWith(operand, expanded);
                pending.push_back(expanded);
            }
        }
    }
}

/// Whether some path from the definition to a use passes one of `resumptions`.
bool crosses_a_barrier(const Instruction &value, const SmallPtrSetImpl<BasicBlock *> &resumptions) {
    SmallVector<const BasicBlock *> pending;
    for (const Use &use : value.uses()) {
        const auto *const phi = dyn_cast<PHINode>(use.getUser());
        pending.push_back(phi != nullptr ? phi->getIncomingBlock(use)
                                         : cast<Instruction>(use.getUser())->getParent());
    }
    SmallPtrSet<const BasicBlock *, 32> seen{value.getParent()};
    while (!pending.empty()) {
        const BasicBlock *const block = pending.pop_back_val();
        if (seen.insert(block).second) {
            if (resumptions.contains(block)) {
                return true;
            }
            append_range(pending, predecessors(block));
        }
    }
    return false;
}

} // namespace

std::uint64_t lay_out_local_memory(Function &chunk) {
    Module &module = *chunk.getParent();
    expand_constants(chunk);
    std::uint64_t size = 0;
    for (GlobalVariable &variable : make_early_inc_range(module.globals())) {
        if (variable.getAddressSpace() == local_space) {
            IRBuilder<> builder(&chunk.getEntryBlock().front());
            variable.removeDeadConstantUsers();
            variable.replaceAllUsesWith(builder.CreateConstGEP1_64(
                builder.getInt8Ty(), ChunkParams(chunk).local_memory, size));
            size += alignTo(module.getDataLayout().getTypeAllocSize(variable.getValueType()),
                            local_alignment);
            variable.eraseFromParent();
        }
    }
    return size;
}

void split_at_barriers(Function &chunk) {
    Value *const state = ChunkParams(chunk).frame;
    for (ReturnInst *end : all_of_kind<ReturnInst>(chunk)) {
        IRBuilder<> builder(end);
        builder.CreateStore(builder.getInt32(finished), state);
    }
    const std::vector<CallInst *> barriers = calls_to(chunk, primitive::barrier);
    SmallPtrSet<BasicBlock *, 16> resumptions;
    for (CallInst *barrier : barriers) {
        resumptions.insert(barrier->getParent()->splitBasicBlock(barrier->getNextNode()));
    }
    for (Instruction *value : all_of_kind<Instruction>(chunk)) {
        if (!isa<AllocaInst>(value) && crosses_a_barrier(*value, resumptions)) {
            DemoteRegToStack(*value);
        }
    }

    BasicBlock *const start = &chunk.getEntryBlock();
    BasicBlock *const done = BasicBlock::Create(chunk.getContext(), "", &chunk);
    ReturnInst::Create(chunk.getContext(), done);
    IRBuilder<> builder(BasicBlock::Create(chunk.getContext(), "", &chunk, start));
    SwitchInst *const dispatch =
        builder.CreateSwitch(builder.CreateLoad(builder.getInt32Ty(), state), done);
    for (AllocaInst *variable : all_of_kind<AllocaInst>(chunk)) {
        variable->moveBefore(dispatch);
    }
    dispatch->addCase(builder.getInt32(at_start), start);
    for (CallInst *barrier : barriers) {
        BasicBlock *const block = barrier->getParent();
        ConstantInt *const number = builder.getInt32(dispatch->getNumCases());
        dispatch->addCase(number, block->getSingleSuccessor());
        block->getTerminator()->setSuccessor(0, done);
        builder.SetInsertPoint(barrier);
        replace_and_erase(*barrier, builder.CreateStore(number, state));
    }
}

std::uint64_t lay_out_frame(Function &chunk, bool has_barriers) {
    const DataLayout &layout = chunk.getParent()->getDataLayout();
    std::vector<std::pair<AllocaInst *, std::uint64_t>> offsets;
    std::uint64_t size = sizeof(std::int32_t);
    for (AllocaInst *variable : all_of_kind<AllocaInst>(chunk)) {
        size = alignTo(size, std::min(variable->getAlign(), Align(cache_line)));
        offsets.emplace_back(variable, size);
        size += layout.getTypeAllocSize(variable->getAllocatedType());
    }
    if (!has_barriers && size <= most_on_stack) {
        return 0;
    }
    for (const auto &[variable, offset] : offsets) {
        IRBuilder<> builder(variable);
        replace_and_erase(*variable, builder.CreateConstGEP1_64(builder.getInt8Ty(),
                                                                ChunkParams(chunk).frame, offset));
    }
    return alignTo(size, cache_line);
}

} // namespace het::compiler::cpu
