// SPDX-License-Identifier: MIT
#include "sharing/reader.hpp"
#include "sharing/status.hpp"
#include "sharing/writer.hpp"
#include "unit/board/scratch.hpp"

#include <sys/stat.h>

#include <cmath>
#include <thread>

namespace het::core::board {
namespace {

bool refresh(Reader &reader, Clock::time_point now) {
    return reader.refresh(now, reader.look_is_due(now) ? reader.look(now) : nullptr);
}

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using test::fails_with;

/// Every number in it is `n`, so that a mixture of two shows.
Snapshot uniform(double n, unsigned devices = 2) {
    Snapshot snapshot{.weights = {n, n}, .machine_idle = Watts{n}};
    for (unsigned i = 0; i < devices; ++i) {
        snapshot.devices[fmt::format("accel{}", i)].energy = {{n}, {{n, {n}}}, n, HET_MEASURED};
    }
    return snapshot;
}

bool is_uniform(const Snapshot &snapshot, double n) {
    return snapshot.weights.time == n && snapshot.weights.energy == n &&
           snapshot.machine_idle == Watts{n} && !snapshot.devices.empty() &&
           std::ranges::all_of(snapshot.devices, [n](const auto &device) {
               const auto model = device.second.energy.value_or(policy::EnergyModel{});
               return model.idle == Watts{n} && model.joules_per_byte == n &&
                      model.origin == HET_MEASURED && model.states.size() == 1 &&
                      model.states[0].capacity == n && model.states[0].power == Watts{n};
           });
}

class BoardTest : public test::Scratch {
protected:
    /// Leaves a board that nobody serves, as a killed daemon does, and maps it for tampering.
    Mapped<layout::Board> abandon(double n) {
        std::string bytes;
        {
            Writer writer(lock, uniform(n));
            writer.beat(now);
            bytes = get(file_name);
        }
        const auto path = put(file_name, bytes);
        return map<layout::Board>(Descriptor(path, O_RDWR), path);
    }

    void expect_private() const {
        EXPECT_FALSE(reader.joined());
        EXPECT_EQ(reader.snapshot().weights.time, 1);
        EXPECT_EQ(reader.snapshot().weights.energy, 0);
        EXPECT_FALSE(reader.snapshot().machine_idle);
        EXPECT_TRUE(reader.snapshot().devices.empty());
    }

    void expect_refused(const std::string &why) {
        refresh(reader, now += 300ms);
        expect_private();
        EXPECT_THAT([&] { read_status(dir); }, fails_with(why));
    }

    void expect_change_to(double n) {
        EXPECT_TRUE(refresh(reader, now));
        EXPECT_TRUE(is_uniform(reader.snapshot(), n));
        EXPECT_FALSE(refresh(reader, now));
    }

