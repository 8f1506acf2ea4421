// SPDX-License-Identifier: MIT
#include "cpu/prepare.hpp"

#include "ir/accesses.hpp"
#include "ir/passes.hpp"

#include <llvm/ADT/MapVector.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Transforms/Utils/Local.h>

namespace het::compiler::cpu {
namespace {

using namespace llvm; // NOLINT(google-build-using-namespace)

constexpr const char *offset_mark = "het.offset";
constexpr std::uint64_t max_private_bytes = 64U << 20U; ///< of one array, for all lanes

unsigned elements_of(const Type &type) {
    const auto *const vector = dyn_cast<FixedVectorType>(&type);
    return vector != nullptr ? vector->getNumElements() : 1;
}

/// Replaces a cast that changes the number of elements, such as as_uchar4() of a uint, with shifts.
void expand_cast(BitCastInst &cast) {
    IRBuilder<> builder(&cast);
    const unsigned from_bits = cast.getSrcTy()->getScalarSizeInBits();
    const unsigned to_bits = cast.getDestTy()->getScalarSizeInBits();
    const auto source = [&](unsigned bit) {
        Value *const whole = cast.getOperand(0);
        return builder.CreateBitCast(whole->getType()->isVectorTy()
                                         ? builder.CreateExtractElement(whole, bit / from_bits)
                                         : whole,
                                     builder.getIntNTy(from_bits));
    };
    Value *result = PoisonValue::get(cast.getDestTy());
    for (unsigned index = 0; index < elements_of(*cast.getDestTy()); ++index) {
        const unsigned first = index * to_bits;
        Value *element = builder.CreateZExtOrTrunc(
            builder.CreateLShr(source(first), first % from_bits), builder.getIntNTy(to_bits));
        for (unsigned bit = from_bits; bit < to_bits; bit += from_bits) {
            element = builder.CreateOr(
                element, builder.CreateShl(
                             builder.CreateZExt(source(first + bit), element->getType()), bit));
        }
        element = builder.CreateBitCast(element, cast.getDestTy()->getScalarType());
        result = result->getType()->isVectorTy()
                     ? builder.CreateInsertElement(result, element, index)
                     : element;
    }
    replace_and_erase(cast, result);
}

void remove_vectors(Function &function) {
    for (BitCastInst *cast : all_of_kind<BitCastInst>(function)) {
        if (elements_of(*cast->getSrcTy()) != elements_of(*cast->getDestTy()) &&
            isPowerOf2_32(cast->getSrcTy()->getScalarSizeInBits()) &&
            isPowerOf2_32(cast->getDestTy()->getScalarSizeInBits())) {
            expand_cast(*cast);
        }
    }
    scalarize(function);
}

/// Rewrites addresses as offsets from their objects.
class Addresses {
public:
    Addresses(Function &function, unsigned lanes, const Target &target)
        : function_(function), lanes_(lanes), builder_(function.getContext()),
          type_(builder_.getIntNTy(target.large ? 64 : 32)) {}

    void run() {
        MapVector<Value *, std::vector<MemoryAccess>> by_object;
        for (const MemoryAccess &access : memory_accesses(function_)) {
            const auto origins = origins_of(access.pointer());
            if (origins.size() == 1 && isa<Argument, AllocaInst, GlobalVariable>(origins.front())) {
                by_object[origins.front()].push_back(access);
            } else if (access.pointer()->getType()->getPointerAddressSpace() == private_space) {
                throw NotVectorizable();
            }
        }
        for (auto &[object, accesses] : by_object) {
            auto *const variable = dyn_cast<AllocaInst>(object);
            const std::uint64_t unit = variable != nullptr ? widen(*variable, accesses) : 0;
            for (const MemoryAccess &access : accesses) {
                rewrite(access, *object, unit);
            }
        }
    }

private:
    /// Returns the size of the pieces in which the lanes' copies of the array are interleaved. If
    /// that is one element, an index that all lanes share gives consecutive addresses.
    std::uint64_t widen(AllocaInst &variable, const std::vector<MemoryAccess> &accesses) {
        const std::uint64_t size = accesses.front().size;
        const std::uint64_t bytes = alignTo(
            function_.getParent()->getDataLayout().getTypeAllocSize(variable.getAllocatedType()),
            widest_alignment);
        if (bytes * lanes_ > max_private_bytes) {
            throw NotVectorizable();
        }
        variable.setAllocatedType(ArrayType::get(builder_.getInt8Ty(), bytes * lanes_));
        const bool alike = all_of(accesses, [&](const MemoryAccess &access) {
            return access.size == size && access.alignment.value() >= size;
        });
        return alike ? size : bytes;
    }

