// SPDX-License-Identifier: MIT
// Clients that misbehave.
#include "sharing/policy_overrides.hpp"
#include "unit/schedd/served.hpp"

#include <sys/socket.h>

#include <cmath>

namespace het::schedd {
namespace {

using Trust = Served;

core::Descriptor connect_raw(const std::filesystem::path &dir) {
    const core::Descriptor folder(dir, O_PATH);
    core::Descriptor raw(socket(AF_UNIX, SOCK_SEQPACKET, 0));
    const sockaddr_un address = board::socket_address(folder.get());
    EXPECT_EQ(connect(raw.get(), reinterpret_cast<const sockaddr *>(&address), sizeof address), 0);
    return raw;
}

// NOLINTNEXTLINE(readability-function-cognitive-complexity): a list of fields
TEST_F(Trust, NonsenseInAReportHarmsNobody) {
    const Buffer<int> x(context(), 1000);
    std::mt19937_64 random(6); // NOLINT(bugprone-random-generator-seed)
    for (int round = 0; round < 20; ++round) {
        const auto session = board::Session::open(scratch.path(), 60s);
        board::Report &report = session->report();
        // Some of it is sound enough to be let in, and on the cores.
        for (std::size_t seat = 0; seat < board::max_slots; ++seat) {
            report.identities.at(seat).write({board::to_name(seat % 2 == 0 ? "cpu0" : "\033[2J"),
                                              {static_cast<std::uint8_t>(random() % 3 * round)},
                                              static_cast<std::uint32_t>(random() % 4),
                                              seat % 4 == 0 ? 1024U : 0U,
                                              random()});
            report.profiles.at(seat).write({random(), {NAN, -1}, random()});
        }
        ++report.revision;
        for (int write = 0; write < 20; ++write) {
            report.priority.set(random() % 6);
            report.weight.set(write % 2 == 0 ? random() : 0);
            for (board::Backlog &backlog : report.backlogs) {
                backlog.wanted.set(random());
                backlog.running.set(static_cast<std::int32_t>(random()));
                backlog.present.set(random());
                backlog.seconds.set(write % 3 == 0 ? NAN : std::bit_cast<double>(random()));
                backlog.due_ns.set(random());
                backlog.launches.set(random());
                backlog.busy_seconds.set(write % 5 == 0 ? INFINITY
                                                        : std::bit_cast<double>(random()));
            }
            session->ring();
            std::this_thread::sleep_for(100us);
        }
        const board::Usage seen = usage();
        ASSERT_EQ(board::layout::decode(board::layout::encode(seen)), seen)
            << "a NaN, or a bad name";
        if (round % 10 == 0) {
            ASSERT_TRUE(context().submit(test::add_one(), 1000, x).wait_for(60s));
        }
    }
    EXPECT_EQ(x.read()[0], 2);
}

TEST_F(Trust, AClientCannotWriteItsLeases) {
    const auto session = board::Session::open(scratch.path(), 60s);
    EXPECT_EQ(mprotect(const_cast<board::Leases *>(&session->leases()), sizeof(board::Leases),
                       PROT_READ | PROT_WRITE),
              -1);
}

TEST_F(Trust, AClientThatSendsAnythingIsDropped) {
    const core::Descriptor raw = connect_raw(scratch.path());
    EXPECT_TRUE(eventually([&] { return usage().machine.clients == 1; }));
    ASSERT_EQ(write(raw.get(), "hello", 5), 5);
    EXPECT_TRUE(eventually([&] { return usage().machine.clients == 0; }));
}

class BareServer : public testing::Test {
protected:
    test::Scratch scratch;
    board::FolderLock claim{scratch.path()};
    std::size_t connected = 0;
    Server server{claim, no_signals(), {[this](Client &) { ++connected; }, [](Client &) {}}};
};

TEST_F(BareServer, Admits32InAPeriodAndNoMore) {
    const auto start = Clock::now();
    std::vector<core::Descriptor> clients;
    while (clients.size() < 100) {
        clients.push_back(connect_raw(scratch.path()));
        do {
            server.wait(Clock::now());
        } while (clients.size() > 32 && connected < clients.size() && Clock::now() < start + 60s);
        ASSERT_EQ(connected, clients.size());
    }
    EXPECT_GE(Clock::now() - start, 60ms) << "it admitted more than 32 in 20 ms";
}

TEST_F(BareServer, ThrottlesAFloodOfRings) {
    std::unique_ptr<board::Session> session;
    {
        const std::jthread client([&] { session = board::Session::open(scratch.path(), 60s); });
        server.wait(Clock::now() + 60s);
    }
    const auto start = Clock::now();
    constexpr int rings = 2000;
    for (int ring = 0; ring < rings; ++ring) {
        session->ring();
        server.wait(Clock::now() + 60s);
    }
    EXPECT_GE(Clock::now() - start, 80ms) << "it heard more than 400 in 20 ms";
}

TEST(Credentials, RealtimeNeedsTheGroupOrTheCapability) {
    EXPECT_FALSE(Credentials{.groups = {5}}.may_be_realtime(std::nullopt));
    EXPECT_FALSE(Credentials{.groups = {5}}.may_be_realtime(6));
    EXPECT_TRUE(Credentials{.groups = {5}}.may_be_realtime(5));
    EXPECT_TRUE(Credentials{.sys_nice = true}.may_be_realtime(std::nullopt));
}

TEST(PolicyOverrides, AreReadInAnyLetterCaseOrRefusedByName) {
    const auto overrides =
        board::parse_overrides("class=realtime, Class = BATCH,weight=25,,deadline=0.5\r");
    EXPECT_EQ(overrides.priority, policy::Class::batch);
    EXPECT_EQ(overrides.weight, 25);
    EXPECT_EQ(overrides.deadline, 0.5s);
    EXPECT_FALSE(overrides.goal);
    for (const char *text : {"class", "class=fast", "weight=0", "weight=10001", "weight=1.5",
                             "weight=-1", "deadline=nan", "deadline=inf", "goal=", "colour=red"}) {
        EXPECT_THAT([&] { board::parse_overrides(text); },
                    testing::ThrowsMessage<core::Error>(testing::HasSubstr(std::string(text, 4))));
    }
}

} // namespace
} // namespace het::schedd
