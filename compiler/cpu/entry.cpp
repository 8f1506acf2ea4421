// SPDX-License-Identifier: MIT
#include "cpu/entry.hpp"

#include "cpu/frame.hpp"

namespace het::compiler::cpu {
namespace {

using namespace llvm; // NOLINT(google-build-using-namespace)

class EntryBuilder {
public:
    EntryBuilder(Function &chunk, const Request &request, const Layout &layout)
        : chunk_(chunk), request_(request), layout_(layout), builder_(chunk.getContext()),
          id_type_(chunk.getArg(WorkItem::first_id)->getType()),
          entry_(*Function::Create(FunctionType::get(builder_.getVoidTy(),
                                                     SmallVector<Type *>(3, builder_.getPtrTy()),
                                                     false),
                                   GlobalValue::ExternalLinkage, device_entry, chunk.getParent())),
          arguments_(chunk.arg_size(), ConstantInt::get(id_type_, 0)) {}

    Function &run() {
        builder_.SetInsertPoint(new_block());
        load_arguments();
        if (request_.uses_groups) {
            each_group(request_.variant.dims);
        } else {
            std::array<Value *, 3> begin{};
            std::array<Value *, 3> end{};
            for (unsigned dim = 0; dim < 3; ++dim) {
                begin.at(dim) = bound(begin_word + dim);
                end.at(dim) = bound(end_word + dim);
            }
            each_chunk(request_.variant.dims, begin, end, [this] { call_chunk(frame(number(0))); });
        }
        builder_.CreateRetVoid();
        return entry_;
    }

private:
    BasicBlock *new_block() { return BasicBlock::Create(builder_.getContext(), "", &entry_); }
    [[nodiscard]] Constant *number(std::uint64_t value) const {
        return ConstantInt::get(id_type_, value);
    }
    Value *bound(unsigned word) {
        return builder_.CreateTrunc(arguments_[WorkItem::first_word + word], id_type_);
    }
    Value *&argument_for(const Argument *param) { return arguments_[param->getArgNo()]; }

    void load_arguments() {
        const unsigned words = word_count(request_.variant);
        const ChunkParams own(chunk_);
        for (unsigned index = WorkItem::first_word; index < own.count->getArgNo(); ++index) {
            const unsigned place = index - WorkItem::first_word;
            Type *const type = chunk_.getArg(index)->getType();
            Value *address = builder_.CreateConstGEP1_32(builder_.getInt64Ty(),
                                                         entry_.getArg(place < words ? 0 : 1),
                                                         place < words ? place : place - words);
            if (place >= words && !type->isPointerTy()) {
                address = builder_.CreateLoad(builder_.getPtrTy(), address);
            }
            arguments_[index] = builder_.CreateLoad(type, address);
        }
        argument_for(own.local_memory) =
            builder_.CreateAddrSpaceCast(entry_.getArg(2), own.local_memory->getType());
    }

    Value *frame(Value *index) {
        return builder_.CreateGEP(
            builder_.getInt8Ty(), entry_.getArg(2),
            builder_.CreateAdd(builder_.CreateMul(index, number(layout_.frame_bytes)),
                               number(layout_.local_bytes)));
    }

    /// The body runs at least once.
    void loop(Value *begin, Value *end, std::uint64_t step, function_ref<void(Value *)> body) {
        BasicBlock *const before = builder_.GetInsertBlock();
        BasicBlock *const head = new_block();
        builder_.CreateBr(head);
        builder_.SetInsertPoint(head);
        PHINode *const index = builder_.CreatePHI(id_type_, 2);
        body(index);
        Value *const next = builder_.CreateAdd(index, number(step), "", true, true);
        index->addIncoming(begin, before);
        index->addIncoming(next, builder_.GetInsertBlock());
        BasicBlock *const after = new_block();
        builder_.CreateCondBr(builder_.CreateICmpSLT(next, end), head, after);
        builder_.SetInsertPoint(after);
    }