    void rewrite(const MemoryAccess &access, Value &object, std::uint64_t unit) {
        Value *offset = offset_in_object(access.pointer());
        builder_.SetInsertPoint(access.instruction);
        if (unit != 0) {
            FunctionCallee lane = function_.getParent()->getOrInsertFunction(lane_primitive, type_);
            cast<Function>(lane.getCallee())->setDoesNotAccessMemory();
            offset = builder_.CreateAdd(
                builder_.CreateMul(offset, number(unit == access.size ? lanes_ : 1)),
                builder_.CreateMul(builder_.CreateCall(lane), number(unit)));
        }
        auto *const pointer = GetElementPtrInst::Create(builder_.getInt8Ty(), &object, offset, "",
                                                        access.instruction);
        pointer->setMetadata(offset_mark, MDNode::get(function_.getContext(), {}));
        access.instruction->setOperand(access.pointer_index, pointer);
    }

    [[nodiscard]] Constant *number(std::uint64_t value) const {
        return ConstantInt::get(type_, value);
    }

    Value *offset_in_object(Value *pointer) {
        if (isa<Argument, AllocaInst, GlobalVariable>(pointer)) {
            return number(0);
        }
        if (Value *const known = offsets_.lookup(pointer)) {
            return known;
        }
        if (auto *const phi = dyn_cast<PHINode>(pointer)) {
            PHINode *const offset = PHINode::Create(type_, phi->getNumIncomingValues(), "", phi);
            offsets_[pointer] = offset;
            for (unsigned index = 0; index < phi->getNumIncomingValues(); ++index) {
                offset->addIncoming(offset_in_object(phi->getIncomingValue(index)),
                                    phi->getIncomingBlock(index));
            }
            return offset;
        }
        Value *offset = nullptr;
        if (auto *const select = dyn_cast<SelectInst>(pointer)) {
            Value *const if_true = offset_in_object(select->getTrueValue());
            offset = SelectInst::Create(select->getCondition(), if_true,
                                        offset_in_object(select->getFalseValue()), "", select);
        } else if (auto *const indexed = dyn_cast<GEPOperator>(pointer)) {
            offset = offset_of_element(*indexed);
        } else {
            throw NotVectorizable();
        }
        return offsets_[pointer] = offset;
    }

    Value *offset_of_element(GEPOperator &pointer) {
        Value *sum = offset_in_object(pointer.getPointerOperand());
        MapVector<Value *, APInt> indices;
        APInt fixed(64, 0);
        pointer.collectOffset(function_.getParent()->getDataLayout(), 64, indices, fixed);
        if (auto *const instruction = dyn_cast<Instruction>(&pointer)) {
            builder_.SetInsertPoint(instruction);
        }
        for (const auto &[index, scale] : indices) {
            sum =
                builder_.CreateAdd(sum, builder_.CreateMul(builder_.CreateSExtOrTrunc(index, type_),
                                                           number(scale.getZExtValue())));
        }
        return builder_.CreateAdd(sum, number(fixed.getZExtValue()));
    }

    Function &function_;
    unsigned lanes_;
    IRBuilder<> builder_;
    IntegerType *type_;
    DenseMap<Value *, Value *> offsets_;
};

/// Lanes run in lockstep, so one that waited for another in its chunk would wait for ever.
bool may_wait_for_another(const Instruction &instruction) {
    const auto *const update = dyn_cast<AtomicRMWInst>(&instruction);
    return isa<AtomicCmpXchgInst>(instruction) ||
           (update != nullptr && update->getOperation() == AtomicRMWInst::Xchg) ||
           (isa<LoadInst>(instruction) && instruction.isVolatile() &&
            getLoadStoreAddressSpace(const_cast<Instruction *>(&instruction)) == global_space);
}

void structurize(Function &function) {
    for (UnreachableInst *end : all_of_kind<UnreachableInst>(function)) {
        replace_and_erase(*end, ReturnInst::Create(function.getContext(), nullptr, end));
    }
    const DominatorTree dominators(function);
    if (any_of(LoopInfo(dominators).getLoopsInPreorder(),
               std::mem_fn(&llvm::Loop::hasNoExitBlocks))) {
        throw NotVectorizable();
    }
    run_passes(function,
               fmt::format("adce,{},mergereturn,fix-irreducible,loop-simplify,unify-loop-exits,"
                           "structurizecfg,loop-simplify,lcssa",
                           LLVM_VERSION_MAJOR >= 18 ? "lower-switch" : "lowerswitch"));
}

} // namespace

void prepare_for_lanes(Function &function, unsigned lanes, const Target &target) {
    for (Instruction *instruction : all_of_kind<Instruction>(function)) {
        if (may_wait_for_another(*instruction)) {
            throw NotVectorizable();
        }
        if (isa<AssumeInst, NoAliasScopeDeclInst>(instruction)) {
            instruction->eraseFromParent();
        }
    }
    remove_vectors(function);
    Addresses(function, lanes, target).run();
    structurize(function);
}

Value *offset_of(Value &pointer) {
    auto *const indexed = dyn_cast<GetElementPtrInst>(&pointer);
    return indexed != nullptr && indexed->hasMetadata(offset_mark) ? indexed->getOperand(1)
                                                                   : nullptr;
}

} // namespace het::compiler::cpu
