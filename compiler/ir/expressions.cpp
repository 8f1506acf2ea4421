// SPDX-License-Identifier: MIT
#include "ir/expressions.hpp"

#include "ir/accesses.hpp"

#include <llvm/ADT/MapVector.h>
#include <llvm/ADT/StringSwitch.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/PatternMatch.h>

#include <map>

namespace het::compiler {
namespace {

using namespace llvm; // NOLINT(google-build-using-namespace)

Operation operation_of(unsigned opcode) {
    static const std::map<unsigned, Operation> operations{
        {Instruction::Add, Operation::add},     {Instruction::Sub, Operation::sub},
        {Instruction::Mul, Operation::mul},     {Instruction::UDiv, Operation::udiv},
        {Instruction::SDiv, Operation::sdiv},   {Instruction::URem, Operation::urem},
        {Instruction::SRem, Operation::srem},   {Instruction::Shl, Operation::shl},
        {Instruction::LShr, Operation::lshr},   {Instruction::AShr, Operation::ashr},
        {Instruction::And, Operation::bit_and}, {Instruction::Or, Operation::bit_or},
        {Instruction::Xor, Operation::bit_xor}, {Instruction::ZExt, Operation::zext},
        {Instruction::SExt, Operation::sext},   {Instruction::Trunc, Operation::trunc}};
    const auto found = operations.find(opcode);
    return found != operations.end() ? found->second : Operation::unknown;
}

/// 0 for a type that nodes can't have.
unsigned bits_of(const Type &type) {
    if (type.isPointerTy()) {
        return 64;
    }
    return type.isIntegerTy() && type.getIntegerBitWidth() <= 64 ? type.getIntegerBitWidth() : 0;
}

} // namespace

NodeId Expressions::add(Operation operation, unsigned bits, std::array<NodeId, 3> operands,
                        std::int64_t value) {
    summary_.nodes.push_back({operation, static_cast<std::uint8_t>(bits), false, operands, value});
    return summary_.nodes.size() - 1;
}

NodeId Expressions::binary(Operation operation, unsigned bits, NodeId left, NodeId right) {
    return add(operation, bits, {left, right, none});
}

NodeId Expressions::constant(std::int64_t value, unsigned bits) {
    return add(Operation::constant, bits, {none, none, none}, value);
}

NodeId Expressions::scalar(const Argument &argument, std::uint64_t offset, unsigned bits) {
    summary_.scalars.push_back({argument.getArgNo(), static_cast<std::uint32_t>(offset), bits / 8});
    return add(Operation::scalar, bits, {none, none, none}, std::ssize(summary_.scalars) - 1);
}

NodeId Expressions::find(Value *value) const {
    const auto found = known_.find(value);
    return found != known_.end() ? found->second : none;
}

NodeId Expressions::of(Value *value) {
    if (const NodeId known = find(value); known != none) {
        return known;
    }
    const unsigned bits = bits_of(*value->getType());
    if (auto *const phi = dyn_cast<PHINode>(value); phi != nullptr && bits != 0) {
        const NodeId node = known_[value] = add(Operation::unknown, bits);
        describe_phi_(*phi, node);
        return node;
    }
    NodeId node = bits != 0 ? describe(*value, bits) : none;
    node = node != none ? node : add(Operation::unknown, bits != 0 ? bits : 64);
    // A loop's recurrence may have led back here meanwhile.
    return known_.try_emplace(value, node).first->second;
}

NodeId Expressions::describe(Value &value, unsigned bits) {
    if (const auto *const number = dyn_cast<ConstantInt>(&value)) {
        return constant(number->getSExtValue(), bits);
    }
    if (isa<Argument, AllocaInst, GlobalVariable>(value)) {
        return value.getType()->isPointerTy() ? constant(0)
                                              : scalar(cast<Argument>(value), 0, bits);
    }
    if (auto *const pointer = dyn_cast<GEPOperator>(&value)) {
        return offset(*pointer);
    }
    if (auto *const compare = dyn_cast<ICmpInst>(&value)) {
        return comparison(compare->getPredicate(), compare->getOperand(0), compare->getOperand(1));
    }
    if (auto *const select = dyn_cast<SelectInst>(&value)) {
        return choice(*select, bits);
    }
    if (auto *const called = dyn_cast<CallInst>(&value)) {
        return call(*called, bits);
    }
    if (auto *const extract = dyn_cast<ExtractElementInst>(&value)) {
        const auto *const index = dyn_cast<ConstantInt>(extract->getIndexOperand());
        return index != nullptr ? element(extract->getVectorOperand(), index->getZExtValue(), bits)
                                : none;
    }
    if (auto *const load = dyn_cast<LoadInst>(&value)) {
        APInt at(64, 0);
        const auto *const base = dyn_cast<Argument>(
            load->getPointerOperand()->stripAndAccumulateConstantOffsets(layout_, at, true));
        const bool field =
            base != nullptr && base->hasByValAttr() && value.getType()->isIntegerTy();
        return field && bits % 8 == 0 ? scalar(*base, at.getZExtValue(), bits) : none;
    }
    auto *const instruction = dyn_cast<Instruction>(&value);
    if (instruction == nullptr) {
        return none;
    }
    const Operation operation = operation_of(instruction->getOpcode());
    if (operation == Operation::unknown || bits_of(*instruction->getOperand(0)->getType()) == 0) {
        return none;
    }
    const NodeId left = of(instruction->getOperand(0));
    const NodeId node = binary(operation, bits, left,
                               instruction->isCast() ? none : of(instruction->getOperand(1)));
    summary_.nodes[node].no_signed_wrap =
        isa<OverflowingBinaryOperator>(instruction) && instruction->hasNoSignedWrap();
    return node;
}

NodeId Expressions::offset(GEPOperator &pointer) {
    MapVector<Value *, APInt> indices;
    APInt fixed(64, 0);
    if (!pointer.collectOffset(layout_, 64, indices, fixed)) {
        return none;
    }
    NodeId sum = of(pointer.getPointerOperand());
    if (!fixed.isZero()) {
        sum = binary(Operation::add, 64, sum, constant(fixed.getSExtValue()));
    }
    for (const auto &[index, scale] : indices) {
        NodeId term = of(index);
        term = summary_.nodes[term].bits < 64 ? binary(Operation::sext, 64, term, none) : term;
        sum = binary(Operation::add, 64, sum,
                     binary(Operation::mul, 64, term, constant(scale.getSExtValue())));
    }
    return sum;
}

NodeId Expressions::comparison(CmpInst::Predicate predicate, Value *left, Value *right) {
    if (bits_of(*left->getType()) == 0) {
        return none;
    }
    if (left->getType()->isPointerTy()) {
        // Pointers into one object compare as their offsets do, unless those are vast.
        const auto origins = origins_of(left);
        if (origins.size() != 1 || origins != origins_of(right) ||
            !isa<Argument, AllocaInst, GlobalVariable>(origins.front())) {
            return none;
        }
        predicate =
            CmpInst::isUnsigned(predicate) ? CmpInst::getSignedPredicate(predicate) : predicate;
    }
    if (ICmpInst::isGT(predicate) || ICmpInst::isGE(predicate)) {
        predicate = CmpInst::getSwappedPredicate(predicate);
        std::swap(left, right);
    }
    static const std::map<CmpInst::Predicate, Operation> operations{
        {CmpInst::ICMP_EQ, Operation::eq},   {CmpInst::ICMP_NE, Operation::ne},
        {CmpInst::ICMP_ULT, Operation::ult}, {CmpInst::ICMP_ULE, Operation::ule},
        {CmpInst::ICMP_SLT, Operation::slt}, {CmpInst::ICMP_SLE, Operation::sle}};
    const NodeId first = of(left);
    return binary(operations.at(predicate), 1, first, of(right));
}

NodeId Expressions::choice(SelectInst &select, unsigned bits) {
    using namespace PatternMatch; // NOLINT(google-build-using-namespace)
    const NodeId condition = of(select.getCondition());
    if (match(&select, m_LogicalAnd())) {
        return binary(Operation::bit_and, 1, condition, of(select.getTrueValue()));
    }
    if (match(&select, m_LogicalOr())) {
        return binary(Operation::bit_or, 1, condition, of(select.getFalseValue()));
    }
    return add(Operation::select, bits,
               {condition, of(select.getTrueValue()), of(select.getFalseValue())});
}

NodeId Expressions::call(CallInst &call, unsigned bits) {
    if (auto *const extreme = dyn_cast<MinMaxIntrinsic>(&call)) {
        return add(Operation::select, bits,
                   {comparison(extreme->getPredicate(), extreme->getLHS(), extreme->getRHS()),
                    of(extreme->getLHS()), of(extreme->getRHS())});
    }
    if (call.getIntrinsicID() == Intrinsic::abs) {
        const NodeId value = of(call.getArgOperand(0));
        const NodeId zero = constant(0, bits);
        return add(Operation::select, bits,
                   {binary(Operation::slt, 1, value, zero),
                    binary(Operation::sub, bits, zero, value), value});
    }
    const Operation operation = StringSwitch<Operation>(callee_name(call))
                                    .Case(primitive::global_id, Operation::global_id)
                                    .Case(primitive::group_id, Operation::group_id)
                                    .Case(primitive::local_id, Operation::local_id)
                                    .Case(primitive::global_size, Operation::global_size)
                                    .Case(primitive::local_size, Operation::local_size)
                                    .Case(primitive::work_dim, Operation::work_dim)
                                    .Default(Operation::unknown);
    const bool has_dimension = operation != Operation::unknown && call.arg_size() == 1;
    return add(operation, bits, {none, none, none}, has_dimension ? dimension_of(call) : 0);
}

/// Follows vectors of coordinates, such as an int2 argument or a sum of two.
NodeId Expressions::element(Value *vector, unsigned index, unsigned bits) {
    if (const auto known = elements_.find({vector, index}); known != elements_.end()) {
        return known->second;
    }
    NodeId node = none;
    if (index >= cast<FixedVectorType>(vector->getType())->getNumElements() || bits % 8 != 0) {
        node = none;
    } else if (auto *const argument = dyn_cast<Argument>(vector)) {
        node = scalar(*argument, index * bits / 8, bits);
    } else if (auto *const fixed = dyn_cast<Constant>(vector)) {
        node = fixed->getAggregateElement(index) ? of(fixed->getAggregateElement(index)) : none;
    } else if (auto *const insert = dyn_cast<InsertElementInst>(vector)) {
        if (const auto *const place = dyn_cast<ConstantInt>(insert->getOperand(2))) {
            node = place->equalsInt(index) ? of(insert->getOperand(1))
                                           : element(insert->getOperand(0), index, bits);
        }
    } else if (auto *const shuffle = dyn_cast<ShuffleVectorInst>(vector)) {
        const int from = shuffle->getMaskValue(index);
        const int size = static_cast<int>(
            cast<FixedVectorType>(shuffle->getOperand(0)->getType())->getNumElements());
        node = from < 0 ? none : element(shuffle->getOperand(from / size), from % size, bits);
    } else if (auto *const arithmetic = dyn_cast<BinaryOperator>(vector)) {
        const NodeId left = element(arithmetic->getOperand(0), index, bits);
        node = binary(operation_of(arithmetic->getOpcode()), bits, left,
                      element(arithmetic->getOperand(1), index, bits));
    }
    return elements_[{vector, index}] = node != none ? node : add(Operation::unknown, bits);
}

} // namespace het::compiler
