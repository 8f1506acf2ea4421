// SPDX-License-Identifier: MIT
#include "exec/transfers.hpp"

#include "base/reduction.hpp"

namespace het::core {
namespace {

/// From here on, checking a sample adds nothing that could be measured on the host's cores.
constexpr std::uint64_t always_sampled_items = 1U << 16U;

MemoryId memory_of(const Block *block) {
    return block != nullptr ? block->mirror().arena.id : host_memory;
}

void note_write(Command &command, const Arg &arg, const Slice &slice, MemoryId memory) {
    Buffer &buffer = *arg.buffer;
    for (const Rect &rect : touched(arg, slice)) {
        std::erase_if(buffer.spills, [](const auto &spill) { return spill.second->done; });
        for (const auto &[spilled, over] : buffer.spills) {
            if (overlap(rect, spilled)) {
                command.needs.push_back(std::static_pointer_cast<Command>(over));
            }
        }
        buffer.validity.written(rect, memory, memory != host_memory ? command.self : nullptr);
        if (!command.job->host_access) {
            buffer.stats.job_wrote(buffer.fraction(rect.area()));
        }
    }
}

} // namespace

std::shared_ptr<Command> Commands::make_idle(Job &job, Command::Kind kind, DeviceBackend *backend) {
    auto command = std::allocate_shared<Command>(recycler::Allocator<Command>());
    command->kind = kind;
    command->backend = backend;
    command->job = &job;
    command->self = command;
    ++job.unfinished;
    return command;
}

std::shared_ptr<Command> Commands::make(Job &job, Command::Kind kind, DeviceBackend *backend) {
    auto command = make_idle(job, kind, backend);
    to_step_.push_back(command.get());
    return command;
}

void Commands::use(Command &command, Block *block) {
    command.blocks.push_back(block);
    if (block == nullptr) {
        return;
    }
    ++block->users;
    std::erase_if(block->obstacles, [](const auto &each) { return each->done; });
    for (const auto &obstacle : block->obstacles) {
        command.needs.push_back(std::static_pointer_cast<Command>(obstacle));
    }
}

void Commands::wait_for_arrivals(Command &command, const Buffer &buffer, const Rect &rect,
                                 MemoryId memory) {
    buffer.validity.arrivals(rect, memory, arrivals_);
    for (auto &arrival : arrivals_) {
        if (command.needs.empty() || command.needs.back() != arrival) {
            command.needs.push_back(std::static_pointer_cast<Command>(std::move(arrival)));
        }
    }
    arrivals_.clear();
}

/// A null block is the host's copy.
std::shared_ptr<Command> Commands::make_copy(const Client &client, Buffer &buffer, const Rect &rect,
                                             Block *from, Block *to, Clock::time_point now) {
    Block *const own = to != nullptr ? to : from;
    DeviceBackend &backend = topology_.owner(memory_of(own));
    auto command = make(client.job, to != nullptr ? Command::upload : Command::download, &backend);
    command->on_behalf_of = client.backend;
    command->of_slice = client.of_slice;
    command->purpose = client.purpose;
    command->storage = &buffer.storage;
    command->copy.rect = rect;
    use(*command, own);
    if (from != nullptr && to != nullptr) {
        use(*command, from);
    }
    command->predicted = link_time(backend, command->link(), command->bytes()).time;
    backend.link(to != nullptr ? policy::Direction::upload : policy::Direction::download)
        .add(now, {}, command->predicted);
    return command;
}

void Commands::copy_piece(const Client &client, Buffer &buffer, const Rect &rect, Block *from,
                          Block *to, Clock::time_point now) {
    const auto command = make_copy(client, buffer, rect, from, to, now);
    wait_for_arrivals(*command, buffer, rect, memory_of(from));
    buffer.validity.copied(rect, memory_of(to), command);
    buffer.stats.spend(client.backend != nullptr ? client.backend->arena.id : host_memory,
                       command->predicted);
    if (client.copies != nullptr) {
        client.copies->push_back(command);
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

void Commands::gather(Command &user, Buffer &buffer, const Rect &rect, MemoryId memory,
                      Clock::time_point now) {
    const Client client{*user.job, user.backend, user.of_slice, user.purpose};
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
        eviction_.expect(job);
        return;
    }
    if (!topology_.any_discrete()) {
        return;
    }
    // Each tile comes back once its last writer is placed, and needn't wait for the others.
    const auto now = Clock::now();
    job.templ->each_rect(job, [&](Buffer &buffer, const Rect &rect, Use use) {
        buffer.users.visit_writers(
            reads(use) ? rect : Rect{}, [&](const Rect &piece, const Users &users) {
                if (Job *const writer = users.writer.get(); writer == nullptr || writer->placed) {
                    send_home({job}, buffer, piece, now);
                } else if (!writer->host_access && writer->templ->native == nullptr) {
                    expand(*writer).homeward.push_back({&job, piece});
                }
            });
    });
}

std::shared_ptr<Command> Commands::launch(Job &job, const Assignment &assignment,
                                          Clock::time_point now) {
    JobDetail &detail = *job.detail;
    DeviceBackend &backend = *assignment.kernel->backend;
    auto command = make(job, Command::launch, &backend);
    command->kernel = assignment.kernel;
    command->program = assignment.program;
    command->args = assignment.args;
    command->slice = assignment.slice;
    command->of_slice = detail.split != nullptr;
    command->checks = job.templ->next_checks(checks_all_);
    if (command->checks == Checks::none && !backend.discrete() &&
        command->slice.items() >= always_sampled_items) {
        command->checks = Checks::sample;
    }
    command->quiet = assignment.quiet && trace_ == nullptr && command->checks == Checks::none;
    command->fraction = detail.fraction(command->slice);
    command->occupancy = assignment.occupancy;
    command->predicted = assignment.run;
    command->needs = detail.follows;
    if (!backend.discrete() || reserve(*command, now)) {
        if (backend.discrete()) {
            make_tentative(*command, assignment.has_choice, now);
        }
        for (const Arg &arg : command->args) {
            for (const Rect &rect : reads(arg.use) ? touched(arg, command->slice) : Rects()) {
                gather(*command, *arg.buffer, rect, backend.arena.id, now);
            }
        }
        for (const Arg &arg : command->args) {
            if (arg.buffer && writes(arg.use)) {
                note_write(*command, arg, command->slice, backend.arena.id);
            }
        }
    }

    policy::Load &load = backend.processor->load;
    load.add(now, assignment.delay, command->predicted, command->occupancy);
    // A sliced job keeps its successors back to the end, since a slice may have to be run again.
    if (!command->of_slice) {
        detail.launches.push_back(command);
        detail.expected_finish =
            std::max(detail.expected_finish,
                     now + policy::Load::ticks(std::max(load.wait(now), command->predicted)));
    }
    return command;
}

void Commands::write_back(const Command &launch, const Arg &arg, Clock::time_point now,
                          CommandList &downloads) {
    for (const Rect &rect : touched(arg, launch.slice)) {
        send_home({*launch.job, launch.backend, true, Command::Purpose::job, &downloads},
                  *arg.buffer, rect, now);
    }
}

void Commands::fold(Job &job, const Arg &arg, std::vector<Buffer *> partials,
                    Clock::time_point now) {
    const auto command = make(job, Command::marker, nullptr);
    const Rects rects = touched(arg, job.detail->slice);
    for (const Rect &rect : rects) {
        gather(*command, *arg.buffer, rect, host_memory, now);
        for (Buffer *partial : partials) {
            gather(*command, *partial, rect, host_memory, now);
        }
    }
    note_write(*command, arg, job.detail->slice, host_memory);
    command->action = [&arg, rects, partials = std::move(partials)] {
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
    const JobDetail &detail = expand(job);
    const Arg &arg = detail.args.front();
    const auto command = make(job, Command::marker, nullptr);
    command->needs = detail.follows;
    if (tiers::HostPages *const pages = arg.buffer->storage.pages()) {
        pages->note_cpu_use();
    }
    if (reads(arg.use)) {
        gather(*command, *arg.buffer, arg.view, host_memory, now);
        arg.buffer->stats.host_read();
    }
    if (writes(arg.use)) {
        note_write(*command, arg, detail.slice, host_memory);
        arg.buffer->stats.host_wrote();
    }
}

void Commands::seal(Job &job) {
    if (job.detail && !job.detail->launches.empty() && job.detail->launches.front()->tentative) {
        return;
    }
    job.placed = true;
    if (JobDetail *const detail = job.detail.get()) {
        detail->follows.clear();
        // Behind a discrete device, successors can queue up now. The pool gains nothing from that,
        // and a later decision is a better one.
        if (!detail->launches.empty() && detail->launches.front()->backend->discrete()) {
            to_release_.push_back(&job);
        }
        for (const auto &[reader, rect] : std::exchange(detail->homeward, {})) {
            if (!job.failure && !reader->withdrawn) {
                send_home({*reader}, *reader->templ->operands(*reader).front().buffer, rect,
                          Clock::now());
            }
        }
    }
    if (job.unfinished == 0) {
        settled_.push_back(&job);
    }
}

} // namespace het::core
