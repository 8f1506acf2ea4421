// SPDX-License-Identifier: MIT
#pragma once

#include "budget.hpp"

#include <map>
#include <memory>

namespace het::shim {

/// Keeps memory charged for as long as any copy of it lives.
using ChargeHandle = std::shared_ptr<void>;

/// The charges for all memory that the process has, by what names it. Any thread may call it.
///
/// An entry is taken out before the driver frees its memory, since from then on the driver may give
/// the same name to another thread.
class Allocations {
public:
    enum class Kind : std::uint8_t {
        address,
        array,
        physical, ///< it has an entry for each reference to its handle
        mapping,  ///< of physical memory, which lasts until it is both released and unmapped
    };
    struct Name {
        Kind kind;
        std::uint64_t value;

        friend auto operator<=>(const Name &, const Name &) = default;
    };
    struct Entry {
        ChargeHandle charge;
        Context owner = nullptr;  ///< if destroying that context frees it
        std::uint64_t length = 0; ///< of a mapping
    };
    using Entries = std::multimap<Name, Entry>;

    void add(Name name, Entry entry);
    /// Null if there is none. A mapping is found by any address in it.
    ChargeHandle find(Name name);
    /// One entry with that name, if there is any.
    Entries take(Name name);
    Entries take_mappings(Address start, std::uint64_t length);
    /// For a call that the driver has refused.
    void put_back(Entries entries);
    void drop_owned_by(Context context);

private:
    std::mutex mutex_;
    Entries entries_;
};

} // namespace het::shim