    void each_chunk(unsigned dims, const std::array<Value *, 3> &begin,
                    const std::array<Value *, 3> &end, function_ref<void()> body) {
        const unsigned dim = dims - 1;
        loop(begin.at(dim), end.at(dim), dim == 0 ? layout_.lanes : 1, [&](Value *id) {
            arguments_[WorkItem::first_id + dim] = id;
            if (dim != 0) {
                each_chunk(dim, begin, end, body);
                return;
            }
            Value *count = number(layout_.lanes);
            if (!request_.uses_groups || request_.group[0] % layout_.lanes != 0) {
                count = builder_.CreateBinaryIntrinsic(Intrinsic::smin,
                                                       builder_.CreateSub(end[0], id), count);
            }
            argument_for(ChunkParams(chunk_).count) =
                builder_.CreateTrunc(count, builder_.getInt32Ty());
            body();
        });
    }

    void call_chunk(Value *its_frame) {
        argument_for(ChunkParams(chunk_).frame) = its_frame;
        builder_.CreateCall(&chunk_, arguments_);
    }

    void each_group(unsigned dims) {
        if (dims == 0) {
            run_group();
            return;
        }
        const unsigned dim = dims - 1;
        const auto in_groups = [&](unsigned word) {
            return builder_.CreateUDiv(bound(word + dim), number(request_.group.at(dim)));
        };
        Value *const first = in_groups(begin_word);
        loop(first, in_groups(end_word), 1, [&](Value *id) {
            arguments_[WorkItem::first_group_id + dim] = id;
            each_group(dim);
        });
    }

    /// With barriers, each round takes every chunk to its next one, until all have finished.
    void run_group() {
        const Extent &group = request_.group;
        const std::array<Value *, 3> zeros{number(0), number(0), number(0)};
        const std::array<Value *, 3> sizes{number(group[0]), number(group[1]), number(group[2])};
        if (!layout_.has_barriers) {
            each_chunk(3, zeros, sizes, [this] { call_chunk(frame(number(0))); });
            return;
        }
        loop(number(0), number(layout_.frames(group)), 1, [this](Value *index) {
            builder_.CreateStore(builder_.getInt32(at_start), frame(index));
        });
        IRBuilder<> at_entry(&entry_.getEntryBlock().front());
        Value *const next_frame = at_entry.CreateAlloca(builder_.getPtrTy());
        Value *const all_states = at_entry.CreateAlloca(builder_.getInt32Ty());
        BasicBlock *const round = new_block();
        builder_.CreateBr(round);
        builder_.SetInsertPoint(round);
        builder_.CreateStore(frame(number(0)), next_frame);
        builder_.CreateStore(builder_.getInt32(finished), all_states);
        const auto read = [this](Value *address) {
            return builder_.CreateLoad(builder_.getInt32Ty(), address);
        };
        each_chunk(3, zeros, sizes, [&] {
            Value *const current = builder_.CreateLoad(builder_.getPtrTy(), next_frame);
            call_chunk(current);
            builder_.CreateStore(builder_.CreateAnd(read(all_states), read(current)), all_states);
            builder_.CreateStore(
                builder_.CreateConstGEP1_64(builder_.getInt8Ty(), current, layout_.frame_bytes),
                next_frame);
        });
        BasicBlock *const after = new_block();
        builder_.CreateCondBr(builder_.CreateICmpEQ(read(all_states), builder_.getInt32(finished)),
                              after, round);
        builder_.SetInsertPoint(after);
    }

    Function &chunk_;
    const Request &request_;
    const Layout &layout_;
    IRBuilder<> builder_;
    Type *id_type_;
    Function &entry_;
    std::vector<Value *> arguments_; ///< of the next call
};

} // namespace

Function &build_entry(Function &chunk, const Request &request, const Layout &layout) {
    return EntryBuilder(chunk, request, layout).run();
}

} // namespace het::compiler::cpu
