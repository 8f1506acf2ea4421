// SPDX-License-Identifier: MIT
#include "programs.hpp"

#include "server.hpp"

#include <poll.h>

namespace het::schedd {

void Programs::add(const Client &launcher) {
    const Credentials &who = launcher.credentials;
    drop_ended();
    // One `het exec` may run another in the same process.
    programs_.remove_if([&](const Program &each) { return std::cmp_equal(each.row.pid, who.pid); });
    const auto of_user =
        std::ranges::count(programs_, who.uid, [](const Program &each) { return each.row.uid; });
    core::Descriptor process = who.open_process();
    if (process && programs_.size() < Server::max_clients &&
        std::cmp_less(of_user, Server::max_clients_a_user)) {
        board::ProgramUse row = launcher.row();
        row.program = row.pid;
        programs_.push_back({launcher.program(), row, std::move(process)});
    }
}

void Programs::drop_ended() {
    std::vector<pollfd> states;
    for (const Program &program : programs_) {
        states.push_back({program.process.get(), POLLIN});
    }
    if (poll(states.data(), states.size(), 0) > 0) {
        auto program = programs_.begin();
        for (const pollfd &state : states) {
            program = state.revents != 0 ? programs_.erase(program) : std::next(program);
        }
    }
}

void Programs::take(const Readings &readings) {
    std::erase_if(processes_,
                  [&](const auto &each) { return !readings.processes.contains(each.first); });
    for (const auto &[pid, time] : readings.processes) {
        Process &process = processes_[pid];
        // Its time falls when a descendant is listed by itself, or outlives its parent.
        const Seconds more = std::max(time.cpu - process.time.cpu, Seconds{});
        process.time = {time.name, process.time.cpu + more};
        process.energy += readings.core_power * more;
    }
}

void Programs::list(std::set<pid_t> &pids) const {
    for (const Program &program : programs_) {
        pids.insert(static_cast<pid_t>(program.row.pid));
    }
}

pid_t Programs::first_process(const Client &client) const {
    const auto found = std::ranges::find_if(programs_, [&](const Program &each) {
        return each.id == client.program() && each.row.uid == client.credentials.uid;
    });
    return found != programs_.end() ? static_cast<pid_t>(found->row.pid) : 0;
}

void Programs::describe(std::vector<board::ProgramUse> &rows) const {
    std::set<std::uint32_t> listed;
    for (const board::ProgramUse &row : rows) {
        listed.insert(row.pid);
    }
    for (const Program &program : programs_) {
        if (!listed.contains(program.row.pid)) {
            rows.push_back(program.row);
        }
    }
    for (board::ProgramUse &row : rows) {
        if (const auto found = processes_.find(static_cast<pid_t>(row.pid));
            found != processes_.end()) {
            row.name = board::to_name(found->second.time.name);
            row.cpu_s = found->second.time.cpu.count();
            row.cpu_joules = found->second.energy.value;
        }
    }
}

} // namespace het::schedd
