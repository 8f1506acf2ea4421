// SPDX-License-Identifier: MIT
#include "machine.hpp"

#include <algorithm>
#include <ranges>

namespace het::schedd {
namespace {

/// What programs are told of the nodes. A model that was never measured doesn't change, and they
/// read it from the node themselves.
std::map<std::string, std::array<double, 3>> measured_figures(const std::vector<AccelNode> &nodes) {
    std::map<std::string, std::array<double, 3>> figures;
    for (const auto &[name, uuid, model] : nodes) {
        if (model && model->origin == HET_MEASURED) {
            figures[name] = {model->idle.value, model->states.back().power.value,
                             model->joules_per_byte};
        }
    }
    return figures;
}

/// /proc/stat and RAPL already tell of the host's own cores.
bool is_behind(const AccelNode &node, const Device &device) {
    return !device.is_cores() && node.uuid == device.uuid();
}

} // namespace

void Machine::configure(board::Config config) {
    config_ = std::move(config);
    policy_changed_ = true;
    apply_config();
}

void Machine::apply_config() {
    const bool all_cores = std::ranges::count_if(devices_, [](const Device &device) {
                               return device.is_cores() && device.trusted;
                           }) <= 1;
    for (Device &device : devices_) {
        const auto budget = config_.budgets.find(device.name);
        const auto entry = config_.devices.find(device.name);
        device.budget =
            budget != config_.budgets.end() ? std::optional(budget->second) : std::nullopt;
        device.configured = entry != config_.devices.end() ? entry->second.energy : std::nullopt;
        device.all_cores = all_cores;
    }
}

void Machine::add_gpu(const Uuid &uuid) {
    if (devices_.size() < board::max_devices) {
        const std::string name = fmt::format("gpu{}", devices_.size());
        Device &device = devices_.emplace_back(
            board::Identity{.uuid = uuid, .kind = HET_DEVICE_GPU, .units = 1}, geteuid(), cores_);
        device.permanent = true;
        give_name(device, name);
    }
}

void Machine::add(Client &client) { clients_.emplace(client.id, ClientState{&client}); }

void Machine::remove(Client &client) {
    ClientState &state = clients_.at(client.id);
    if (client.read_report(Clock::now())) {
        read_slots(state);
    }
    for (Device &device : devices_) {
        device.detach(client);
    }
    if (client.role() == board::Role::launcher) {
        programs_.add(client);
        started_ = true;
    }
    const bool special = state.enforced != policy::Terms{};
    clients_.erase(client.id);
    if (special) {
        enforce(client.credentials.pid);
    }
}

/// A process is one client to the driver, and has the best terms of its contexts.
void Machine::enforce(pid_t pid) {
    std::optional<policy::Terms> best;
    for (ClientState &state : clients_ | std::views::values) {
        if (state.client->credentials.pid != pid) {
            continue;
        }
        const policy::Terms &terms = state.enforced = state.client->terms();
        state.to_enforce = false;
        if (!best ||
            std::pair(terms.priority, best->weight) < std::pair(best->priority, terms.weight)) {
            best = terms;
        }
    }
    if (pid != 0) {
        enforce_(pid, best.value_or(policy::Terms{}));
    }
}

Device *Machine::find_or_make(const board::Identity &identity, const Client &client) {
    const auto found =
        std::ranges::find_if(devices_, [&](const Device &each) { return each.is(identity); });
    if (found != devices_.end()) {
        return &*found;
    }
    // Fake devices can crowd out real ones only while their clients stay connected.
    const uid_t user = client.credentials.uid;
    const auto has_room = [&] {
        return devices_.size() < board::max_devices &&
               (client.credentials.trusted() ||
                std::cmp_less(std::ranges::count(devices_, user, &Device::added_by),
                              board::max_slots));
    };
    if (!has_room()) {
        policy_changed_ = devices_.remove_if([](const Device &each) {
            return each.unused() && !each.permanent;
        }) != 0 || policy_changed_;
    }
    if (!has_room()) {
        return nullptr;
    }
    Device &device = devices_.emplace_back(identity, user, cores_);
    give_name(device, board::text_of(identity.name));
    return &device;
}

/// Programs that see different devices may give two the same name.
void Machine::give_name(Device &device, std::string_view wanted) {
    device.name.clear();
    std::string name(wanted);
    for (unsigned number = 2; std::ranges::count(devices_, name, &Device::name) != 0; ++number) {
        name = fmt::format("{}-{}", wanted.substr(0, board::max_name - 3), number);
    }
    device.name = std::move(name);
    apply_config();
}

void Machine::read_slots(ClientState &state) {
    Client &client = *state.client;
    for (std::size_t index = 0; index < state.devices.size(); ++index) {
        Device *&device = state.devices.at(index);
        const auto identity = device == nullptr ? client.identity(index) : std::nullopt;
        if (identity) {
            device = find_or_make(*identity, client);
        }
        if (device == nullptr) {
            continue;
        }
        if (identity) {
            device->attach(client, index, *identity);
            client.tell_name(index, device->name);
            state.to_enforce = client.terms() != policy::Terms{};
        }
        if (!client.credentials.trusted()) {
            continue;
        }
        device->permanent = true;
        if (identity && identity->name_is_local == 0 && !std::exchange(device->trusted, true)) {
            const std::string name(board::text_of(identity->name));
            const auto holder = std::ranges::find(devices_, name, &Device::name);
            if (holder != devices_.end() && !holder->trusted) {
                give_name(*holder, "dev");
            }
            give_name(*device, name);
        }
        if (auto profile = client.profile(index)) {
            device->profile = std::move(profile);
            policy_changed_ = true;
        }
    }
}

Clock::time_point Machine::decide(Clock::time_point now) {
    for (ClientState &state : clients_ | std::views::values) {
        if (state.client->read_report(now)) {
            read_slots(state);
        }
        // A client can add only a bounded number of devices. Other changes wait for account(), so
        // that a client can't keep the daemon busy with calls to the driver.
        if (state.to_enforce) {
            enforce(state.client->credentials.pid);
        }
    }
    auto next = Clock::time_point::max();
    for (Device &device : devices_) {
        next = std::min(next, device.decide(config_.rules, now));
    }
    for (const ClientState &state : clients_ | std::views::values) {
        state.client->flush(now);
    }
    return next;
}

bool Machine::active() const { return started_ || std::ranges::any_of(devices_, &Device::active); }

void Machine::account(Clock::time_point now) {
    const Seconds elapsed = now - std::exchange(accounted_, now);
    for (Device &device : devices_) {
        device.account(std::max(elapsed, Seconds(1e-3)));
    }
    for (const ClientState &state : clients_ | std::views::values) {
        if (state.enforced != state.client->terms()) {
            enforce(state.client->credentials.pid);
        }
        for (std::size_t slot = 0; slot < state.devices.size(); ++slot) {
            if (const Device *const device = state.devices.at(slot)) {
                state.client->tell_name(slot, device->name);
            }
        }
    }
    programs_.drop_ended();
    started_ = false;
}

void Machine::take(const std::vector<AccelNode> &nodes) {
    policy_changed_ = policy_changed_ || measured_figures(nodes) != measured_figures(nodes_);
    nodes_ = nodes;
    for (Device &device : devices_) {
        const auto node = std::ranges::find_if(
            nodes, [&](const AccelNode &each) { return is_behind(each, device); });
        device.reported = node != nodes.end() ? node->energy : std::nullopt;
    }
}

void Machine::take(const Readings &readings) {
    take(readings.nodes);
    on_battery_ = readings.on_battery;
    celsius_ = readings.celsius;
    programs_.take(readings);
    for (Device &device : devices_) {
        if (device.is_cores()) {
            device.take_foreign_cores(readings.foreign_cores);
        }
        // RAPL can't tell kinds of core apart.
        if (const auto window = readings.windows.find(device.uuid());
            window != readings.windows.end() && (!device.is_cores() || device.all_cores)) {
            device.take(window->second);
        }
    }
}

void Machine::observe(const Observation &observation, Clock::time_point now) {
    for (Device &device : devices_) {
        // On bare metal, programs reach one processor both by themselves and through a node.
        std::set<std::string_view> names{device.name};
        for (const AccelNode &node : nodes_) {
            if (is_behind(node, device)) {
                names.insert(node.name);
            }
        }
        std::optional<Observed> sum;
        for (const std::string_view name : names) {
            if (const auto found = observation.find(name); found != observation.end()) {
                sum = sum.value_or(Observed{}) + found->second;
            }
        }
        if (sum) {
            device.take(*sum, now);
        }
    }
}

Watchlist Machine::watchlist() const {
    Watchlist list{.active = active()};
    for (const Device &device : devices_) {
        if (device.is_cores() || device.kind() == HET_DEVICE_GPU) {
            list.counters[device.uuid()] |= device.budget.has_value();
        }
    }
    for (const ClientState &state : clients_ | std::views::values) {
        list.listed.insert(state.client->credentials.pid);
        if (state.client->role() == board::Role::context) {
            list.clients.insert(state.client->credentials.pid);
        }
    }
    programs_.list(list.listed);
    if (!list.listed.empty()) {
        list.counters.try_emplace(Uuid{}, false);
    }
    return list;
}

double Machine::pressure() const {
    policy::SavingReasons reasons{.on_battery = on_battery_};
    if (celsius_) {
        reasons.degrees_left = config_.limit_celsius - *celsius_;
    }
    for (const Device &device : devices_) {
        reasons.duty = std::min(reasons.duty, device.duty());
    }
    return reasons.pressure();
}

/// Counts the clients, and gives a row to each that has used no device. The shim in a process that
/// also has a context is neither counted nor given one.
void Machine::describe_idle_clients(board::Usage &usage) const {
    std::set<std::uint64_t> with_row;
    std::set<pid_t> with_context;
    for (const board::ProgramUse &use : usage.programs) {
        with_row.insert(use.client);
    }
    for (const ClientState &state : clients_ | std::views::values) {
        if (state.client->role() == board::Role::context) {
            with_context.insert(state.client->credentials.pid);
        }
    }
    for (const auto &[id, state] : clients_) {
        const Client &client = *state.client;
        if (client.role() == board::Role::context ||
            (client.role() == board::Role::shim &&
             !with_context.contains(client.credentials.pid))) {
            ++usage.machine.clients;
            if (!with_row.contains(id)) {
                usage.programs.push_back(client.row());
            }
        }
    }
}

board::Usage Machine::usage() const {
    board::Usage usage{{.celsius = celsius_.value_or(-1),
                        .pressure = pressure(),
                        .on_battery = on_battery_ ? 1U : 0U}};
    for (const Device &device : devices_) {
        device.describe(usage);
    }
    describe_idle_clients(usage);
    for (board::ProgramUse &use : usage.programs) {
        if (const auto found = clients_.find(use.client); found != clients_.end()) {
            use.program = programs_.first_process(*found->second.client);
        }
    }
    programs_.describe(usage.programs);
    std::ranges::sort(usage.programs, {}, [](const board::ProgramUse &use) {
        return std::tuple(!use.governed(), use.client, use.device, use.pid);
    });
    usage.programs.resize(std::min(usage.programs.size(), board::max_program_uses));
    return usage;
}

std::optional<board::Snapshot> Machine::take_policy() {
    const double now = pressure();
    if (std::exchange(published_pressure_, now) == now && !policy_changed_) {
        return std::nullopt;
    }
    policy_changed_ = false;
    board::Snapshot snapshot{policy::under_pressure(config_.weights, config_.saving, now),
                             config_.machine_idle, config_.devices};
    for (const auto &[name, uuid, model] : nodes_) {
        if (model && model->origin == HET_MEASURED &&
            snapshot.devices.size() < board::max_devices && !snapshot.devices[name].energy) {
            snapshot.devices[name].energy = model;
        }
    }
    for (const Device &device : devices_) {
        if (device.profile && snapshot.profiles.size() < board::max_profiles) {
            snapshot.profiles.insert(*device.profile);
        }
    }
    return snapshot;
}

} // namespace het::schedd
