// SPDX-License-Identifier: MIT
#include "ir/access_modes.hpp"

#include <llvm/ADT/MapVector.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/IR/PatternMatch.h>
#include <llvm/Support/ModRef.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

namespace het::compiler {
namespace {

using namespace llvm; // NOLINT(google-build-using-namespace)

class AccessRewriter {
public:
    AccessRewriter(const WorkItem &item, const Variant &variant, const AccessTable &table,
                   ArrayRef<Value *> objects, Value *report)
        : item_(item), variant_(variant), table_(table), objects_(objects),
          params_(item.function->arg_size() - item.first_param), report_(report),
          builder_(item.module->getContext()) {}

    void adapt(std::size_t index) {
        const AccessTable::Entry &access = table_.entries().at(index);
        const AccessMode &mode = variant_.accesses[index];
        builder_.SetInsertPoint(access.instruction);
        if (mode.alignment != 0) {
            access.set_alignment(Align(mode.alignment));
        }
        if (mode.check != AccessMode::Check::none) {
            check(index, mode.check == AccessMode::Check::columns);
        }
        if (variant_.repitched && access.objects.size() == 1 && access.objects[0] < params_ &&
            access.pointer()->getType()->getPointerAddressSpace() != local_space) {
            repitch(access);
        }
    }

private:
    [[nodiscard]] Value *window_word(ObjectId param, std::size_t offset) const {
        const int before = std::popcount(variant_.windowed & ((std::uint64_t{1} << param) - 1));
        return item_.function->getArg(WorkItem::first_word + fixed_words + (window_words * before) +
                                      (offset / sizeof(std::uint64_t)));
    }

    Value *offset_in(ObjectId object, Value *pointer) {
        return builder_.CreateSub(builder_.CreatePtrToInt(pointer, builder_.getInt64Ty()),
                                  builder_.CreatePtrToInt(objects_[object], builder_.getInt64Ty()));
    }

    /// Divides in 32 bits where that is enough for any offset inside a view.
    Value *divide(Instruction::BinaryOps operation, Value *offset, Value *pitch) {
        return builder_.CreateZExt(builder_.CreateBinOp(operation,
                                                        builder_.CreateTrunc(offset, item_.id_type),
                                                        builder_.CreateTrunc(pitch, item_.id_type)),
                                   builder_.getInt64Ty());
    }

    /// Whether `size` bytes from `offset` lie within the first `length`.
    Value *fits(Value *offset, std::uint64_t size, Value *length) {
        return builder_.CreateICmpULT(offset,
                                      builder_.CreateBinaryIntrinsic(Intrinsic::usub_sat, length,
                                                                     builder_.getInt64(size - 1)));
    }

    Value *is_inside(const MemoryAccess &access, ObjectId object, bool by_columns) {
        Value *offset = offset_in(object, access.pointer());
        const bool writes = !isa<LoadInst>(access.instruction);
        if (object >= params_) {
            const Array array = table_.array(object);
            return writes && array.constant
                       ? builder_.getFalse()
                       : fits(offset, access.size, builder_.getInt64(array.bytes));
        }
        if (writes && (variant_.read_only >> object & 1U) != 0) {
            return builder_.getFalse();
        }
        offset = builder_.CreateSub(offset, window_word(object, offsetof(Window, first)));
        Value *const inside =
            fits(offset, access.size, window_word(object, offsetof(Window, bytes)));
        if (!by_columns) {
            return inside;
        }
        Value *const column =
            divide(Instruction::URem, offset, window_word(object, offsetof(Window, pitch)));
        return builder_.CreateAnd(
            inside, fits(column, access.size, window_word(object, offsetof(Window, width))));
    }

    Value *is_inside_any(const MemoryAccess &access, ArrayRef<ObjectId> objects, bool by_columns) {
        Value *inside = builder_.getFalse();
        for (const ObjectId object : objects) {
            inside = builder_.CreateOr(is_inside(access, object, by_columns), inside);
        }
        return inside;
    }

    /// The access is allowed if the first is below the second.
    using Test = std::array<Value *, 2>;

    Test general_test(std::size_t index, bool by_columns) {
        const AccessTable::Entry &access = table_.entries()[index];
        Value *allowed = is_inside_any(access, access.objects, by_columns);
        if (access.instruction->isAtomic() && variant_.accesses[index].alignment != 0) {
            Value *const address = builder_.CreatePtrToInt(access.pointer(), builder_.getInt64Ty());
            allowed = builder_.CreateAnd(
                allowed, builder_.CreateIsNull(builder_.CreateAnd(address, access.size - 1)));
        }
        return {builder_.CreateZExt(builder_.CreateNot(allowed), builder_.getInt32Ty()),
                builder_.getInt32(1)};
    }

