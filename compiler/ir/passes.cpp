// SPDX-License-Identifier: MIT
#include "ir/passes.hpp"

#include "ir/primitives.hpp"
#include "source/helper.hpp"

#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Verifier.h>
#include <llvm/IRReader/IRReader.h>
#include <llvm/Linker/Linker.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Support/SourceMgr.h>
#include <llvm/Transforms/Scalar/Scalarizer.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include <filesystem>

namespace het::compiler {
namespace {

constexpr std::size_t max_instructions = 2'000'000;
constexpr std::size_t max_optimized_blocks = 3000;

class Pipeline {
public:
    Pipeline(llvm::Module &module, llvm::TargetMachine *machine)
        : builder(machine, tuning()), library_(llvm::Triple(module.getTargetTriple())) {
        // No pass may turn a loop into a call of memset() or the like.
        library_.disableAllFunctions();
        functions.registerPass([this] { return llvm::TargetLibraryAnalysis(library_); });
        builder.registerModuleAnalyses(modules);
        builder.registerCGSCCAnalyses(components);
        builder.registerFunctionAnalyses(functions);
        builder.registerLoopAnalyses(loops);
        builder.crossRegisterProxies(loops, functions, components, modules);
    }

    llvm::PassBuilder builder;
    llvm::LoopAnalysisManager loops;
    llvm::FunctionAnalysisManager functions;
    llvm::CGSCCAnalysisManager components;
    llvm::ModuleAnalysisManager modules;

private:
    static llvm::PipelineTuningOptions tuning() {
        llvm::PipelineTuningOptions options;
        options.LoopVectorization = options.LoopInterleaving = options.SLPVectorization = false;
        return options;
    }

    llvm::TargetLibraryInfoImpl library_;
};

void verify(const llvm::Module &module) {
    std::string log;
    if (llvm::raw_string_ostream stream(log); llvm::verifyModule(module, &stream)) {
        throw Error(ENOEXEC, "het-compile has made invalid code, which is a fault of het's:\n{}",
                    log.substr(0, 1000));
    }
}

/// Inlines depth first, so that `callers` is the call stack.
void inline_below(llvm::CallBase &call, std::vector<const llvm::Function *> &callers,
                  std::size_t &size) {
    const llvm::Function *const callee = call.getCalledFunction();
    if (callee == nullptr || callee->isDeclaration()) {
        return;
    }
    if (llvm::is_contained(callers, callee)) {
        throw KernelError(fmt::format("'{}' is recursive, which OpenCL C doesn't allow",
                                      callee->getName().rsplit('.').first.str()));
    }
    size += callee->getInstructionCount();
    if (size > max_instructions) {
        throw KernelError(fmt::format("with its calls inlined it has over {} instructions, which "
                                      "is the limit",
                                      max_instructions));
    }
    llvm::InlineFunctionInfo inlined;
    llvm::InlineFunction(call, inlined, false, nullptr, /*InsertLifetime=*/false);
    callers.push_back(callee);
    for (llvm::CallBase *inner : inlined.InlinedCallSites) {
        inline_below(*inner, callers, size);
    }
    callers.pop_back();
}

} // namespace

void run_passes(llvm::Module &module, llvm::StringRef pipeline, llvm::TargetMachine *machine) {
    verify(module);
    Pipeline passes(module, machine);
    llvm::ModulePassManager manager;
    llvm::cantFail(passes.builder.parsePassPipeline(manager, pipeline));
    manager.run(module, passes.modules);
}

void run_passes(llvm::Function &function, llvm::StringRef pipeline, llvm::TargetMachine *machine) {
    Pipeline passes(*function.getParent(), machine);
    llvm::FunctionPassManager manager;
    llvm::cantFail(passes.builder.parsePassPipeline(manager, pipeline));
    manager.run(function, passes.functions);
}

bool is_huge(const llvm::Function &function) { return function.size() > max_optimized_blocks; }

void simplify(llvm::Function &function, llvm::TargetMachine &machine) {
    if (is_huge(function)) {
        return;
    }
    Pipeline passes(*function.getParent(), &machine);
    passes.builder
        .buildFunctionSimplificationPipeline(llvm::OptimizationLevel::O2,
                                             llvm::ThinOrFullLTOPhase::None)
        .run(function, passes.functions);
}

void scalarize(llvm::Function &function) {
    Pipeline passes(*function.getParent(), nullptr);
    llvm::ScalarizerPass pass;
    pass.setScalarizeLoadStore(true);
    pass.run(function, passes.functions);
}

std::unique_ptr<llvm::TargetMachine> set_target(llvm::Module &module, const std::string &triple,
                                                const std::string &cpu,
                                                const std::string &features) {
    std::string error;
    const llvm::Target *const target = llvm::TargetRegistry::lookupTarget(triple, error);
    std::unique_ptr<llvm::TargetMachine> machine(
        target->createTargetMachine(triple, cpu, features, {}, llvm::Reloc::PIC_));
    module.setTargetTriple(triple);
    module.setDataLayout(machine->createDataLayout());
    return machine;
}

std::string emit(llvm::Module &module, llvm::TargetMachine &machine, Output output) {
#if LLVM_VERSION_MAJOR >= 18
    const auto type = output == Output::object ? llvm::CodeGenFileType::ObjectFile
                                               : llvm::CodeGenFileType::AssemblyFile;
    const auto fastest = llvm::CodeGenOptLevel::None;
#else
    const auto type = output == Output::object ? llvm::CGFT_ObjectFile : llvm::CGFT_AssemblyFile;
    const auto fastest = llvm::CodeGenOpt::None;
#endif
    if (llvm::any_of(module, is_huge)) {
        machine.setOptLevel(fastest);
    }

    verify(module);
    llvm::SmallString<0> bytes;
    llvm::raw_svector_ostream stream(bytes);
    llvm::legacy::PassManager passes;
    machine.addPassesToEmitFile(passes, stream, nullptr, type);
    passes.run(module);
    return std::string(bytes);
}

void inline_all_calls(llvm::Function &function) {
    std::vector<const llvm::Function *> callers{&function};
    std::size_t size = 0;
    for (llvm::CallInst *call : all_of_kind<llvm::CallInst>(function)) {
        inline_below(*call, callers, size);
    }
}

void link_library(llvm::Module &module, const std::string &name) {
    const auto path = std::filesystem::path(helper_folder) / name;
    llvm::SMDiagnostic error;
    auto library = llvm::getLazyIRFileModule(path.string(), error, module.getContext());
    if (!library) {
        throw Error(ELIBACC, "{}: {}", path.string(), error.getMessage().str());
    }
    library->setTargetTriple(module.getTargetTriple());
    library->setDataLayout(module.getDataLayout());
    llvm::cantFail(library->materializeMetadata());
    while (!library->named_metadata_empty()) {
        library->eraseNamedMetadata(&*library->named_metadata_begin());
    }
    llvm::Linker::linkModules(module, std::move(library), llvm::Linker::LinkOnlyNeeded);
}

} // namespace het::compiler