    FolderLock lock{dir};
    Reader reader{dir};
    Clock::time_point now = Clock::now();
};

TEST_F(BoardTest, FollowsTheDaemonFromStartToStop) {
    EXPECT_FALSE(refresh(reader, now));
    expect_private();
    {
        Writer writer(lock, uniform(2));
        EXPECT_FALSE(refresh(reader, now)) << "it looked again too soon";
        writer.beat(now += 1s);
        expect_change_to(2);
        writer.publish(uniform(3, max_devices));
        expect_change_to(3);
        EXPECT_EQ(reader.snapshot().devices.size(), max_devices);
    }
    EXPECT_TRUE(refresh(reader, now));
    expect_private();
    EXPECT_FALSE(fs::exists(dir / file_name));
}

TEST_F(BoardTest, CountersReachStatusWithoutDisturbingPlacement) {
    Writer writer(lock, uniform(2));
    expect_change_to(2);
    const Activity activity{true, true, {{"accel0", "jobs_completed", UINT64_MAX}}};
    writer.publish(activity);
    EXPECT_FALSE(refresh(reader, now));
    const auto status = read_status(dir);
    EXPECT_EQ(status.activity, activity);
    EXPECT_EQ(status.pid, getpid());
    EXPECT_TRUE(is_uniform(status.snapshot, 2));
}

TEST_F(BoardTest, LeavesAFrozenDaemonAndReturnsWhenItWakes) {
    Writer writer(lock, uniform(2));
    writer.beat(now);
    expect_change_to(2);
    EXPECT_FALSE(refresh(reader, now += stale_after));
    EXPECT_TRUE(refresh(reader, now += 1ms));
    expect_private();
    writer.beat(now += 1s);
    expect_change_to(2);
}

TEST_F(BoardTest, RejoinsAfterADaemonIsKilled) {
    abandon(2);
    expect_change_to(2);
    Writer writer(lock, uniform(3));
    writer.beat(now += stale_after + 1s);
    expect_change_to(3);
}

TEST_F(BoardTest, HasOneWriterAndIsReadOnlyForAllWhateverTheUmask) {
    const auto mask = umask(077);
    const FolderLock first(dir / "run");
    const Writer writer(first, uniform(2));
    umask(mask);
    EXPECT_THAT([&] { FolderLock(dir / "run"); }, fails_with("another het-schedd"));
    EXPECT_TRUE(is_uniform(read_status(dir / "run").snapshot, 2));
    EXPECT_EQ(fs::status(dir / "run").permissions(), fs::perms{0755});
    EXPECT_EQ(fs::status(dir / "run" / file_name).permissions(), fs::perms{0444});
}

TEST_F(BoardTest, AWriterRefusesWhatReadersWould) {
    Writer writer(lock, uniform(2));
    EXPECT_THAT([&] { writer.publish(uniform(NAN)); }, fails_with("bounds"));
    EXPECT_THAT([&] { writer.publish(uniform(3, max_devices + 1)); }, fails_with("64 devices"));
    const Activity long_name{true, true, {{std::string(max_name + 1, 'a'), "jobs"}}};
    EXPECT_THAT([&] { writer.publish(long_name); }, fails_with("name"));
    expect_change_to(2);
}

TEST_F(BoardTest, IgnoresWhatIsNotALiveBoard) {
    expect_refused("No such file");
    ASSERT_EQ(mkfifo((dir / file_name).c_str(), 0600), 0);
    expect_refused("not a whole board");
    fs::remove(dir / file_name);
    abandon(2);
    for (const std::size_t size : {sizeof(layout::Board) - 1, std::size_t{4096}, std::size_t{0}}) {
        fs::resize_file(dir / file_name, size);
        expect_refused("not a whole board");
    }
    abandon(2)->magic = 1;
    expect_refused("not a board");
    abandon(2)->version = 7;
    expect_refused("version 7");
    abandon(2)->heartbeat_ns = UINT64_MAX;
    expect_refused("stale");
}

TEST_F(BoardTest, KeepsItsReadingThroughAWriteButNotForEver) {
    const auto board = abandon(2);
    expect_change_to(2);
    ++board->policy.sequence;
    EXPECT_FALSE(refresh(reader, now));
    EXPECT_TRUE(is_uniform(reader.snapshot(), 2));
    board->heartbeat_ns = layout::encode(now += stale_after + 1s);
    EXPECT_TRUE(refresh(reader, now));
    expect_private();
}

TEST_F(BoardTest, JoinsEvenDuringAWrite) {
    const auto board = abandon(2);
    ++board->policy.sequence;
    EXPECT_TRUE(refresh(reader, now) && reader.joined());
    ++board->policy.sequence;
    expect_change_to(2);
}

TEST_F(BoardTest, ValidatesEveryField) {
    using Damage = void (*)(layout::Policy &);
    const std::vector<Damage> damages{
        [](auto &p) { p.time_weight = NAN; },
        [](auto &p) { p.energy_weight = -1; },
        [](auto &p) { p.time_weight = p.energy_weight = 0; },
        [](auto &p) { p.machine_idle_watts = INFINITY; },
        [](auto &p) { p.has_machine_idle = 2; },
        [](auto &p) { p.device_count = max_devices + 1; },
        [](auto &p) { p.devices[1].name.fill('a'); },
        [](auto &p) { p.devices[1].name[0] = '\033'; },
        [](auto &p) { p.devices[1].name = p.devices[0].name; },
        [](auto &p) { p.devices[1].state_count = max_states + 1; },
        [](auto &p) { p.devices[1].state_count = 2; },
        [](auto &p) { p.devices[1].origin = 3; },
        [](auto &p) { p.devices[1].idle_watts = -1; },
        [](auto &p) { p.devices[1].joules_per_byte = 1e300; },
        [](auto &p) { p.devices[1].states[0].capacity = 0; },
        [](auto &p) { p.devices[1].states[0].watts = 1; },
    };
    const auto board = abandon(2);
    for (const auto &damage : damages) {
        SCOPED_TRACE(&damage - damages.data());
        auto policy = layout::encode(uniform(2));
        board->policy.write(policy);
        board->heartbeat_ns = layout::encode(now += 1s);
        expect_change_to(2);
        damage(policy);
        board->policy.write(policy);
        EXPECT_TRUE(refresh(reader, now));
        expect_private();
    }
}

TEST_F(BoardTest, StatusRefusesDamagedCounters) {
    const auto board = abandon(2);
    board->counters.write({.count = max_counters + 1});
    EXPECT_THAT([&] { read_status(dir); }, fails_with("damaged"));
    board->counters.write({.count = 1});
    EXPECT_THAT([&] { read_status(dir); }, fails_with("damaged"));
}

TEST_F(BoardTest, NeverTakesAMixtureOfTwoWrites) {
    constexpr int last = 3000;
    // Both threads use one mapping here, so that TSan sees that they share the words.
    const auto board = abandon(1);
    const std::jthread writer([&] {
        for (int n = 2; n <= last; ++n) {
            board->policy.write(layout::encode(uniform(n, max_devices)));
        }
    });
    for (double seen = 0; seen < last;) {
        if (const auto raw = board->policy.read(layout::load(board->policy.sequence))) {
            const auto snapshot = layout::decode(*raw).value_or(Snapshot{});
            ASSERT_TRUE(is_uniform(snapshot, snapshot.weights.time));
            ASSERT_GE(snapshot.weights.time, seen);
            seen = snapshot.weights.time;
        }
    }
}

} // namespace
} // namespace het::core::board
