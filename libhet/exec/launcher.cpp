// SPDX-License-Identifier: MIT
#include "exec/launcher.hpp"

#include <algorithm>

namespace het::core {

void Launcher::add_copies(Command &launch, Clock::time_point now) {
    const MemoryId memory = launch.backend->arena.id;
    for (const Arg &arg : launch.args) {
        for (const Rect &rect : reads(arg.use) ? touched(arg, launch.slice) : Rects()) {
            parts_.builder.gather(launch, stored(arg), rect, memory, now);
        }
    }
    for (const Arg &arg : launch.args) {
        if (arg.buffer && writes(arg.use)) {
            CommandBuilder::note_write(launch, arg, launch.slice, memory);
        }
    }
}

std::shared_ptr<Command> Launcher::launch(Job &job, const sched::Placement &placement,
                                          const Target &target, Clock::time_point now) {
    // From here on, checking a sample adds nothing that could be measured on the host's cores.
    constexpr std::uint64_t always_sampled_items = 1U << 16U;
    JobDetail &detail = *job.detail;
    DeviceBackend &backend = *target.kernel->backend;
    auto launch = parts_.commands.add(job, Command::launch, &backend);
    launch->kernel = target.kernel;
    launch->program = target.program;
    launch->args = target.args;
    launch->slice = target.slice;
    launch->of_slice = job.state == JobState::splitting;
    launch->checks = job.templ->next_checks(checks_all_);
    if (launch->checks == Checks::none && !backend.discrete() &&
        target.slice.items() >= always_sampled_items) {
        launch->checks = Checks::sample;
    }
    launch->quiet = target.quiet && !traced_ && !detail.timed && launch->checks == Checks::none;
    launch->stamped = detail.timed;
    launch->fraction = detail.fraction(target.slice);
    launch->occupancy = placement.occupancy;
    launch->predicted = placement.run;
    for (const auto &earlier : detail.follows) {
        launch->follow(earlier);
    }
    if (!backend.discrete()) {
        add_copies(*launch, now);
    } else if (parts_.residency.reserve(*launch, now)) {
        TentativeLaunch::guard(parts_, *launch, target.has_choice, now);
        add_copies(*launch, now);
    }
    // A split job keeps its successors back to the end, since a slice may have to be run again.
    if (!launch->of_slice) {
        detail.launch = launch;
        detail.expected_finish =
            std::max(detail.expected_finish, now + policy::Load::ticks(placement.finish));
    }
    return launch;
}

} // namespace het::core
