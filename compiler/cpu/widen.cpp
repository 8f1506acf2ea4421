// SPDX-License-Identifier: MIT
#include "cpu/widen.hpp"

#include "cpu/prepare.hpp"

#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/MDBuilder.h>

namespace het::compiler::cpu {
namespace {

using namespace llvm; // NOLINT(google-build-using-namespace)

/// glibc's libmvec has vector forms of these, for float too.
constexpr std::array vector_math{"acos", "acosh", "asin",  "asinh", "atan",  "atan2", "atanh",
                                 "cbrt", "cos",   "cosh",  "erf",   "erfc",  "exp",   "exp10",
                                 "exp2", "expm1", "hypot", "log",   "log10", "log1p", "log2",
                                 "pow",  "sin",   "sinh",  "tan",   "tanh"};

} // namespace

Pattern pattern_of(const MemoryAccess &access, const Shapes &shapes, const Target &target) {
    if (shapes.is_uniform(access.pointer())) {
        return Pattern::one_address;
    }
    const Value *const offset = offset_of(*access.pointer());
    const Shape shape = offset != nullptr ? shapes.of(offset) : Shape{Shape::varying};
    if (std::cmp_not_equal(shape.stride, access.size) ||
        access.type->getPrimitiveSizeInBits() != 8 * access.size) {
        return Pattern::scattered;
    }
    // An offset that has 64 bits isn't linear just because its lower 32 are.
    return shape.kind == Shape::linear && !target.large ? Pattern::consecutive
                                                        : Pattern::mostly_consecutive;
}

Value *Widener::scalar(Value *original) const {
    if (!isa<Instruction, Argument>(original)) {
        return original;
    }
    Value *const known = values_.lookup(original).scalar;
    return known != nullptr ? known : UndefValue::get(original->getType());
}

Value *Widener::vector(Value *original) {
    if (!VectorType::isValidElementType(original->getType())) {
        throw NotVectorizable();
    }
    Value *const known = values_.lookup(original).vector;
    return known != nullptr ? known : builder_.CreateVectorSplat(lanes_, scalar(original));
}

Constant *Widener::lane_numbers(Type *type) const {
    SmallVector<Constant *> numbers;
    for (unsigned lane = 0; lane < lanes_; ++lane) {
        numbers.push_back(ConstantInt::get(type, lane));
    }
    return ConstantVector::get(numbers);
}

Type *Widener::vector_of(Type *type) const {
    if (!VectorType::isValidElementType(type)) {
        throw NotVectorizable();
    }
    return FixedVectorType::get(type, lanes_);
}

Value *Widener::bits_of(Value *mask) {
    return builder_.CreateBitCast(mask, builder_.getIntNTy(lanes_));
}

Value *Widener::any(Value *mask) { return builder_.CreateIsNotNull(bits_of(mask)); }

Value *Widener::first_lane(Value *mask) {
    return builder_.CreateBinaryIntrinsic(Intrinsic::cttz,
                                          builder_.CreateZExt(bits_of(mask), builder_.getInt32Ty()),
                                          builder_.getTrue());
}

Value *Widener::branch(Value *condition, function_ref<Value *()> if_true,
                       function_ref<Value *()> if_false) {
    constexpr unsigned usually = 100;
    Function *const function = builder_.GetInsertBlock()->getParent();
    const auto block = [&] { return BasicBlock::Create(function->getContext(), "", function); };
    const std::array starts{block(), block()};
    BasicBlock *const join = block();
    builder_.CreateCondBr(condition, starts[0], starts[1],
                          MDBuilder(function->getContext()).createBranchWeights(usually, 1));
    PHINode *result = nullptr;
    for (BasicBlock *start : starts) {
        builder_.SetInsertPoint(start);
        if (Value *const value = start == starts[0] ? if_true() : if_false()) {
            result = result != nullptr ? result : PHINode::Create(value->getType(), 2, "", join);
            result->addIncoming(value, builder_.GetInsertBlock());
        }
        builder_.CreateBr(join);
    }
    builder_.SetInsertPoint(join);
    return result;
}

void Widener::widen(Instruction &instruction, Value *mask) {
    const Shape::Kind kind = shapes_.of(&instruction).kind;
    if (callee_name(instruction) == primitive::require) {
        require(cast<CallInst>(instruction), mask);
    } else if (callee_name(instruction) == primitive::report) {
        Instruction *const one = copy(instruction);
        one->setOperand(
            0, builder_.CreateExtractElement(vector(instruction.getOperand(0)), first_lane(mask)));
        builder_.Insert(one);
    } else if (callee_name(instruction) == lane_primitive) {
        define(instruction,
               {ConstantInt::get(instruction.getType(), 0), lane_numbers(instruction.getType())});
    } else if (kind == Shape::uniform) {
        define(instruction, {builder_.Insert(copy(instruction))});
    } else {
        Value *const all_lanes = vector_form(instruction, mask);
        define(instruction, {kind == Shape::linear ? lane_zero(instruction) : nullptr, all_lanes});
    }
}

Instruction *Widener::copy(Instruction &instruction) const {
    Instruction *const result = instruction.clone();
    result->dropUnknownNonDebugMetadata();
    for (Use &operand : result->operands()) {
        operand = scalar(operand);
    }
    return result;
}

/// Lane 0 may be inactive, so that what holds for the instruction needn't hold for it.
Value *Widener::lane_zero(Instruction &instruction) {
    if (instruction.getOpcode() == Instruction::Or) {
        return builder_.CreateAdd(scalar(instruction.getOperand(0)),
                                  scalar(instruction.getOperand(1)));
    }
    Instruction *const result = builder_.Insert(copy(instruction));
    result->dropPoisonGeneratingFlags();
    return result;
}

Value *Widener::vector_form(Instruction &instruction, Value *mask) {
    if (isa<LoadInst, StoreInst>(instruction)) {
        return access_memory(MemoryAccess(instruction), mask);
    }
    if (instruction.isIntDivRem()) {
        return divide(cast<BinaryOperator>(instruction), mask);
    }
    if (auto *const called = dyn_cast<CallInst>(&instruction)) {
        return call(*called, mask);
    }
    // These may have scalar operands beside vectors.
    const auto mixed = [this](Value *each) {
        return shapes_.is_uniform(each) ? scalar(each) : vector(each);
    };
    if (auto *const address = dyn_cast<GetElementPtrInst>(&instruction)) {
        const SmallVector<Value *> indices(map_range(address->indices(), mixed));
        return builder_.CreateGEP(address->getSourceElementType(),
                                  mixed(address->getPointerOperand()), indices);
    }
    if (!isa<BinaryOperator, UnaryOperator, CastInst, CmpInst, SelectInst, FreezeInst>(
            instruction)) {
        return lane_by_lane(instruction, mask);
    }
    const SmallVector<Value *> operands(
        map_range(instruction.operand_values(), [this](Value *each) { return vector(each); }));
    Type *const type = vector_of(instruction.getType());
    Instruction *const result = copy(instruction);
    result->mutateType(type);
    for (Use &operand : result->operands()) {
        operand = operands[operand.getOperandNo()];
    }
    return builder_.Insert(result);
}

/// x86 has no instruction that divides vectors of integers, but doubles hold 32 bits exactly.
Value *Widener::divide(BinaryOperator &division, Value *mask) {
    const auto operation = division.getOpcode();
    Value *const dividend = vector(division.getOperand(0));
    Value *divisor = vector(division.getOperand(1));
    Type *const type = dividend->getType();
    if (isa<ConstantInt>(division.getOperand(1))) {
        return builder_.CreateBinOp(operation, dividend, divisor);
    }
    if (type->getScalarSizeInBits() > 32) {
        return lane_by_lane(division, mask);
    }
    const bool is_signed = operation == Instruction::SDiv || operation == Instruction::SRem;
    const auto real = [&](Value *integer) {
        return builder_.CreateCast(is_signed ? Instruction::SIToFP : Instruction::UIToFP, integer,
                                   vector_of(builder_.getDoubleTy()));
    };
    Value *const numerator = real(dividend);
    Value *const quotient =
        builder_.CreateCast(is_signed ? Instruction::FPToSI : Instruction::FPToUI,
                            builder_.CreateFDiv(numerator, real(divisor)), type);
    return operation == Instruction::SDiv || operation == Instruction::UDiv
               ? quotient
               : builder_.CreateSub(dividend, builder_.CreateMul(quotient, divisor));
}

Value *Widener::call(CallInst &call, Value *mask) {
    const Intrinsic::ID id = call.getIntrinsicID();
    if (callee_name(call).starts_with(primitive::math)) {
        return math(call, mask);
    }
    if (!isTriviallyVectorizable(id) || id == Intrinsic::powi || id == Intrinsic::fptosi_sat ||
        id == Intrinsic::fptoui_sat || call.getType() != call.getArgOperand(0)->getType()) {
        return lane_by_lane(call, mask);
    }
    SmallVector<Value *> arguments;
    for (Use &argument : call.args()) {
        arguments.push_back(isVectorIntrinsicWithScalarOpAtArg(id, argument.getOperandNo())
                                ? scalar(argument)
                                : vector(argument));
    }
    return builder_.CreateIntrinsic(id, vector_of(call.getType()), arguments,
                                    isa<FPMathOperator>(call) ? &call : nullptr);
}

/// Calls libmvec once for each register's worth of lanes.
Value *Widener::math(CallInst &call, Value *mask) {
    Type *const type = call.getType();
    const StringRef name = callee_name(call).drop_front(primitive::math.size());
    const unsigned bits = std::min(target_.register_bits, lanes_ * type->getScalarSizeInBits());
    const unsigned count = bits / type->getScalarSizeInBits();
    if (bits < 128 || !is_contained(vector_math, type->isFloatTy() ? name.drop_back() : name)) {
        return lane_by_lane(call, mask);
    }
    Type *const part = FixedVectorType::get(type, count);
    // The names of the x86-64 vector function ABI.
    const char instruction_set = std::array{'b', 'd', 'e'}.at(bits / 256); // SSE, AVX2, AVX-512
    FunctionCallee function = call.getModule()->getOrInsertFunction(
        fmt::format("_ZGV{}N{}{}_{}", instruction_set, count, std::string(call.arg_size(), 'v'),
                    name.str()),
        FunctionType::get(part, SmallVector<Type *>(call.arg_size(), part), false),
        AttributeList().addFnAttributes(
            call.getContext(),
            AttrBuilder(call.getContext(),
                        call.getCalledFunction()->getAttributes().getFnAttrs())));
    // What inactive lanes hold could send the library down its slow path.
    const SmallVector<Value *> whole(map_range(call.args(), [&](Value *each) {
        return builder_.CreateSelect(mask, vector(each), ConstantFP::get(vector_of(type), 0.5));
    }));
    SmallVector<Value *> results;
    for (unsigned first = 0; first < lanes_; first += count) {
        const SmallVector<Value *> arguments(map_range(whole, [&](Value *each) {
            return builder_.CreateShuffleVector(each, createSequentialMask(first, count, 0));
        }));
        results.push_back(builder_.CreateCall(function, arguments));
    }
    return results.size() == 1 ? results.front() : concatenateVectors(builder_, results);
}

/// The whole chunk stops if one of its lanes fails.
void Widener::require(CallInst &call, Value *mask) {
    if (shapes_.is_uniform(&call)) {
        builder_.Insert(copy(call));
        return;
    }
    Value *const number = call.getArgOperand(0);
    Value *const limit = call.getArgOperand(1);
    const auto nothing = []() -> Value * { return nullptr; };
    const auto test_each_lane = [&] {
        Value *const numbers = vector(number);
        Value *const failing =
            builder_.CreateLogicalAnd(mask, builder_.CreateICmpUGE(numbers, vector(limit)));
        return branch(builder_.CreateNot(any(failing)), nothing, [&] {
            Value *const violation =
                builder_.CreateExtractElement(vector(call.getArgOperand(2)), first_lane(failing));
            builder_.CreateCall(call.getCalledFunction(),
                                {builder_.getInt32(0), builder_.getInt32(0), violation,
                                 scalar(call.getArgOperand(3))});
            return nullptr;
        });
    };
    const Shape shape = shapes_.of(number);
    if (shape.kind != Shape::linear || !shapes_.is_uniform(limit) || shape.stride < 0 ||
        std::cmp_greater(shape.stride, INT32_MAX / lanes_)) {
        test_each_lane();
        return;
    }
    // Mostly the first lane and the last are both inside, active or not.
    Value *const room = builder_.CreateBinaryIntrinsic(
        Intrinsic::usub_sat, scalar(limit), builder_.getInt32(shape.stride * (lanes_ - 1)));
    branch(builder_.CreateICmpULT(scalar(number), room), nothing, test_each_lane);
}

/// A loop over the active lanes. Operands and results pass through arrays on the stack.
Value *Widener::lane_by_lane(Instruction &instruction, Value *mask) {
    Function &function = *builder_.GetInsertBlock()->getParent();
    const auto array_for = [&](Type *type) {
        if (type->isIntegerTy() &&
            (type->getIntegerBitWidth() < 8 || !isPowerOf2_32(type->getIntegerBitWidth()))) {
            throw NotVectorizable(); // a vector of these is packed, unlike an array
        }
        return new AllocaInst(vector_of(type), 0, "", &function.getEntryBlock().front());
    };
    Type *const type = instruction.getType();
    AllocaInst *const results = type->isVoidTy() ? nullptr : array_for(type);
    SmallVector<AllocaInst *> operands(instruction.getNumOperands());
    for (Use &operand : instruction.operands()) {
        if (!shapes_.is_uniform(operand)) {
            builder_.CreateStore(vector(operand),
                                 operands[operand.getOperandNo()] = array_for(operand->getType()));
        }
    }

    Value *const active = builder_.CreateZExt(bits_of(mask), builder_.getInt32Ty());
    BasicBlock *const before = builder_.GetInsertBlock();
    BasicBlock *const loop = BasicBlock::Create(function.getContext(), "", &function);
    BasicBlock *const after = BasicBlock::Create(function.getContext(), "", &function);
    builder_.CreateBr(loop);
    builder_.SetInsertPoint(loop);
    PHINode *const left = builder_.CreatePHI(builder_.getInt32Ty(), 2);
    Value *const lane = builder_.CreateBinaryIntrinsic(Intrinsic::cttz, left, builder_.getTrue());
    Instruction *const one = copy(instruction);
    for (Use &operand : one->operands()) {
        if (AllocaInst *const array = operands[operand.getOperandNo()]) {
            operand = builder_.CreateLoad(operand->getType(),
                                          builder_.CreateGEP(operand->getType(), array, lane));
        }
    }
    builder_.Insert(one);
    if (results != nullptr) {
        builder_.CreateStore(one, builder_.CreateGEP(type, results, lane));
    }
    Value *const rest = builder_.CreateAnd(left, builder_.CreateSub(left, builder_.getInt32(1)));
    left->addIncoming(active, before);
    left->addIncoming(rest, loop);
    builder_.CreateCondBr(builder_.CreateIsNull(rest), after, loop);
    builder_.SetInsertPoint(after);
    return results != nullptr ? builder_.CreateLoad(vector_of(type), results) : nullptr;
}

Value *Widener::access_memory(const MemoryAccess &access, Value *mask) {
    const Pattern pattern = pattern_of(access, shapes_, target_);
    Value *const offset = offset_of(*access.pointer());
    if (pattern == Pattern::consecutive) {
        return consecutive(access, scalar(offset), mask);
    }
    if (pattern != Pattern::mostly_consecutive) {
        return scattered(access, mask);
    }
    // Each lane says where lane 0 would have to be.
    Type *const type = vector_of(offset->getType());
    Value *const starts =
        builder_.CreateSub(vector(offset), builder_.CreateMul(lane_numbers(offset->getType()),
                                                              ConstantInt::get(type, access.size)));
    Value *const start = builder_.CreateExtractElement(starts, first_lane(mask));
    Value *const differing = builder_.CreateLogicalAnd(
        mask, builder_.CreateICmpNE(starts, builder_.CreateVectorSplat(lanes_, start)));
    return branch(
        builder_.CreateNot(any(differing)), [&] { return consecutive(access, start, mask); },
        [&] { return scattered(access, mask); });
}

Value *Widener::consecutive(const MemoryAccess &access, Value *offset, Value *mask) {
    Type *const type = vector_of(access.type);
    Value *const address = builder_.CreateGEP(
        builder_.getInt8Ty(),
        scalar(cast<GetElementPtrInst>(access.pointer())->getPointerOperand()), offset);
    Value *const stored =
        isa<StoreInst>(access.instruction) ? vector(access.instruction->getOperand(0)) : nullptr;
    const bool can_mask = target_.has_mask_registers || (target_.has_gather && access.size >= 4);
    const auto masked = [&]() -> Value * {
        if (!can_mask) {
            return lane_by_lane(*access.instruction, mask);
        }
        if (stored == nullptr) {
            return builder_.CreateMaskedLoad(type, address, Align(1), mask,
                                             Constant::getNullValue(type));
        }
        builder_.CreateMaskedStore(stored, address, Align(1), mask);
        return nullptr;
    };
    // Without mask registers, a masked store is many times slower than a plain one.
    if (can_mask && (stored == nullptr || target_.has_mask_registers)) {
        return masked();
    }
    const auto plain = [&]() -> Value * {
        if (stored == nullptr) {
            return builder_.CreateAlignedLoad(type, address, Align(1));
        }
        builder_.CreateAlignedStore(stored, address, Align(1));
        return nullptr;
    };
    return branch(builder_.CreateNot(any(builder_.CreateNot(mask))), plain, masked);
}

Value *Widener::scattered(const MemoryAccess &access, Value *mask) {
    const bool loads = isa<LoadInst>(access.instruction);
    if ((access.size != 4 && access.size != 8) || lanes_ < 4 ||
        shapes_.is_uniform(access.pointer()) ||
        !(loads ? target_.has_gather : target_.has_mask_registers)) {
        return lane_by_lane(*access.instruction, mask);
    }
    Type *const type = vector_of(access.type);
    if (loads) {
        return builder_.CreateMaskedGather(type, vector(access.pointer()), Align(1), mask,
                                           Constant::getNullValue(type));
    }
    Value *const stored = vector(access.instruction->getOperand(0));
    builder_.CreateMaskedScatter(stored, vector(access.pointer()), Align(1), mask);
    return nullptr;
}

} // namespace het::compiler::cpu
