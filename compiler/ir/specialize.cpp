// SPDX-License-Identifier: MIT
#include "ir/specialize.hpp"

#include "ir/accesses.hpp"
#include "ir/printf.hpp"

#include <llvm/ADT/MapVector.h>
#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/IR/PatternMatch.h>
#include <llvm/Support/ModRef.h>

namespace het::compiler {
namespace {

using namespace llvm; // NOLINT(google-build-using-namespace)

class Specializer {
public:
    Specializer(const Request &request, LLVMContext &context)
        : request_(request), variant_(request.variant), builder_(context) {
        item_.module = cantFail(parseBitcodeFile({request.bitcode, "kernel"}, context));
        item_.id_type = builder_.getIntNTy(variant_.large ? 64 : 32);
        item_.first_param = WorkItem::first_word + word_count(variant_);
    }

    WorkItem run() {
        Function &kernel = *item_.module->getFunction(kernel_function);
        const AccessTable table(kernel);
        move_body(kernel);
        objects_ = table.objects();
        for (unsigned index = 0; index < kernel.arg_size(); ++index) {
            objects_[index] = item_.function->getArg(item_.first_param + index);
        }
        params_ = kernel.arg_size();
        describe_aliasing(table);
        builder_.SetInsertPoint(&*item_.function->getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
        report_ = builder_.CreateIntToPtr(word(report_word), builder_.getPtrTy(global_space));
        relax_assumptions();
        lower_work_item_functions();
        for (std::size_t index = 0; index < variant_.accesses.size(); ++index) {
            adapt(table, index);
        }
        expand_prints(*item_.function, report_);
        kernel.eraseFromParent();
        return std::move(item_);
    }

private:
    [[nodiscard]] Value *word(unsigned index) const {
        return item_.function->getArg(WorkItem::first_word + index);
    }

    [[nodiscard]] Value *window_word(ObjectId param, std::size_t offset) const {
        const int before = std::popcount(variant_.windowed & ((std::uint64_t{1} << param) - 1));
        return word(fixed_words + (window_words * before) + (offset / sizeof(std::uint64_t)));
    }

    void move_body(Function &kernel) {
        std::vector<Type *> types(WorkItem::first_word, item_.id_type);
        types.resize(item_.first_param, builder_.getInt64Ty());
        append_range(types, kernel.getFunctionType()->params());
        Function *const function = item_.function =
            Function::Create(FunctionType::get(builder_.getVoidTy(), types, false),
                             GlobalValue::ExternalLinkage, "work_item", *item_.module);
        function->addFnAttrs(AttrBuilder(kernel.getContext(), kernel.getAttributes().getFnAttrs()));
        function->splice(function->end(), &kernel);
        for (Argument &param : kernel.args()) {
            Argument &moved = *function->getArg(item_.first_param + param.getArgNo());
            AttrBuilder attributes(kernel.getContext(),
                                   kernel.getAttributes().getParamAttrs(param.getArgNo()));
            moved.addAttrs(attributes);
            param.replaceAllUsesWith(&moved);
        }
    }

    /// To LLVM, `noalias` also means that no other work-item writes the memory meanwhile. So memory
    /// that is written has it only if the kernel never waits for others.
    void describe_aliasing(const AccessTable &table) {
        const bool synchronises =
            any_of(instructions(*item_.function), [](const Instruction &each) {
                return each.isAtomic() || each.isVolatile() ||
                       callee_name(each) == primitive::barrier ||
                       callee_name(each) == primitive::fence;
            });
        for (ObjectId id = 0; id < params_; ++id) {
            auto &param = *cast<Argument>(objects_[id]);
            if (!param.getType()->isPointerTy() || param.hasByValAttr()) {
                continue;
            }
            bool written = false;
            bool traced = true;
            for (const AccessTable::Entry &entry : table.entries()) {
                if (is_contained(entry.objects, id)) {
                    written |= !isa<LoadInst>(entry.instruction) || entry.instruction->isVolatile();
                    traced &= entry.traced;
                }
            }
            // Without an analysis of the job, `restrict` is believed.
            const bool apart =
                !variant_.overlapping || (variant_.accesses.empty() && param.hasNoAliasAttr());
            param.removeAttr(Attribute::NoAlias);
            if (apart && traced && (!written || !synchronises)) {
                param.addAttr(Attribute::NoAlias);
            }
        }
    }

    void relax_assumptions() const {
        for (Instruction &instruction : instructions(*item_.function)) {
            if (variant_.overflows) {
                instruction.dropPoisonGeneratingFlags();
            } else if (auto *const address = dyn_cast<GetElementPtrInst>(&instruction)) {
                // A view may start outside the memory that a device holds of it.
                address->setIsInBounds(false);
            }
        }
    }

    void adapt(const AccessTable &table, std::size_t index) {
        const AccessTable::Entry &access = table.entries().at(index);
        const AccessMode &mode = variant_.accesses[index];
        builder_.SetInsertPoint(access.instruction);
        if (mode.alignment != 0) {
            access.set_alignment(Align(mode.alignment));
        }
        if (mode.check != AccessMode::Check::none) {
            check(table, index, mode.check == AccessMode::Check::columns);
        }
        if (variant_.repitched && access.objects.size() == 1 && access.objects[0] < params_ &&
            access.pointer()->getType()->getPointerAddressSpace() != local_space) {
            repitch(access);
        }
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

    Value *is_inside(const AccessTable &table, const MemoryAccess &access, ObjectId object,
                     bool by_columns) {
        Value *offset = offset_in(object, access.pointer());
        const bool writes = !isa<LoadInst>(access.instruction);
        if (object >= params_) {
            const Array array = table.array(object);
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

    /// The access is allowed if the first is below the second.
    using Test = std::array<Value *, 2>;

    Test general_test(const AccessTable &table, std::size_t index, bool by_columns) {
        const AccessTable::Entry &access = table.entries()[index];
        Value *allowed = builder_.getFalse();
        for (const ObjectId object : access.objects) {
            allowed = builder_.CreateOr(is_inside(table, access, object, by_columns), allowed);
        }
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

    void check(const AccessTable &table, std::size_t index, bool by_columns) {
        const AccessTable::Entry &access = table.entries()[index];
        const auto quick = by_columns ? std::nullopt : test_of_index(access);
        const auto [number, limit] = quick ? *quick : general_test(table, index, by_columns);
        Value *const offset = access.objects.empty()
                                  ? builder_.getInt64(0)
                                  : offset_in(access.objects.front(), access.pointer());
        Value *const violation =
            builder_.CreateOr(builder_.CreateShl(offset, violation_shift), index + 1);
        FunctionCallee require = item_.module->getOrInsertFunction(
            primitive::require, builder_.getVoidTy(), number->getType(), limit->getType(),
            violation->getType(), report_->getType());
        auto &declaration = cast<Function>(*require.getCallee());
        declaration.setMemoryEffects(MemoryEffects::inaccessibleMemOnly());
        declaration.setDoesNotThrow();
        builder_.CreateCall(require, {number, limit, violation, report_});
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

    /// Null for any other call.
    Value *value_of(const CallInst &call) {
        const StringRef name = callee_name(call);
        if (name == primitive::work_dim) {
            return builder_.getInt32(variant_.dims);
        }
        if (name == primitive::local_size) {
            return builder_.getInt64(request_.group.at(dimension_of(call)));
        }
        if (name == primitive::global_size) {
            return dimension_of(call) < variant_.dims ? word(range_word + dimension_of(call))
                                                      : builder_.getInt64(1);
        }
        if (name != primitive::global_id && name != primitive::local_id &&
            name != primitive::group_id) {
            return nullptr;
        }
        const unsigned dim = dimension_of(call);
        if (dim >= variant_.dims) {
            return builder_.getInt64(0);
        }
        Value *const id = item_.function->getArg(WorkItem::first_id + dim);
        Value *const group_id = item_.function->getArg(WorkItem::first_group_id + dim);
        Value *result = name == primitive::group_id ? group_id : id;
        if (name == primitive::global_id && request_.uses_groups) {
            Value *const size = ConstantInt::get(item_.id_type, request_.group.at(dim));
            result = builder_.CreateAdd(builder_.CreateMul(group_id, size, "", true, true), id, "",
                                        true, true);
        }
        return builder_.CreateZExt(result, builder_.getInt64Ty());
    }

    void lower_work_item_functions() {
        for (CallInst *call : all_of_kind<CallInst>(*item_.function)) {
            builder_.SetInsertPoint(call);
            if (Value *const value = value_of(*call)) {
                replace_and_erase(*call, value);
            }
        }
    }

    const Request &request_;
    const Variant &variant_;
    IRBuilder<> builder_;
    WorkItem item_;
    std::vector<Value *> objects_; ///< as the table's, but with the new function's parameters
    ObjectId params_ = 0;
    Value *report_ = nullptr;
};

} // namespace

WorkItem specialize(const Request &request, LLVMContext &context) {
    return Specializer(request, context).run();
}

} // namespace het::compiler
