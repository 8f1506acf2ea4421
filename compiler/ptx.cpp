// SPDX-License-Identifier: MIT
#include "ptx.hpp"

#include "ir/passes.hpp"
#include "ir/requirements.hpp"
#include "ir/specialize.hpp"

#include <llvm/AsmParser/Parser.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/IntrinsicsNVPTX.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/Support/SourceMgr.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

namespace het::compiler {
namespace {

using namespace llvm; // NOLINT(google-build-using-namespace)

constexpr std::array thread_ids{Intrinsic::nvvm_read_ptx_sreg_tid_x,
                                Intrinsic::nvvm_read_ptx_sreg_tid_y,
                                Intrinsic::nvvm_read_ptx_sreg_tid_z};
constexpr std::array block_ids{Intrinsic::nvvm_read_ptx_sreg_ctaid_x,
                               Intrinsic::nvvm_read_ptx_sreg_ctaid_y,
                               Intrinsic::nvvm_read_ptx_sreg_ctaid_z};

bool is_local(const Argument &param) {
    return param.getType()->isPointerTy() &&
           param.getType()->getPointerAddressSpace() == local_space;
}

/// PTX's constant memory is for small tables and not for buffers, so all that is `constant` goes to
/// global memory. LLVM can change a type everywhere only in the text of a module.
void move_constants_to_global_memory(WorkItem &item) {
    const std::string from = fmt::format("addrspace({})", +constant_space);
    std::string text;
    raw_string_ostream(text) << *item.module;
    if (text.find(from) == std::string::npos) {
        return;
    }
    bool quoted = false;
    for (std::size_t at = 0; at < text.size(); ++at) {
        quoted = quoted != (text[at] == '"');
        if (!quoted && text.compare(at, from.size(), from) == 0) {
            text.replace(at, from.size(), fmt::format("addrspace({})", +global_space));
        }
    }
    const std::string name = item.function->getName().str();
    SMDiagnostic error;
    item.module = parseAssemblyString(text, error, item.module->getContext());
    item.function = item.module->getFunction(name);
}

void lower_primitives(Function &function) {
    for (CallInst *call : all_of_kind<CallInst>(function)) {
        IRBuilder<> builder(call);
        const StringRef name = callee_name(*call);
        if (name == primitive::barrier || name == primitive::fence) {
            replace_and_erase(*call, builder.CreateIntrinsic(name == primitive::barrier
                                                                 ? Intrinsic::nvvm_barrier0
                                                                 : Intrinsic::nvvm_membar_gl,
                                                             {}, {}));
        } else if (name == primitive::dot4) {
            call->setCalledOperand(InlineAsm::get(call->getFunctionType(),
                                                  "dp4a.s32.s32 $0, $1, $2, 0;", "=r,r,r", false));
        }
    }
}

/// LLVM 16's back end aborts at a read-only load of eight halves, which it also makes of smaller
/// ones. It has no such fault with integers, and the freeze keeps it from undoing this.
void load_halves_as_integers(Function &function) {
    for (LoadInst *load : all_of_kind<LoadInst>(function)) {
        if (Type *const type = load->getType(); type->getScalarType()->isHalfTy()) {
            IRBuilder<> builder(load);
            LoadInst *const bits = builder.CreateAlignedLoad(
                type->getWithNewType(builder.getInt16Ty()), load->getPointerOperand(),
                load->getAlign(), load->isVolatile());
            replace_and_erase(*load, builder.CreateBitCast(builder.CreateFreeze(bits), type));
        }
    }
}

/// PTX's abs.f64 may leave a NaN negative, and libclc tells cases apart by the bits of fabs().
void clear_sign_bits(Function &function) {
    for (IntrinsicInst *call : all_of_kind<IntrinsicInst>(function)) {
        Type *const type = call->getType();
        if (call->getIntrinsicID() == Intrinsic::fabs && type->getScalarType()->isDoubleTy()) {
            IRBuilder<> builder(call);
            Value *const bits = builder.CreateBitCast(call->getArgOperand(0),
                                                      type->getWithNewType(builder.getInt64Ty()));
            replace_and_erase(*call,
                              builder.CreateBitCast(builder.CreateAnd(bits, INT64_MAX), type));
        }
    }
}

void link_libdevice(Module &module) {
    bool needed = false;
    for (Function &function : module) {
        if (StringRef name = function.getName(); name.consume_front(primitive::math)) {
            function.setName("__nv_" + name.str());
            needed = true;
        }
    }
    if (needed) {
        link_library(module, "libdevice.bc");
    }
    for (Function &function : module) {
        if (!function.isDeclaration()) {
            function.setLinkage(GlobalValue::InternalLinkage);
        }
    }
}

class EntryBuilder {
public:
    EntryBuilder(const WorkItem &item, const Request &request)
        : item_(item), request_(request), builder_(item.module->getContext()) {
        std::vector<Type *> types;
        for (const Argument &param : drop_begin(item.function->args(), WorkItem::first_word)) {
            types.push_back(is_local(param) ? builder_.getInt32Ty() : param.getType());
        }
        entry_ = Function::Create(FunctionType::get(builder_.getVoidTy(), types, false),
                                  GlobalValue::ExternalLinkage, device_entry, *item.module);
        entry_->setDoesNotThrow();
        entry_->setConvergent();
    }

