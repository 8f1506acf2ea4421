// SPDX-License-Identifier: MIT
#include "profile/store.hpp"

#include "base/error.hpp"
#include "support/context.hpp"

#include <sqlite3.h>

namespace het::core {
namespace {

using namespace std::chrono_literals;

class Store : public testing::Test {
protected:
    static Knowledge one_sample(const std::string &device, double size, Seconds time) {
        Knowledge knowledge;
        knowledge[device].histories[~0ULL].observe(size, time);
        return knowledge;
    }

    double stored_time(const std::string &device, double size) {
        const auto prediction = load_profiles(file)[device].histories[~0ULL].predict(size, {});
        return prediction.origin == HET_MEASURED ? prediction.time.count() : 0;
    }

    void tamper(const char *sql) {
        sqlite3 *database = nullptr;
        sqlite3_open(file.c_str(), &database);
        EXPECT_EQ(sqlite3_exec(database, sql, nullptr, nullptr, nullptr), SQLITE_OK);
        sqlite3_close(database);
    }

    test::Scratch scratch;
    std::filesystem::path file = scratch.path() / "new folder" / "profiles.db";
};

TEST_F(Store, AMissingOneIsEmptyAndIsNotMade) {
    EXPECT_TRUE(load_profiles(file).empty());
    EXPECT_FALSE(exists(file));
}

TEST_F(Store, KeepsProfilesAndHistoriesUnderAnyName) {
    const std::string device = "it's \"odd\"; DROP TABLE samples";
    auto knowledge = one_sample(device, 1000, 3ms);
    knowledge[device].profile = {.flops = 7e12, .start = 1s, .least_run = 2us};
    save_profiles(file, knowledge);
    const auto profile = load_profiles(file)[device].profile.value_or(policy::DeviceProfile{});
    EXPECT_EQ(profile.flops, 7e12);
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
    auto knowledge = one_sample("d", 10, 1ms);
    knowledge["d"].profile = {.start = 1s, .least_run = 2us};
    save_profiles(file, knowledge);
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
    tamper("PRAGMA user_version = 1");
    EXPECT_DOUBLE_EQ(stored_time("d", 10), 1e-3);
}

} // namespace
} // namespace het::core
