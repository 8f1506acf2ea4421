// SPDX-License-Identifier: MIT
#include "device/store/profile_store.hpp"

#include "base/error.hpp"
#include "engines/cpu/device.hpp"
#include "support/context.hpp"

#include <sqlite3.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <csignal>
#include <fstream>
#include <thread>

namespace het::core {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;

/// Runs `body` in a new process, which exits with 0 if it returns true.
pid_t spawn(const std::function<bool()> &body) {
    const pid_t child = fork();
    if (child < 0) {
        throw std::system_error(errno, std::generic_category(), "fork");
    }
    if (child == 0) {
        try {
            _exit(body() ? 0 : 1);
        } catch (...) {
            _exit(2);
        }
    }
    return child;
}

int status_of(pid_t child) {
    int status = -1;
    waitpid(child, &status, 0);
    return status;
}

class Store : public testing::Test {
protected:
    static ProfileData one_sample(const std::string &device, double size, Seconds time) {
        ProfileData profiles;
        profiles[device].histories[~0ULL].observe(size, time);
        return profiles;
    }

    double stored_time(const std::string &device, double size) {
        const auto prediction = load_profiles(file)[device].histories[~0ULL].predict(size, {});
        return prediction.origin == HET_MEASURED ? prediction.time.count() : 0;
    }

    std::vector<double> stored_samples(const std::string &device, double size) {
        auto history = load_profiles(file)[device].histories[~0ULL];
        const auto &point = history.classes().at(policy::History::class_of(size));
        return {point.rates.begin(),
                point.rates.begin() + static_cast<std::ptrdiff_t>(point.count)};
    }

    ProfileStore open_store() {
        return {file, [this](std::string text) { warnings.push_back(std::move(text)); }};
    }

    void tamper(const char *sql) {
        sqlite3 *database = nullptr;
        sqlite3_open(file.c_str(), &database);
        EXPECT_EQ(sqlite3_exec(database, sql, nullptr, nullptr, nullptr), SQLITE_OK);
        sqlite3_close(database);
    }

