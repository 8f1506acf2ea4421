// SPDX-License-Identifier: MIT
#include "ir/specialize.hpp"

#include "ir/access_modes.hpp"
#include "ir/printf.hpp"

#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/IR/IRBuilder.h>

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
        apply_access_modes(item_, variant_, table, objects_, report_);
        replace_constant_arguments();
        expand_prints(*item_.function, report_);
        kernel.eraseFromParent();
        return std::move(item_);
    }

private:
    [[nodiscard]] Value *word(unsigned index) const {
        return item_.function->getArg(WorkItem::first_word + index);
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

    void replace_constant_arguments() const {
        for (ObjectId id = 0; id < params_; ++id) {
            if ((variant_.null >> id & 1U) != 0 || (variant_.no_offset && id == params_ - 1)) {
                objects_[id]->replaceAllUsesWith(Constant::getNullValue(objects_[id]->getType()));
            }
        }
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
