// SPDX-License-Identifier: MIT
// The vhost-user side: translations, rings and restarts.
#include "fake_driver.hpp"
#include "vhost/channel.hpp"
#include "vhost/epoch.hpp"
#include "vhost/session.hpp"

#include <gmock/gmock.h>

#include <linux/virtio_ring.h>
#include <sys/eventfd.h>
#include <sys/socket.h>

#include <semaphore>

namespace het::devd::vhost {
namespace {

TEST(GuestMemory, ATranslationForReadingAllowsNoWrite) {
    FakeGuest guest;
    EXPECT_EQ(guest.lease.load_index(FakeGuest::read_only), 0);
    EXPECT_THAT([&] { guest.lease.store_index(FakeGuest::read_only, 1); }, fails_with(EFAULT));
    EXPECT_EQ(guest.lease.load_index(FakeGuest::read_only), 0);
}

TEST(GuestMemory, AnUpdateThatWasNotAskedForIsIgnored) {
    FakeGuest guest;
    const std::uint64_t unmapped = FakeGuest::size;
    guest.memory.update(unmapped, FakeGuest::page, 0);
    EXPECT_THAT([&] { guest.lease.load_index(unmapped); }, fails_with(EFAULT));
}

TEST(GuestMemory, CachesUntilAnInvalidationTouchesThePage) {
    FakeGuest guest;
    std::vector<std::byte> data(3 * FakeGuest::page);
    const auto misses_of_a_read = [&] {
        guest.lease.read(0, data);
        return guest.misses.exchange(0);
    };
    EXPECT_EQ(misses_of_a_read(), 3);
    EXPECT_EQ(misses_of_a_read(), 0);
    guest.memory.invalidate(FakeGuest::page + 8, 8);
    EXPECT_EQ(misses_of_a_read(), 1);
    guest.memory.invalidate(FakeGuest::page, UINT64_MAX);
    EXPECT_EQ(misses_of_a_read(), 2);
}

TEST(GuestMemory, ARevokedAccessorFails) {
    FakeGuest guest;
    guest.lease.store_index(0, 5);
    guest.memory.revoke();
    EXPECT_THAT([&] { guest.lease.store_index(0, 6); }, fails_with(ESHUTDOWN));
    EXPECT_EQ(GuestMemory::Accessor(guest.memory).load_index(0), 5);
}

TEST(GuestMemory, AnIommuThatPassesAddressesThroughIsAskedOnlyTwice) {
    FakeGuest guest(0);
    std::vector<std::byte> data(8 * FakeGuest::page);
    guest.lease.read(FakeGuest::page, data);
    EXPECT_EQ(guest.misses, 2);
    EXPECT_THAT([&] { guest.lease.load_index(FakeGuest::size); }, fails_with(EFAULT));
}

TEST(GuestMemory, RegisteredPagesLieSideBySideUntilTheyAreRevoked) {
    FakeGuest guest;
    Budget extents(3, ENOMEM, "the test", "extents");
    constexpr std::uint64_t page = FakeGuest::page;
    EXPECT_THAT([&] { guest.lease.map({{FakeGuest::read_only, page}}, extents, {}); },
                fails_with(EFAULT));
    EXPECT_THAT(
        [&] { guest.lease.map({{4 * page, page}, {2 * page, page}, {0, page}}, extents, {}); },
        fails_with(ENOMEM));

    const auto pages = guest.lease.map({{5 * page, 2 * page}, {page, page}}, extents, {});
    pages->bytes()[2 * page] = std::byte{7};
    EXPECT_EQ(guest.lease.load_index(page), 7);
    guest.memory.revoke();
    pages->bytes()[2 * page] = std::byte{8};
    EXPECT_EQ(GuestMemory::Accessor(guest.memory).load_index(page), 7);
    EXPECT_THAT([&] { std::ignore = pages->hold_for_dma(); }, fails_with(ESHUTDOWN));
}

TEST(FifoSemaphore, AdmitsItsCountAndNoMore) {
    vhost::FifoSemaphore semaphore(2);
    const std::scoped_lock first(semaphore);
    int turns = 0; // only the one place that is left protects it
    std::vector<std::jthread> threads(4);
    for (std::jthread &thread : threads) {
        thread = std::jthread([&] {
            for (int round = 0; round < 100; ++round) {
                const std::scoped_lock second(semaphore);
                const int before = turns;
                std::this_thread::yield();
                turns = before + 1;
            }
        });
    }
    threads.clear();
    EXPECT_EQ(turns, 400);
}

TEST(GuestMemory, ARegionMustLieInItsFile) {
    FakeGuest guest;
    EXPECT_THAT([&] { Region(std::move(guest.file), FakeGuest::page, FakeGuest::size, {}); },
                fails_with(EPROTO));
}

/// The driver's side of a ring, in one page.
struct DriverRing {
    DriverRing(FakeGuest &guest, std::uint64_t address)
        : lease(guest.lease), layout{8, address, address + 1024, address + 2048} {}

    void offer(const vring_desc &descriptor) {
        const std::uint16_t head = count % layout.size;
        lease.write(layout.descriptors + head * sizeof descriptor, bytes_of(descriptor));
        lease.store_index(layout.available + 4 + head * sizeof head, head);
        lease.store_index(layout.available + 2, ++count);
    }