    std::vector<std::string> warnings;
    test::Scratch scratch;
    std::filesystem::path file = scratch.path() / "new folder" / "profiles.db";
};

TEST_F(Store, AMissingOneIsEmptyAndIsNotMade) {
    EXPECT_TRUE(load_profiles(file).empty());
    EXPECT_FALSE(exists(file));
}

TEST_F(Store, KeepsProfilesAndHistoriesUnderAnyName) {
    const std::string device = "it's \"odd\"; DROP TABLE samples";
    auto profiles = one_sample(device, 1000, 3ms);
    profiles[device].profile = {.flops = 7e12,
                                .divergence = 3,
                                .start = 1s,
                                .least_run = 2us,
                                .probe_origin = HET_MEASURED};
    save_profiles(file, profiles);
    const auto profile = load_profiles(file)[device].profile.value_or(policy::DeviceProfile{});
    EXPECT_EQ(profile.flops, 7e12);
    EXPECT_EQ(profile.divergence, 3);
    EXPECT_EQ(profile.probe_origin, HET_MEASURED);
    EXPECT_EQ(profile.least_run, 2us);
    EXPECT_EQ(profile.origin, HET_MEASURED);
    EXPECT_DOUBLE_EQ(stored_time(device, 1000), 3e-3);
}

TEST_F(Store, TwoProgramsKeepWhatEachLearned) {
    save_profiles(file, one_sample("d", 10, 1ms));
    auto first = load_profiles(file);
    auto second = load_profiles(file);
    first["d"].histories[~0ULL].observe(10, 500us);
    second["d"].histories[~0ULL].observe(1e6, 2s);
    save_profiles(file, first);
    save_profiles(file, second);
    EXPECT_DOUBLE_EQ(stored_time("d", 10), 5e-4);
    EXPECT_DOUBLE_EQ(stored_time("d", 1e6), 2);
}

TEST_F(Store, NonsenseInItIsLeftOut) {
    auto profiles = one_sample("d", 10, 1ms);
    profiles["d"].profile = {.start = 1s, .least_run = 2us};
    save_profiles(file, profiles);
    tamper(
        "UPDATE samples SET seconds = -1; UPDATE properties SET value = 'x' WHERE name = 'flops'");
    EXPECT_EQ(stored_time("d", 10), 0);
    EXPECT_FALSE(load_profiles(file)["d"].profile);
}

TEST_F(Store, ANewerFormatIsLeftAlone) {
    save_profiles(file, one_sample("d", 10, 1ms));
    tamper("PRAGMA user_version = 99");
    const auto refused = testing::ThrowsMessage<Error>(testing::HasSubstr("newer"));
    EXPECT_THAT([&] { load_profiles(file); }, refused);
    EXPECT_THAT([&] { save_profiles(file, one_sample("d", 10, 9ms)); }, refused);
    tamper("PRAGMA user_version = 2");
    EXPECT_DOUBLE_EQ(stored_time("d", 10), 1e-3);
}

TEST_F(Store, AnOlderFormatIsReadAndMigrated) {
    save_profiles(file, one_sample("old", 10, 1ms));
    tamper("DROP TABLE windows; DROP TABLE busy; PRAGMA user_version = 1");
    EXPECT_DOUBLE_EQ(stored_time("old", 10), 1e-3);
    auto news = one_sample("new", 10, 2ms);
    news["new"].windows = {{{5}, 1s}};
    save_profiles(file, news);
    EXPECT_DOUBLE_EQ(stored_time("old", 10), 1e-3);
    EXPECT_EQ(load_profiles(file).at("new").windows.size(), 1);
}

TEST_F(Store, ThatOfTheFirstReleaseOpensWhole) {
    const std::filesystem::path sample = HET_SHARED "/released/efb0264/profiles.db";
    if (!exists(sample)) {
        GTEST_SKIP() << "the released store isn't beside the tree";
    }
    create_directories(file.parent_path());
    copy_file(sample, file);
    permissions(file, std::filesystem::perms::owner_write, std::filesystem::perm_options::add);
    const ProfileData before = load_profiles(file);
    ASSERT_EQ(before.size(), 2); // the cores, and PoCL on them
    const auto &[key, learned] = *before.begin();
    EXPECT_TRUE(learned.profile && !learned.histories.empty());
    EXPECT_THAT(key, testing::HasSubstr("|" + cpu::make_device(2)->info().driver + "|"));

    open_store().save(one_sample("new", 10, 1ms));
    EXPECT_THAT(warnings, testing::IsEmpty());
    const Learned after = load_profiles(file).at(key);
    EXPECT_TRUE(after.profile);
    for (const auto &[subject, history] : learned.histories) {
        for (const auto &[number, point] : history.classes()) {
            EXPECT_EQ(after.histories.at(subject).classes().at(number).rates, point.rates);
        }
    }
}

TEST_F(Store, ASampleIsStoredOnceHoweverOftenItsClassIsSaved) {
    save_profiles(file, one_sample("d", 3, 3s));
    auto profiles = load_profiles(file);
    for (const Seconds time : {3s, 6s}) {
        profiles["d"].histories[~0ULL].observe(3, time);
        save_profiles(file, profiles);
    }
    EXPECT_THAT(stored_samples("d", 3), ElementsAre(2, 1, 1));
}

TEST_F(Store, ProcessesThatLearnAtOnceAllKeepTheirSamples) {
    constexpr int rounds = 8;
    std::vector<pid_t> children;
    for (const int writer : {1, 2, 3, 4}) {
        children.push_back(spawn([&] {
            auto store = open_store();
            auto profiles = store.load();
            for (int round = 0; round < rounds; ++round) {
                const double size = 1U << round;
                profiles["d"].histories[~0ULL].observe(size, Seconds(writer * size));
                store.save(profiles);
                profiles["d"].histories[~0ULL].settle();
            }
            return warnings.empty();
        }));
    }
    for (const pid_t child : children) {
        EXPECT_EQ(status_of(child), 0);
    }
    for (int round = 0; round < rounds; ++round) {
        EXPECT_THAT(stored_samples("d", 1U << round), testing::UnorderedElementsAre(1, 2, 3, 4));
    }
}

TEST_F(Store, AKilledWriterLeavesEachSaveWholeOrUndone) {
    constexpr std::size_t devices = 300;
    const auto all_with = [&](double flops) {
        ProfileData profiles;
        for (std::size_t device = 0; device < devices; ++device) {
            profiles[std::to_string(device)].profile = {
                .flops = flops, .start = 1s, .least_run = 1s};
        }
        return profiles;
    };
    const auto flops_of = [](const auto &entry) {
        return entry.second.profile.value_or(policy::DeviceProfile{.flops = 0}).flops;
    };
    save_profiles(file, all_with(1));
    const std::filesystem::path journal = file.string() + "-journal";
    int killed_midway = 0;
    for (int round = 0; round < 200 && killed_midway < 10; ++round) {
        std::filesystem::remove(journal);
        const pid_t writer = spawn([&] {
            for (int save = 2; save < 100'000; ++save) {
                save_profiles(file, all_with(save));
            }
            return true;
        });
        for (const auto limit = Clock::now() + 60s; !exists(journal) && Clock::now() < limit;) {
            std::this_thread::sleep_for(100us);
        }
        std::this_thread::sleep_for(round * 1700us);
        kill(writer, SIGKILL);
        ASSERT_EQ(status_of(writer), SIGKILL);
        killed_midway += exists(journal) ? 1 : 0;

        const ProfileData after = open_store().load();
        ASSERT_EQ(after.size(), devices);
        const double flops = flops_of(*after.begin());
        EXPECT_GE(flops, 1);
        EXPECT_THAT(after, testing::Each(testing::ResultOf(flops_of, flops)));
    }
    EXPECT_EQ(killed_midway, 10);
    EXPECT_THAT(warnings, testing::IsEmpty());
}

TEST_F(Store, ADamagedOneIsSetAsideAndLearningResumes) {
    save_profiles(file, one_sample("d", 10, 1ms));
    resize_file(file, 5000);
    EXPECT_TRUE(open_store().load().empty());
    EXPECT_THAT(warnings, ElementsAre(HasSubstr("it is now " + file.string() + ".damaged")));

    std::ofstream(file) << std::string(700, 'x');
    open_store().save(one_sample("d", 10, 2ms));
    EXPECT_EQ(warnings.size(), 2U);
    EXPECT_DOUBLE_EQ(stored_time("d", 10), 2e-3);
    EXPECT_EQ(std::filesystem::file_size(file.string() + ".damaged"), 5000U);
    EXPECT_EQ(std::filesystem::file_size(file.string() + ".damaged2"), 700U);
}

TEST_F(Store, AReadOnlyOneIsStillReadAndWarnsOnceAtTheStart) {
    namespace fs = std::filesystem;
    save_profiles(file, one_sample("d", 10, 1ms));
    permissions(scratch.path(), fs::perms(0755));
    permissions(file.parent_path(), fs::perms(0755));
    permissions(file, fs::perms(0444));
    EXPECT_EQ(status_of(spawn([&] {
                  constexpr uid_t nobody = 65534; // root may write to anything
                  if (geteuid() == 0 && setuid(nobody) != 0) {
                      return false;
                  }
                  auto store = open_store();
                  const bool read_and_warned = store.load().contains("d") && warnings.size() == 1;
                  store.save(one_sample("d", 10, 9ms));
                  return read_and_warned &&
                         testing::Value(warnings, ElementsAre(HasSubstr("readonly")));
              })),
              0);
    EXPECT_DOUBLE_EQ(stored_time("d", 10), 1e-3);
}

TEST_F(Store, WithNoRoomToWriteItWarnsOnceAtTheStartAndLosesNothing) {
    save_profiles(file, one_sample("d", 10, 1ms));
    EXPECT_EQ(status_of(spawn([&] {
                  const rlimit nothing{};
                  std::signal(SIGXFSZ, SIG_IGN);
                  setrlimit(RLIMIT_FSIZE, &nothing);
                  auto store = open_store();
                  const bool read_and_warned = store.load().contains("d") && warnings.size() == 1;
                  store.save(one_sample("d", 10, 9ms));
                  return read_and_warned &&
                         testing::Value(warnings, ElementsAre(HasSubstr("not being stored")));
              })),
              0);
    EXPECT_DOUBLE_EQ(stored_time("d", 10), 1e-3);
}

TEST_F(Store, ALongRunDoesNotPushOutTheWindowsAtRest) {
    ProfileData profiles;
    auto &windows = profiles["d"].windows;
    windows.push_back({{50}, 1s});
    for (int joules = 1; joules <= 200; ++joules) {
        windows.push_back({{1.0 * joules}, 1s, {{~0ULL, 900ms}}});
    }
    save_profiles(file, profiles);
    windows = load_profiles(file)["d"].windows;
    ASSERT_EQ(windows.size(), 1 + policy::working_windows_kept);
    EXPECT_EQ(windows.front().joules.value, 50);
    EXPECT_EQ(windows.back().joules.value, 200);
    EXPECT_EQ(windows.back().busy.at(~0ULL), Seconds(900ms));
}

} // namespace
} // namespace het::core
