// SPDX-License-Identifier: MIT
#include "allocations.hpp"

namespace het::shim {

void Allocations::add(Name name, Entry entry) {
    if (entry.charge) {
        const std::scoped_lock lock(mutex_);
        entries_.emplace(name, std::move(entry));
    }
}

ChargeHandle Allocations::find(Name name) {
    const std::scoped_lock lock(mutex_);
    const auto after = entries_.upper_bound(name);
    if (after == entries_.begin()) {
        return nullptr;
    }
    const auto &[found, entry] = *std::prev(after);
    const bool has_it = found == name || name.value - found.value < entry.length;
    return found.kind == name.kind && has_it ? entry.charge : nullptr;
}

Allocations::Entries Allocations::take(Name name) {
    const std::scoped_lock lock(mutex_);
    Entries taken;
    taken.insert(entries_.extract(name));
    return taken;
}

Allocations::Entries Allocations::take_mappings(Address start, std::uint64_t length) {
    const std::scoped_lock lock(mutex_);
    Entries taken;
    for (auto each = entries_.lower_bound({Kind::mapping, start});
         each != entries_.end() && each->first.value - start < length;) {
        taken.insert(entries_.extract(each++));
    }
    return taken;
}

void Allocations::put_back(Entries entries) {
    const std::scoped_lock lock(mutex_);
    entries_.merge(entries);
}

void Allocations::drop_owned_by(Context context) {
    const std::scoped_lock lock(mutex_);
    std::erase_if(entries_, [&](const auto &each) { return each.second.owner == context; });
}

} // namespace het::shim
