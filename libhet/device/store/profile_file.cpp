// SPDX-License-Identifier: MIT
#include "device/store/profile_file.hpp"

#include "device/store/database.hpp"

#include <cmath>
#include <ranges>

namespace het::core {
namespace {

using sqlite::Database;
using sqlite::Statement;

/// Entry N turns format N into format N + 1. Format 0 is an empty file.
constexpr std::array migrations{
    R"(
CREATE TABLE properties(device TEXT, name TEXT, value REAL, PRIMARY KEY(device, name)) WITHOUT ROWID;
CREATE TABLE samples(id INTEGER PRIMARY KEY, device TEXT, subject INTEGER, class INTEGER,
                     size REAL, seconds REAL);
CREATE INDEX samples_by_class ON samples(device, subject, class);
)",
    R"(
CREATE TABLE IF NOT EXISTS windows(id INTEGER PRIMARY KEY, device TEXT, joules REAL, seconds REAL);
CREATE TABLE IF NOT EXISTS busy(window_id INTEGER, subject INTEGER, seconds REAL,
                                PRIMARY KEY(window_id, subject)) WITHOUT ROWID;
)"};
constexpr std::int64_t format_version = migrations.size();
constexpr std::int64_t first_format_with_windows = 2;

/// The oldest samples make way past these many, which keeps loading quick.
constexpr std::int64_t max_samples = 100'000;
constexpr std::int64_t max_samples_in_class = 2 * policy::History::SizeClass::kept;

std::int64_t format_of(Database &database) {
    Statement query(database, "PRAGMA user_version");
    query.step();
    if (query.integer(0) > format_version) {
        throw Error(ENOTSUP, "{}: its format ({}) is newer than this library's ({})",
                    database.file().string(), query.integer(0), format_version);
    }
    if (query.integer(0) < 0) {
        throw Error(EBADMSG, "{}: it has no known format", database.file().string());
    }
    return query.integer(0);
}

/// Starts a transaction in which the tables exist and the file has been written to.
Database begin_writing(const std::filesystem::path &file, Database::IfLocked if_locked) {
    std::error_code error;
    if (std::filesystem::create_directories(file.parent_path(), error); error) {
        throw Error(error.value(), "{}: {}", file.string(), error.message());
    }
    Database database(file, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE, if_locked);
    database.execute("BEGIN IMMEDIATE");
    for (const char *step : migrations | std::views::drop(format_of(database))) {
        database.execute(step);
    }
    database.execute(fmt::format("PRAGMA user_version = {}", format_version).c_str());
    return database;
}

constexpr std::string_view probed = "probed";

bool plausible(double value) { return value > 1e-30 && value < 1e30; }

/// Nothing unless every field is there and sound, so that the device is measured again.
std::optional<policy::DeviceProfile> load_profile(Database &database, std::string_view device) {
    Statement query(database, "SELECT value FROM properties WHERE device = ? AND name = ?");
    policy::DeviceProfile profile{.origin = HET_MEASURED};
    bool whole = true;
    policy::each_figure(profile, [&]<class T>(std::string_view name, T &figure) {
        const double value = query.with(device, name).step() ? query.real(0) : 0;
        whole = whole && plausible(value);
        figure = T(value);
    });
    if (query.with(device, probed).step() && query.real(0) == 1) {
        profile.probe_origin = HET_MEASURED;
    }
    return whole && profile.lanes >= 1 ? std::optional(profile) : std::nullopt;
}

void load_windows(Database &database, ProfileData &profiles) {
    Statement parts(database, "SELECT subject, seconds FROM busy WHERE window_id = ?");
    for (Statement query(database, "SELECT id, device, joules, seconds FROM windows ORDER BY id");
         query.step();) {
        policy::Window window{{query.real(2)}, Seconds(query.real(3))};
        bool sound = plausible(query.real(2)) && plausible(query.real(3));
        for (parts.with(query.integer(0)); parts.step();) {
            window.busy[static_cast<std::uint64_t>(parts.integer(0))] = Seconds(parts.real(1));
            sound = sound && plausible(parts.real(1));
        }
        if (sound) {
            profiles[query.text(1)].windows.push_back(std::move(window));
        }
    }
}

void save_profile(Database &database, std::string_view device,
                  const policy::DeviceProfile &profile) {
    Statement set(database, "REPLACE INTO properties VALUES(?, ?, ?)");
    policy::each_figure(profile, [&](std::string_view name, const auto &figure) {
        set.with(device, name, Seconds(figure).count()).step();
    });
    set.with(device, probed, profile.probe_origin == HET_MEASURED ? 1.0 : 0.0).step();
}

void save_history(Database &database, std::string_view device, std::int64_t subject,
                  const policy::History &history) {
    Statement stored(database, "SELECT seconds / size FROM samples "
                               "WHERE device = ? AND subject = ? AND class = ?");
    Statement add(database, "INSERT INTO samples VALUES(NULL, ?, ?, ?, ?, ?)");
    Statement trim(database, "DELETE FROM samples WHERE id IN (SELECT id FROM samples "
                             "WHERE device = ? AND subject = ? AND class = ? "
                             "ORDER BY id DESC LIMIT -1 OFFSET ?)");
    for (const auto &[number, point] : history.classes()) {
        if (!point.changed) {
            continue;
        }
        const std::int64_t index = number;
        // A class also holds what was loaded or saved before. Each row excuses one equal sample.
        std::vector<double> rates;
        for (stored.with(device, subject, index); stored.step();) {
            rates.push_back(stored.real(0));
        }
        for (auto sample = point.count; sample-- > 0;) {
            const double rate = point.rates.at(sample);
            const auto same = std::ranges::find_if(
                rates, [&](double other) { return std::abs(other - rate) <= 1e-14 * rate; });
            if (same != rates.end()) {
                rates.erase(same);
            } else {
                add.with(device, subject, index, point.size, rate * point.size).step();
            }
        }
        trim.with(device, subject, index, max_samples_in_class).step();
    }
}

void save_windows(Database &database, std::string_view device,
                  std::span<const policy::Window> windows) {
    Statement add(database, "INSERT INTO windows VALUES(NULL, ?, ?, ?)");
    Statement add_part(database, "REPLACE INTO busy VALUES(?, ?, ?)");
    for (const policy::Window &window : windows) {
        add.with(device, window.joules.value, window.duration.count()).step();
        const std::int64_t id = sqlite3_last_insert_rowid(database.get());
        for (const auto &[subject, time] : window.busy) {
            add_part.with(id, static_cast<std::int64_t>(subject), time.count()).step();
        }
    }
    Statement trim(database, "DELETE FROM windows WHERE id IN (SELECT id FROM windows "
                             "WHERE device = ? AND (id IN (SELECT window_id FROM busy)) = ? "
                             "ORDER BY id DESC LIMIT -1 OFFSET ?)");
    trim.with(device, std::int64_t{1}, std::int64_t{policy::working_windows_kept}).step();
    trim.with(device, std::int64_t{0}, std::int64_t{policy::resting_windows_kept}).step();
    database.execute("DELETE FROM busy WHERE window_id NOT IN (SELECT id FROM windows)");
}

} // namespace

