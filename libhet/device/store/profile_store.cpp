// SPDX-License-Identifier: MIT
#include "device/store/profile_store.hpp"

#include "base/descriptor.hpp"
#include "base/section.hpp"
#include "device/store/database.hpp"

#include <fcntl.h>
#include <sys/file.h>

namespace het::core {
namespace {

constexpr std::string_view not_stored = "profiles are not being stored";

/// Whether `use` found the file sound; if not, `cause` says why. Other errors pass.
bool sound(const std::function<void()> &use, std::string &cause) {
    try {
        use();
        return true;
    } catch (const Error &error) {
        if (error.code() != EBADMSG) {
            throw;
        }
        cause = error.what();
        return false;
    }
}

} // namespace

ProfileData ProfileStore::load() {
    ProfileData profiles;
    if (attempt([&] { profiles = load_profiles(file_); }, "going on without stored profiles")) {
        attempt([&] { check_writable(file_); }, not_stored);
    }
    return profiles;
}

void ProfileStore::save(const ProfileData &news) {
    attempt([&] { save_profiles(file_, news); }, not_stored);
}

bool ProfileStore::attempt(const std::function<void()> &use, std::string_view consequence) {
    const Section section(Section::library);
    try {
        if (std::string cause; !sound(use, cause)) {
            // Of the processes that found the damage, one at a time looks again, so that none moves
            // the new file that another has begun.
            const Descriptor folder(file_.parent_path(), O_RDONLY | O_DIRECTORY);
            for (sqlite::LockWait waiting(file_);
                 flock(folder.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;) {
                if (!waiting.pause()) {
                    throw Error(EBUSY, "{}; another process is replacing it", cause);
                }
            }
            if (!sound(use, cause)) {
                set_aside(cause);
                use();
            }
        }
        return true;
    } catch (...) {
        if (!warned_.exchange(true)) {
            warn_(fmt::format("{}: {}", consequence, current_error().what()));
        }
        return false;
    }
}

void ProfileStore::set_aside(std::string_view cause) {
    std::string name = file_.string() + ".damaged";
    for (unsigned number = 2; std::filesystem::exists(name); ++number) {
        name = fmt::format("{}.damaged{}", file_.string(), number);
    }
    std::error_code error;
    if (std::filesystem::rename(file_, name, error); error) {
        throw Error(error.value(), "{}; it can't be moved: {}", cause, error.message());
    }
    warn_(fmt::format("{}; it is now {}, and learning starts again", cause, name));
}

} // namespace het::core