    /// For `argument[index]` with an index of 32 bits, this compares the index itself, with limits
    /// that are the same for all work-items. That takes half the registers, and can
    /// be moved out of loops.
    std::optional<Test> test_of_index(const AccessTable::Entry &access) {
        using namespace PatternMatch; // NOLINT(google-build-using-namespace)
        MapVector<Value *, APInt> indices;
        APInt fixed(64, 0);
        Value *base = access.pointer();
        for (GEPOperator *step = nullptr; (step = dyn_cast<GEPOperator>(base)) != nullptr;
             base = step->getPointerOperand()) {
            step->collectOffset(item_.module->getDataLayout(), 64, indices, fixed);
        }
        const ObjectId object = access.objects.size() == 1 ? access.objects.front() : params_;
        Value *narrow = nullptr;
        if (variant_.large || object >= params_ || base != objects_[object] ||
            indices.size() != 1 || access.instruction->isAtomic() ||
            (variant_.read_only >> object & 1U) != 0 || !fixed.isSignedIntN(31) ||
            !indices.front().second.isIntN(20) || !indices.front().second.isPowerOf2() ||
            !match(indices.front().first, m_ZExtOrSExt(m_Value(narrow))) ||
            !narrow->getType()->isIntegerTy(32)) {
            return std::nullopt;
        }
        const APInt &scale = indices.front().second;
        const auto bounded = [&](Intrinsic::ID extreme, Value *value, std::int64_t limit) {
            return builder_.CreateBinaryIntrinsic(extreme, value, builder_.getInt64(limit));
        };
        Value *const start = builder_.CreateSub(window_word(object, offsetof(Window, first)),
                                                builder_.getInt(fixed));
        Value *const last = builder_.CreateAdd(
            start, builder_.CreateSub(window_word(object, offsetof(Window, bytes)),
                                      builder_.getInt64(access.size)));
        Value *const low =
            bounded(Intrinsic::smax,
                    builder_.CreateAShr(builder_.CreateAdd(start, builder_.getInt(scale - 1)),
                                        scale.logBase2()),
                    isa<SExtInst>(indices.front().first) ? INT32_MIN : 0);
        Value *const high = bounded(Intrinsic::smin, builder_.CreateAShr(last, scale.logBase2()),
                                    isa<SExtInst>(indices.front().first) ? INT32_MAX : UINT32_MAX);
        Value *const count =
            bounded(Intrinsic::smax,
                    builder_.CreateAdd(builder_.CreateSub(high, low), builder_.getInt64(1)), 0);
        return Test{builder_.CreateSub(narrow, builder_.CreateTrunc(low, narrow->getType())),
                    builder_.CreateTrunc(count, narrow->getType())};
    }

    Value *violation_of(std::size_t index) {
        const AccessTable::Entry &access = table_.entries()[index];
        Value *const offset = access.objects.empty()
                                  ? builder_.getInt64(0)
                                  : offset_in(access.objects.front(), access.pointer());
        return builder_.CreateOr(builder_.CreateShl(offset, violation_shift), index + 1);
    }

    void call(StringRef name, ArrayRef<Value *> arguments) {
        const SmallVector<Type *> types(map_range(arguments, std::mem_fn(&Value::getType)));
        FunctionCallee callee = item_.module->getOrInsertFunction(
            name, FunctionType::get(builder_.getVoidTy(), types, false));
        auto &declaration = cast<Function>(*callee.getCallee());
        declaration.setMemoryEffects(MemoryEffects::inaccessibleMemOnly());
        declaration.setDoesNotThrow();
        builder_.CreateCall(callee, arguments);
    }

    void check(std::size_t index, bool by_columns) {
        const AccessTable::Entry &access = table_.entries()[index];
        const auto quick = by_columns ? std::nullopt : test_of_index(access);
        const auto [number, limit] = quick ? *quick : general_test(index, by_columns);
        if (!variant_.robust) {
            call(primitive::require, {number, limit, violation_of(index), report_});
            return;
        }
        run_only_if(builder_.CreateICmpULT(number, limit), *access.instruction, [&] {
            call(primitive::report, {violation_of(index), report_});
            return access.type->isVectorTy() ? by_elements(access, by_columns) : nullptr;
        });
    }

