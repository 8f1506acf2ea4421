// SPDX-License-Identifier: MIT
#include "device/profile_sync.hpp"

#include <system_error>

namespace het::core {

void ProfileSync::load() {
    std::call_once(load_once_, [this] {
        if (options_.store.empty()) {
            return;
        }
        auto profiles = store_.load();
        {
            const Locked locked(lock_);
            unclaimed_ = std::move(profiles);
            apply();
            next_save_ = Clock::now() + policy::Load::ticks(options_.save_every);
        }
        energy_.fit();
        loaded_ = true;
    });
}

void ProfileSync::save_when_due() {
    const auto now = Clock::now();
    if (now < next_save_) {
        return;
    }
    next_save_ = now + policy::Load::ticks(options_.save_every);
    try {
        saver_.post([this] { save(); });
    } catch (const std::system_error &) { // NOLINT(bugprone-empty-catch)
        // At the limit of threads it waits for the next time, or for the end.
    }
}

void ProfileSync::save() {
    if (!loaded_) {
        return;
    }
    const std::scoped_lock saving(save_mutex_);
    const ProfileData news = [this] {
        const Locked locked(lock_);
        return topology_.take_unsaved();
    }();
    if (!news.empty()) {
        store_.save(news);
    }
}

} // namespace het::core