ProfileData load_profiles(const std::filesystem::path &file) {
    ProfileData profiles;
    if (std::error_code ignored; !std::filesystem::exists(file, ignored)) {
        return profiles;
    }
    // Opened for writing where it can be, as only then is a killed writer's journal rolled back.
    Database database(file, SQLITE_OPEN_READWRITE, Database::wait);
    database.execute("BEGIN");
    const std::int64_t format = format_of(database);
    if (format == 0) {
        return profiles;
    }
    for (Statement query(database, "SELECT DISTINCT device FROM properties"); query.step();) {
        profiles[query.text(0)].profile = load_profile(database, query.text(0));
    }
    for (Statement query(database,
                         "SELECT device, subject, size, seconds FROM samples ORDER BY id");
         query.step();) {
        if (query.real(2) >= 1 && plausible(query.real(2)) && plausible(query.real(3))) {
            profiles[query.text(0)].histories[static_cast<std::uint64_t>(query.integer(1))].observe(
                query.real(2), Seconds(query.real(3)));
        }
    }
    if (format >= first_format_with_windows) {
        load_windows(database, profiles);
    }
    for (Learned &learned : profiles | std::views::values) {
        for (auto &history : learned.histories | std::views::values) {
            history.settle();
        }
    }
    return profiles;
}

void save_profiles(const std::filesystem::path &file, const ProfileData &profiles) {
    Database database = begin_writing(file, Database::wait);
    for (const auto &[key, learned] : profiles) {
        const std::string_view device = key;
        if (learned.profile) {
            save_profile(database, device, *learned.profile);
        }
        if (learned.start) {
            Statement(database,
                      "UPDATE properties SET value = ? WHERE device = ? AND name = 'start_s'")
                .with(learned.start->count(), device)
                .step();
        }
        if (!learned.windows.empty()) {
            save_windows(database, device, learned.windows);
        }
        for (const auto &[subject, history] : learned.histories) {
            save_history(database, device, static_cast<std::int64_t>(subject), history);
        }
    }
    Statement(database, "DELETE FROM samples WHERE id <= "
                        "(SELECT id FROM samples ORDER BY id DESC LIMIT 1 OFFSET ?)")
        .with(max_samples)
        .step();
    database.execute("COMMIT");
}

void check_writable(const std::filesystem::path &file) {
    try {
        begin_writing(file, Database::fail);
    } catch (const Error &error) {
        if (error.code() != EBUSY) { // then another process is writing, and so can this one
            throw;
        }
    }
}

} // namespace het::core
