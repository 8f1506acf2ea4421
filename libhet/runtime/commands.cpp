// SPDX-License-Identifier: MIT
#include "runtime/commands.hpp"

#include "base/reduction.hpp"

namespace het::core {
namespace {

/// From here on, checking a sample adds nothing that could be measured on the host's cores.
constexpr std::uint64_t always_sampled_items = 1U << 16U;

MemoryId memory_of(const Block *block) {
    return block != nullptr ? block->mirror().arena.id : host_memory;
}

void note_write(Op &op, const Arg &arg, const Slice &slice, MemoryId memory) {
    Buffer &buffer = *arg.buffer;
    for (const Rect &rect : touched(arg, slice)) {
        std::erase_if(buffer.spills, [](const auto &spill) { return spill.second->done; });
        for (const auto &[spilled, over] : buffer.spills) {
            if (overlap(rect, spilled)) {
                op.needs.push_back(std::static_pointer_cast<Op>(over));
            }
        }
        buffer.validity.written(rect, memory, memory != host_memory ? op.self : nullptr);
        if (!op.job->host_access) {
            buffer.habits.job_wrote(buffer.fraction(rect.area()));
        }
    }
}

} // namespace

std::shared_ptr<Op> Commands::make_idle(Job &job, Op::Kind kind, Route *route) {
    auto op = std::allocate_shared<Op>(recycler::Allocator<Op>());
    op->kind = kind;
    op->route = route;
    op->job = &job;
    op->self = op;
    ++job.unfinished;
    return op;
}

std::shared_ptr<Op> Commands::make(Job &job, Op::Kind kind, Route *route) {
    auto op = make_idle(job, kind, route);
    to_step_.push_back(op.get());
    return op;
}

void Commands::use(Op &op, Block *block) {
    op.blocks.push_back(block);
    if (block == nullptr) {
        return;
    }
    ++block->users;
    std::erase_if(block->obstacles, [](const auto &each) { return each->done; });
    for (const auto &obstacle : block->obstacles) {
        op.needs.push_back(std::static_pointer_cast<Op>(obstacle));
    }
}

void Commands::wait_for_arrivals(Op &op, const Buffer &buffer, const Rect &rect, MemoryId memory) {
    buffer.validity.arrivals(rect, memory, arrivals_);
    for (auto &arrival : arrivals_) {
        if (op.needs.empty() || op.needs.back() != arrival) {
            op.needs.push_back(std::static_pointer_cast<Op>(std::move(arrival)));
        }
    }
    arrivals_.clear();
}

/// A null block is the host's copy.
std::shared_ptr<Op> Commands::make_copy(const Client &client, Buffer &buffer, const Rect &rect,
                                        Block *from, Block *to, Clock::time_point now) {
    Block *const own = to != nullptr ? to : from;
    Route &route = topology_.owner(memory_of(own));
    auto op = make(client.job, to != nullptr ? Op::upload : Op::download, &route);
    op->on_behalf_of = client.route;
    op->of_slice = client.of_slice;
    op->purpose = client.purpose;
    op->storage = &buffer.storage;
    op->copy.rect = rect;
    use(*op, own);
    if (from != nullptr && to != nullptr) {
        use(*op, from);
    }
    op->predicted = link_time(route, op->link(), op->bytes()).time;
    route.link(to != nullptr ? policy::Direction::upload : policy::Direction::download)
        .add(now, {}, op->predicted);
    return op;
}

void Commands::copy_piece(const Client &client, Buffer &buffer, const Rect &rect, Block *from,
                          Block *to, Clock::time_point now) {
    const auto op = make_copy(client, buffer, rect, from, to, now);
    wait_for_arrivals(*op, buffer, rect, memory_of(from));
    buffer.validity.copied(rect, memory_of(to), op);
    buffer.habits.spend(client.route != nullptr ? client.route->arena.id : host_memory,
                        op->predicted);
    if (client.copies != nullptr) {
        client.copies->push_back(op);
    }
}

void Commands::copy(const Client &client, Buffer &buffer, const Rect &rect, MemoryId from,
                    MemoryId to, Clock::time_point now) {
    Block *const target = to != host_memory ? buffer.storage.find_mirror(to)->find(rect) : nullptr;
    if (from == host_memory) {
        copy_piece(client, buffer, rect, nullptr, target, now);
        return;
    }
    for (const auto &source : buffer.storage.find_mirror(from)->blocks) {
        if (const Rect piece = intersection(source->rect, rect); !piece.empty()) {
            copy_piece(client, buffer, piece, source.get(), target, now);
        }
    }
}

void Commands::send_home(const Client &client, Buffer &buffer, const Rect &rect,
                         Clock::time_point now) {
    for (const auto &[gap, source] : buffer.validity.missing(rect, host_memory)) {
        copy(client, buffer, gap, source, host_memory, now);
    }
}

void Commands::gather(Op &user, Buffer &buffer, const Rect &rect, MemoryId memory,
                      Clock::time_point now) {
    const Client client{*user.job, user.route, user.of_slice, user.purpose};
    for (auto [gap, source] : buffer.validity.missing(rect, memory)) {
        if (goes_through_host(topology_, source, memory)) {
            copy(client, buffer, gap, std::exchange(source, host_memory), host_memory, now);
        }
        copy(client, buffer, gap, source, memory, now);
    }
    wait_for_arrivals(user, buffer, rect, memory);
}

void Commands::expect(Job &job) {
    if (!job.host_access) {
        forecast_.expect(job);
        return;
    }
    if (!topology_.any_discrete()) {
        return;
    }
    // Each tile comes back once its last writer is placed, and needn't wait for the others.
    const auto now = Clock::now();
    job.form->each_rect(job, [&](Buffer &buffer, const Rect &rect, Use use) {
        buffer.users.visit_writers(
            reads(use) ? rect : Rect{}, [&](const Rect &piece, const Users &users) {
                if (Job *const writer = users.writer.get(); writer == nullptr || writer->placed) {
                    send_home({job}, buffer, piece, now);
                } else if (!writer->host_access && writer->form->native == nullptr) {
                    expand(*writer).homeward.push_back({&job, piece});
                }
            });
    });
}

std::shared_ptr<Op> Commands::launch(Job &job, const Assignment &assignment,
                                     Clock::time_point now) {
    Request &request = *job.request;
    Route &route = *assignment.kernel->route;
    auto op = make(job, Op::launch, &route);
    op->kernel = assignment.kernel;
    op->program = assignment.program;
    op->args = assignment.args;
    op->slice = assignment.slice;
    op->of_slice = request.split != nullptr;
    op->checks = job.form->next_checks(checks_all_);
    if (op->checks == Checks::none && !route.discrete() &&
        op->slice.items() >= always_sampled_items) {
        op->checks = Checks::sample;
    }
    op->quiet = assignment.quiet && trace_ == nullptr && op->checks == Checks::none;
    op->fraction = request.fraction(op->slice);
    op->occupancy = assignment.occupancy;
    op->predicted = assignment.run;
    op->needs = request.follows;
    if (!route.discrete() || reserve(*op, now)) {
        if (route.discrete()) {
            make_tentative(*op, assignment.has_choice, now);
        }
        for (const Arg &arg : op->args) {
            for (const Rect &rect : reads(arg.use) ? touched(arg, op->slice) : Rects()) {
                gather(*op, *arg.buffer, rect, route.arena.id, now);
            }
        }
        for (const Arg &arg : op->args) {
            if (arg.buffer && writes(arg.use)) {
                note_write(*op, arg, op->slice, route.arena.id);
            }
        }
    }

    policy::Load &load = route.processor->load;
    load.add(now, assignment.delay, op->predicted, op->occupancy);
    // A sliced job keeps its successors back to the end, since a slice may have to be run again.
    if (!op->of_slice) {
        request.launches.push_back(op);
        request.expected_finish =
            std::max(request.expected_finish,
                     now + policy::Load::ticks(std::max(load.wait(now), op->predicted)));
    }
    return op;
}

void Commands::write_back(const Op &launch, const Arg &arg, Clock::time_point now, Ops &downloads) {
    for (const Rect &rect : touched(arg, launch.slice)) {
        send_home({*launch.job, launch.route, true, Op::Purpose::job, &downloads}, *arg.buffer,
                  rect, now);
    }
}

void Commands::fold(Job &job, const Arg &arg, std::vector<Buffer *> partials,
                    Clock::time_point now) {
    const auto op = make(job, Op::marker, nullptr);
    const Rects rects = touched(arg, job.request->slice);
    for (const Rect &rect : rects) {
        gather(*op, *arg.buffer, rect, host_memory, now);
        for (Buffer *partial : partials) {
            gather(*op, *partial, rect, host_memory, now);
        }
    }
    note_write(*op, arg, job.request->slice, host_memory);
    op->action = [&arg, rects, partials = std::move(partials)] {
        for (Buffer *partial : partials) {
            for (const Rect &rect : rects) {
                for (auto row = rect.row; row < rect.row_end(); ++row) {
                    core::fold(arg.type, arg.use,
                               arg.buffer->storage.host().address({row, rect.col}),
                               partial->storage.host().address({row, rect.col}), rect.cols);
                }
            }
        }
    };
}

void Commands::fetch(Job &job, Clock::time_point now) {
    const Request &request = expand(job);
    const Arg &arg = request.args.front();
    const auto op = make(job, Op::marker, nullptr);
    op->needs = request.follows;
    if (tiers::HostPages *const pages = arg.buffer->storage.pages()) {
        pages->note_cpu_use();
    }
    if (reads(arg.use)) {
        gather(*op, *arg.buffer, arg.view, host_memory, now);
        arg.buffer->habits.host_read();
    }
    if (writes(arg.use)) {
        note_write(*op, arg, request.slice, host_memory);
        arg.buffer->habits.host_wrote();
    }
}

void Commands::seal(Job &job) {
    if (job.request && !job.request->launches.empty() && job.request->launches.front()->tentative) {
        return;
    }
    job.placed = true;
    if (Request *const request = job.request.get()) {
        request->follows.clear();
        // Behind a discrete device, successors can queue up now. The pool gains nothing from that,
        // and a later decision is a better one.
        if (!request->launches.empty() && request->launches.front()->route->discrete()) {
            to_release_.push_back(&job);
        }
        for (const auto &[reader, rect] : std::exchange(request->homeward, {})) {
            if (!job.failure && !reader->withdrawn) {
                send_home({*reader}, *reader->form->operands(*reader).front().buffer, rect,
                          Clock::now());
            }
        }
    }
    if (job.unfinished == 0) {
        settled_.push_back(&job);
    }
}

} // namespace het::core