    /// `otherwise` writes what is done in its place, and returns the result or null for zero. The
    /// builder is left after both, and the value that either gives is returned.
    Value *run_only_if(Value *condition, Instruction &access, function_ref<Value *()> otherwise) {
        constexpr unsigned rarely = 1U << 20U;
        Instruction *passed = nullptr;
        Instruction *failed = nullptr;
        SplitBlockAndInsertIfThenElse(
            condition, &access, &passed, &failed,
            MDBuilder(access.getContext()).createBranchWeights(rarely, 1));
        BasicBlock *const join = access.getParent();
        access.moveBefore(passed);
        builder_.SetInsertPoint(failed);
        Value *const substitute = otherwise();
        builder_.SetInsertPoint(&join->front());
        if (access.getType()->isVoidTy()) {
            return nullptr;
        }
        PHINode *const result = builder_.CreatePHI(access.getType(), 2);
        access.replaceAllUsesWith(result);
        result->addIncoming(&access, passed->getParent());
        result->addIncoming(substitute != nullptr ? substitute
                                                  : Constant::getNullValue(access.getType()),
                            failed->getParent());
        return result;
    }

    /// Programs load a whole vector at the end of an array, and count on the elements that are
    /// inside. This is a loop that loads or stores those alone.
    Value *by_elements(const AccessTable::Entry &access, bool by_columns) {
        auto *const type = cast<FixedVectorType>(access.type);
        Type *const element = type->getElementType();
        Instruction *const end = &*builder_.GetInsertPoint();
        BasicBlock *const before = end->getParent();
        BasicBlock *const head = before->splitBasicBlock(end);
        BasicBlock *const after = head->splitBasicBlock(end);

        builder_.SetInsertPoint(head->getTerminator());
        PHINode *const lane = builder_.CreatePHI(builder_.getInt32Ty(), 2);
        PHINode *const loaded = builder_.CreatePHI(type, 2);
        Value *const address = builder_.CreateGEP(element, access.pointer(), lane);
        const Align alignment = commonAlignment(getLoadStoreAlignment(access.instruction),
                                                access.size / type->getNumElements());
        Instruction *one = nullptr;
        if (auto *const store = dyn_cast<StoreInst>(access.instruction)) {
            one = builder_.CreateAlignedStore(
                builder_.CreateExtractElement(store->getValueOperand(), lane), address, alignment);
        } else {
            one = builder_.CreateAlignedLoad(element, address, alignment);
        }
        builder_.SetInsertPoint(one);
        Value *const value =
            run_only_if(is_inside_any(MemoryAccess(*one), access.objects, by_columns), *one,
                        [] { return nullptr; });

        Value *const all =
            value != nullptr ? builder_.CreateInsertElement(loaded, value, lane) : loaded;
        Value *const next = builder_.CreateAdd(lane, builder_.getInt32(1));
        BasicBlock *const latch = builder_.GetInsertBlock();
        Value *const again =
            builder_.CreateICmpULT(next, builder_.getInt32(type->getNumElements()));
        ReplaceInstWithInst(latch->getTerminator(), BranchInst::Create(head, after, again));
        latch->getTerminator()->setMetadata(LLVMContext::MD_loop, never_unroll());
        lane->addIncoming(builder_.getInt32(0), before);
        lane->addIncoming(next, latch);
        loaded->addIncoming(Constant::getNullValue(type), before);
        loaded->addIncoming(all, latch);
        return all;
    }

    [[nodiscard]] MDNode *never_unroll() const {
        LLVMContext &context = item_.module->getContext();
        MDNode *const loop = MDNode::getDistinct(
            context,
            {nullptr, MDNode::get(context, MDString::get(context, "llvm.loop.unroll.disable"))});
        loop->replaceOperandWith(0, loop);
        return loop;
    }

    /// The source computes addresses with the buffer's pitch. This takes out what the rows before
    /// the address lack in the device's memory.
    void repitch(const AccessTable::Entry &access) {
        const ObjectId object = access.objects[0];
        Value *const pitch = window_word(object, offsetof(Window, pitch));
        Value *const row = divide(Instruction::UDiv, offset_in(object, access.pointer()), pitch);
        Value *const gap =
            builder_.CreateSub(window_word(object, offsetof(Window, stored_pitch)), pitch);
        access.instruction->setOperand(access.pointer_index,
                                       builder_.CreateGEP(builder_.getInt8Ty(), access.pointer(),
                                                          builder_.CreateMul(row, gap)));
    }

    const WorkItem &item_;
    const Variant &variant_;
    const AccessTable &table_;
    ArrayRef<Value *> objects_;
    ObjectId params_;
    Value *report_;
    IRBuilder<> builder_;
};

} // namespace

void apply_access_modes(const WorkItem &item, const Variant &variant, const AccessTable &table,
                        ArrayRef<Value *> objects, Value *report) {
    AccessRewriter rewriter(item, variant, table, objects, report);
    for (std::size_t index = 0; index < variant.accesses.size(); ++index) {
        rewriter.adapt(index);
    }
}

} // namespace het::compiler
