// SPDX-License-Identifier: MIT
#include "ir/printf.hpp"

#include <llvm/ADT/StringSwitch.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Support/Regex.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

namespace het::compiler {
namespace {

using namespace llvm; // NOLINT(google-build-using-namespace)

/// Reads one call's format, and converts its arguments to words.
class PrintCall {
public:
    PrintCall(CallInst &call, std::size_t number) : call_(call), builder_(&call) {
        words.push_back(builder_.getInt64(number));
        if (!getConstantStringInfo(call.getArgOperand(0), text_)) {
            throw KernelError("the format of printf must be a string literal");
        }
        // Flags, width and precision; the vector's size; the length; the conversion.
        static const Regex conversion("^%([-+ #0]*[0-9]{0,3}(\\.[0-9]{0,3})?)(v(2|3|4|8|16))?"
                                      "(hh|hl|h|ll|l)?([diouxXfFeEgGaAcsp%])");
        for (StringRef rest = text_; !rest.empty();) {
            FormatPiece &piece = format.emplace_back();
            piece.text = rest.take_until([](char letter) { return letter == '%'; }).str();
            rest = rest.drop_front(piece.text.size());
            if (SmallVector<StringRef> parts; conversion.match(rest, &parts)) {
                piece.lanes = parts[4].empty() ? 1 : std::stoi(parts[4].str());
                convert(piece, parts[1], parts[5], parts[6].front());
                rest = rest.drop_front(parts[0].size());
            } else if (!rest.empty()) {
                fail("has a conversion that OpenCL C doesn't know");
            }
        }
    }

    Format format;
    std::vector<Value *> words;

private:
    [[noreturn]] void fail(const char *problem) const {
        std::string shown;
        raw_string_ostream(shown).write_escaped(text_);
        throw KernelError(fmt::format("the printf format \"{}\" {}", shown, problem));
    }

    void convert(FormatPiece &piece, StringRef flags, StringRef length, char letter) {
        if (letter == '%') {
            piece.text += '%';
            piece.lanes = 0;
            return;
        }
        if (next_ == call_.arg_size()) {
            fail("needs more arguments");
        }
        Value *const argument = call_.getArgOperand(next_++);
        const auto *const vector = dyn_cast<FixedVectorType>(argument->getType());
        if (piece.lanes != (vector != nullptr ? vector->getNumElements() : 1)) {
            fail("doesn't match the size of a vector");
        }
        const bool integer = StringRef("diouxX").contains(letter);
        piece.conversion = fmt::format("%{}{}{}", flags.str(), integer ? "ll" : "", letter);
        for (unsigned lane = 0; lane < piece.lanes; ++lane) {
            Value *const value =
                vector != nullptr ? builder_.CreateExtractElement(argument, lane) : argument;
            words.push_back(letter == 's' ? string_index(value, piece)
                                          : word_of(value, length, letter));
        }
    }

    Value *word_of(Value *value, StringRef length, char letter) {
        Type *const type = value->getType();
        if (letter == 'p' && type->isPointerTy()) {
            return builder_.CreatePtrToInt(value, builder_.getInt64Ty());
        }
        if (StringRef("fFeEgGaA").contains(letter) && type->isFloatingPointTy()) {
            return builder_.CreateBitCast(builder_.CreateFPExt(value, builder_.getDoubleTy()),
                                          builder_.getInt64Ty());
        }
        if (!StringRef("diouxXc").contains(letter) || !type->isIntegerTy()) {
            fail("doesn't match the type of an argument");
        }
        const unsigned bits =
            StringSwitch<unsigned>(length).Case("hh", 8).Case("h", 16).StartsWith("l", 64).Default(
                32);
        const bool is_signed = letter == 'd' || letter == 'i';
        return builder_.CreateIntCast(
            builder_.CreateIntCast(value, builder_.getIntNTy(bits), is_signed),
            builder_.getInt64Ty(), is_signed);
    }

    /// The argument of %s is one of some literals.
    Value *string_index(Value *pointer, FormatPiece &piece) {
        SmallVector<const Value *> literals;
        if (pointer->getType()->isPointerTy()) {
            getUnderlyingObjects(pointer, literals, nullptr, 0);
        }
        Value *index = builder_.getInt64(0);
        for (const Value *literal : literals) {
            if (StringRef text; getConstantStringInfo(literal, text)) {
                index = builder_.CreateSelect(
                    builder_.CreateICmpEQ(pointer, const_cast<Value *>(literal)),
                    builder_.getInt64(piece.strings.size()), index);
                piece.strings.push_back(text.str());
            }
        }
        if (literals.empty() || piece.strings.size() != literals.size()) {
            fail("needs a string literal for %s");
        }
        return index;
    }

    CallInst &call_;
    IRBuilder<> builder_;
    StringRef text_;
    unsigned next_ = 1;
};

} // namespace

std::vector<Format> lower_printf(Function &function) {
    std::vector<Format> formats;
    for (CallInst *call : calls_to(function, "printf")) {
        PrintCall print(*call, formats.size() + 1);
        formats.push_back(std::move(print.format));
        IRBuilder<> builder(call);
        builder.CreateCall(function.getParent()->getOrInsertFunction(
                               primitive::print, FunctionType::get(builder.getVoidTy(), true)),
                           print.words);
        replace_and_erase(*call, builder.getInt32(0));
    }
    return formats;
}

void expand_prints(Function &function, Value *report) {
    for (CallInst *call : calls_to(function, primitive::print)) {
        IRBuilder<> builder(call);
        const auto word_at = [&](Value *base, std::uint64_t index) {
            return builder.CreateConstGEP1_64(builder.getInt64Ty(), base, index);
        };
        Value *const size = builder.getInt64(call->arg_size());
        Value *const first = builder.CreateAtomicRMW(
            AtomicRMWInst::Add, word_at(report, offsetof(Report, printed) / sizeof(std::uint64_t)),
            size, Align(8), AtomicOrdering::Monotonic);
        Value *const fits =
            builder.CreateICmpULE(builder.CreateAdd(first, size), builder.getInt64(print_words));
        builder.SetInsertPoint(SplitBlockAndInsertIfThen(fits, call, false));
        Value *const record = builder.CreateGEP(
            builder.getInt64Ty(), word_at(report, sizeof(Report) / sizeof(std::uint64_t)), first);
        for (unsigned index = 0; index < call->arg_size(); ++index) {
            builder.CreateStore(call->getArgOperand(index), word_at(record, index));
        }
        call->eraseFromParent();
    }
}

} // namespace het::compiler