    GuestMemory::Accessor &lease;
    Ring::Layout layout;
    std::uint16_t count = 0;
};

TEST(Ring, GoesOnPastTheWrapOfItsIndex) {
    FakeGuest guest;
    DriverRing driver(guest, 0);
    Ring ring(guest.lease, driver.layout);
    for (std::uint32_t i = 0; i < 70000; ++i) {
        driver.offer({.addr = FakeGuest::page, .len = i % 100});
        ASSERT_THAT(ring.take(100), testing::Optional(testing::SizeIs(i % 100)));
    }
    EXPECT_FALSE(ring.take(100));
}

TEST(Ring, RefusesWhatTheDriverNeverSends) {
    const auto take = [](const vring_desc &descriptor, std::uint16_t skip = 0) {
        FakeGuest guest;
        DriverRing driver(guest, 0);
        driver.count = skip;
        driver.offer(descriptor);
        Ring(guest.lease, driver.layout).take(100);
    };
    EXPECT_THAT([&] { take({.len = 101}); }, fails_with(EPROTO));
    EXPECT_THAT([&] { take({.flags = VRING_DESC_F_NEXT}); }, fails_with(EPROTO));
    EXPECT_THAT([&] { take({.flags = VRING_DESC_F_WRITE}); }, fails_with(EPROTO));
    EXPECT_THAT([&] { take({}, 8); }, fails_with(EPROTO));
    EXPECT_THAT([&] { take({.addr = UINT64_MAX, .len = 8}); }, fails_with(EFAULT));
}

class Restart : public testing::Test {
protected:
    static constexpr std::uint64_t slots = 4 * FakeGuest::page;

    Restart() {
        for (std::uint64_t i = 0; i < messages.layout.size; ++i) {
            messages.offer(
                {slots + i * HET_MAX_MESSAGE_SIZE, HET_MAX_MESSAGE_SIZE, VRING_DESC_F_WRITE});
        }
    }

    /// Returns the new epoch.
    std::uint64_t start() {
        Epoch::Queues queues{{{commands.layout, Descriptor(dup(kick.get()))},
                              {messages.layout, Descriptor(eventfd(0, 0))}}};
        device.emplace(small_processor(), small_processor().hello(), guest.memory,
                       std::move(queues), [this] { interrupts.release(); });
        return receive<het_msg_hello>().head.epoch;
    }

    void send_alloc(std::uint64_t epoch) {
        const auto bytes = join(het_command{.epoch = epoch,
                                            .op = HET_OP_ALLOC,
                                            .size = sizeof(het_command) + sizeof(het_cmd_alloc)},
                                het_cmd_alloc{1, HET_U8, 1, 1, 1});
        guest.lease.write(2 * FakeGuest::page, bytes);
        commands.offer({2 * FakeGuest::page, static_cast<std::uint32_t>(bytes.size())});
        eventfd_write(kick.get(), 1);
    }

    template <class T> T receive() {
        interrupts.acquire();
        std::array<std::byte, sizeof(T)> bytes{};
        guest.lease.read(slots + received++ * HET_MAX_MESSAGE_SIZE, bytes);
        return decode<T>(bytes);
    }

    FakeGuest guest;
    DriverRing commands{guest, 0};
    DriverRing messages{guest, FakeGuest::page};
    Descriptor kick{eventfd(0, 0)};
    std::counting_semaphore<> interrupts{0};
    std::uint64_t received = 0;
    std::optional<Epoch> device;
};

TEST_F(Restart, ACommandOfTheOldEpochIsNeverRun) {
    const std::uint64_t first = start();
    send_alloc(first);
    EXPECT_EQ(receive<het_msg_reply>().error, 0);

    device.reset();
    send_alloc(first);
    const std::uint64_t second = start();
    EXPECT_NE(second, first);
    EXPECT_EQ(receive<het_msg_reply>().error, ESTALE);

    // Had either earlier command left its memory, this would fail with EEXIST.
    send_alloc(second);
    EXPECT_EQ(receive<het_msg_reply>().error, 0);
}

TEST_F(Restart, ManyRepliesShareABufferAndAnUnwantedInterruptIsNotRaised) {
    const het_command nop{.epoch = start(), .size = sizeof nop};
    guest.lease.store_index(messages.layout.available, VRING_AVAIL_F_NO_INTERRUPT);
    guest.lease.write(2 * FakeGuest::page, join(nop, nop, nop));
    commands.offer({2 * FakeGuest::page, 3 * sizeof nop});
    eventfd_write(kick.get(), 1);
    while (guest.lease.load_index(messages.layout.used + offsetof(vring_used, idx)) != 2) {
        std::this_thread::yield();
    }
    device.reset();
    EXPECT_FALSE(interrupts.try_acquire());
    const auto second = messages.layout.used + offsetof(vring_used, ring) + sizeof(vring_used_elem);
    EXPECT_EQ(guest.lease.load_index(second + offsetof(vring_used_elem, len)),
              3 * offsetof(het_msg_reply, text));
}

TEST(Session, DropsAFrontEndThatBreaksTheProtocol) {
    const auto serve_one = [](std::uint32_t request, const std::vector<std::byte> &payload) {
        std::array<int, 2> ends{};
        checked(socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()), "socketpair");
        Channel(Descriptor(ends[0])).send(request, 0, payload);
        serve(small_processor(), {}, Descriptor(ends[1]));
    };
    constexpr std::uint32_t set_mem_table = 5;
    constexpr std::uint32_t set_vring_num = 8;
    EXPECT_NO_THROW(serve_one(set_vring_num, join(1, 128)));
    EXPECT_THAT([&] { serve_one(set_vring_num, join(2, 128)); }, fails_with(EPROTO));
    EXPECT_THAT([&] { serve_one(set_vring_num, join(1)); }, fails_with(EPROTO));
    EXPECT_THAT([&] { serve_one(set_mem_table, join(1, 0)); }, fails_with(EPROTO));
    EXPECT_THAT([&] { serve_one(1000, {}); }, fails_with(EPROTO));
    EXPECT_THAT([&] { serve_one(1, std::vector<std::byte>(5000)); }, fails_with(EPROTO));
}

} // namespace
} // namespace het::devd::vhost