    void run() {
        builder_.SetInsertPoint(BasicBlock::Create(builder_.getContext(), "", entry_));
        std::vector<Value *> arguments(WorkItem::first_word, ConstantInt::get(item_.id_type, 0));
        Value *inside = builder_.getTrue();
        for (unsigned dim = 0; dim < request_.variant.dims; ++dim) {
            inside = builder_.CreateAnd(set_ids(dim, arguments), inside);
        }
        for (Argument &param : entry_->args()) {
            arguments.push_back(pass_on(param));
        }
        builder_.SetInsertPoint(SplitBlockAndInsertIfThen(inside, builder_.CreateRetVoid(), false));
        builder_.CreateCall(item_.function, arguments)
            ->setAttributes(item_.function->getAttributes());

        annotate("kernel", 1);
        for (unsigned dim = 0; dim < 3; ++dim) {
            annotate(fmt::format("reqntid{}", "xyz"[dim]), request_.group.at(dim));
        }
    }

private:
    /// Returns whether the work-item is in the slice along that dimension.
    Value *set_ids(unsigned dim, std::vector<Value *> &arguments) {
        const auto read = [&](Intrinsic::ID special_register, std::uint64_t limit) {
            CallInst *const value = builder_.CreateIntrinsic(special_register, {}, {});
            value->setMetadata(
                LLVMContext::MD_range,
                MDBuilder(builder_.getContext()).createRange(APInt(32, 0), APInt(32, limit)));
            return builder_.CreateZExt(value, item_.id_type);
        };
        const auto word = [&](unsigned first) {
            return builder_.CreateTrunc(entry_->getArg(first + dim), item_.id_type);
        };
        const auto add = [&](Value *left, Value *right) {
            return builder_.CreateAdd(left, right, "", true, true);
        };
        Value *const size = ConstantInt::get(item_.id_type, request_.group.at(dim));
        Value *const thread = read(thread_ids.at(dim), request_.group.at(dim));
        Value *const block = read(block_ids.at(dim), INT32_MAX);
        if (request_.uses_groups) {
            arguments[WorkItem::first_id + dim] = thread;
            arguments[WorkItem::first_group_id + dim] =
                add(builder_.CreateUDiv(word(begin_word), size), block);
            return builder_.getTrue();
        }
        Value *const id =
            add(add(builder_.CreateMul(block, size, "", true, true), thread), word(begin_word));
        arguments[WorkItem::first_id + dim] = id;
        return builder_.CreateICmpULT(id, word(end_word));
    }

    Value *pass_on(Argument &param) {
        const unsigned index = WorkItem::first_word + param.getArgNo();
        if (!is_local(*item_.function->getArg(index))) {
            AttrBuilder attributes(builder_.getContext(),
                                   item_.function->getAttributes().getParamAttrs(index));
            param.addAttrs(attributes);
            return &param;
        }
        if (shared_ == nullptr) {
            shared_ =
                new GlobalVariable(*item_.module, ArrayType::get(builder_.getInt8Ty(), 0), false,
                                   GlobalValue::ExternalLinkage, nullptr, "__het_shared", nullptr,
                                   GlobalValue::NotThreadLocal, local_space);
            shared_->setAlignment(Align(local_alignment));
        }
        return builder_.CreateGEP(builder_.getInt8Ty(), shared_, &param);
    }

    void annotate(const std::string &key, std::uint64_t value) {
        LLVMContext &context = builder_.getContext();
        item_.module->getOrInsertNamedMetadata("nvvm.annotations")
            ->addOperand(
                MDNode::get(context, {ValueAsMetadata::get(entry_), MDString::get(context, key),
                                      ValueAsMetadata::get(builder_.getInt32(value))}));
    }

    const WorkItem &item_;
    const Request &request_;
    IRBuilder<> builder_;
    Function *entry_;
    GlobalVariable *shared_ = nullptr;
};

} // namespace

std::string compile_to_ptx(const Request &request) {
    LLVMInitializeNVPTXTargetInfo();
    LLVMInitializeNVPTXTarget();
    LLVMInitializeNVPTXTargetMC();
    LLVMInitializeNVPTXAsmPrinter();

    LLVMContext context;
    WorkItem item = specialize(request, context);
    move_constants_to_global_memory(item);
    Module &module = *item.module;
    const auto machine = set_target(module, "nvptx64-nvidia-cuda", request.target, "+ptx70");
    lower_primitives(*item.function);
    const bool checked = !calls_to(*item.function, primitive::require).empty();
    if (checked) {
        simplify(*item.function, *machine);
        hoist_requirements(*item.function);
    }
    lower_requirements(*item.function);

    link_libdevice(module);
    EntryBuilder(item, request).run();
    inline_all_calls(*module.getFunction(device_entry));
    // Loads that have sunk below the last of several checks wait for memory together.
    run_passes(module, checked ? "globaldce,default<O3>,sink" : "globaldce,default<O3>",
               machine.get());
    load_halves_as_integers(*module.getFunction(device_entry));
    clear_sign_bits(*module.getFunction(device_entry));
    return emit(module, *machine, Output::assembly);
}

} // namespace het::compiler
