// SPDX-License-Identifier: MIT
#include "object.hpp"

#include "process.hpp"

#include <deque>
#include <unordered_map>

namespace het::icd {
namespace {

/// A released handle is known to be invalid until this many others have been released.
constexpr std::size_t quarantined_slots = std::size_t{1} << 16U;

struct HandleTable {
    std::deque<Slot> slots;
    std::deque<Slot *> released; ///< the oldest is first
    std::unordered_map<const void *, Object *> objects;
};

} // namespace

Object::~Object() {
    if (slot_ != nullptr) {
        auto &table = per_process<HandleTable>();
        table.objects.erase(slot_);
        table.released.push_back(slot_);
    }
}

Object *Object::find(const void *handle) {
    const auto &objects = per_process<HandleTable>().objects;
    const auto found = objects.find(handle);
    return found != objects.end() && found->second->usable() ? found->second : nullptr;
}

void Object::retain() {
    if (references_++ == 0) {
        self_ = shared_from_this();
    }
}

void Object::release() {
    if (--references_ == 0) {
        const std::shared_ptr<Object> last = std::move(self_);
    }
}

Slot *Object::slot() {
    if (slot_ == nullptr) {
        auto &table = per_process<HandleTable>();
        if (table.released.size() > quarantined_slots) {
            slot_ = table.released.front();
            table.released.pop_front();
        } else {
            slot_ = &table.slots.emplace_back(Slot{&dispatch_table});
        }
        table.objects.emplace(slot_, this);
    }
    return slot_;
}

} // namespace het::icd
