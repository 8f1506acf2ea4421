// SPDX-License-Identifier: MIT
// Whatever a front end says and its guest writes in the rings, the session ends when it hangs up.
#include "fuzz/script.hpp"
#include "packet.hpp"
#include "vhost/channel.hpp"
#include "vhost/session.hpp"

#include <linux/vhost_types.h>
#include <linux/virtio_config.h>
#include <linux/virtio_ring.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>

#include <thread>

namespace het::devd::vhost {
namespace {

constexpr std::uint64_t ram_bytes = 4096;
constexpr std::uint64_t ring_bytes = 128;
constexpr std::uint32_t set_mem_table = 5, set_vring_kick = 12, set_vring_call = 13,
                        set_backend_channel = 21, iotlb = 22;

template <class... Parts> auto message(std::uint32_t request, const Parts &...parts) {
    return join(request, std::uint32_t{1}, static_cast<std::uint32_t>((0 + ... + sizeof parts)),
                parts...);
}

/// A ring of two entries at `ring_bytes`, in which the driver offers one buffer twice.
auto ring(std::uint64_t address, std::uint32_t size, std::uint16_t flags) {
    auto bytes = join(vring_desc{address, size, flags}, vring_desc{address, size, flags},
                      std::array<std::uint16_t, 4>{0, 2, 0, 1});
    bytes.resize(ring_bytes);
    return bytes;
}

/// The first three steps are the start of the guest's RAM.
Script good_session() {
    constexpr std::uint64_t features = 1ULL << VIRTIO_F_VERSION_1 | 1ULL
                                                                        << VIRTIO_F_ACCESS_PLATFORM;
    Script script{ring(2 * ring_bytes, sizeof(het_command), 0),
                  ring(1024, HET_MAX_MESSAGE_SIZE, VRING_DESC_F_WRITE),
                  join(het_command{.size = sizeof(het_command)}),
                  message(1),
                  message(15),
                  message(24, std::array<std::uint32_t, 9>{0, 24}),
                  message(set_backend_channel),
                  message(2, features),
                  message(set_mem_table, std::array<std::uint64_t, 5>{1, 0, ram_bytes, 0, 0})};
    for (const unsigned queue : {0, 1}) {
        const std::uint64_t at = queue * ring_bytes;
        script.insert(script.end(), {message(8, vhost_vring_state{queue, 2}),
                                     message(9, vhost_vring_addr{queue, 0, at, at + 64, at + 32}),
                                     message(set_vring_kick, std::uint64_t{queue}),
                                     message(set_vring_call, std::uint64_t{queue}),
                                     message(18, vhost_vring_state{queue, 1})});
    }
    script.push_back(message(iotlb, vhost_iotlb_msg{.size = 8, .type = VHOST_IOTLB_INVALIDATE}));
    script.push_back(message(11, vhost_vring_state{}));
    return script;
}

std::array<Descriptor, 2> socket_pair() {
    std::array<int, 2> ends{};
    checked(socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()), "socketpair");
    return {Descriptor(ends[0]), Descriptor(ends[1])};
}

class FrontEnd {
public:
    explicit FrontEnd(Descriptor socket) : socket_(std::move(socket)) {
        checked(ftruncate(ram_.get(), ram_bytes), "ftruncate");
    }

    void play(const Script &script) {
        for (std::size_t index = 0; index < script.size(); ++index) {
            const Bytes step = script[index];
            if (index < 3) {
                checked(pwrite(ram_.get(), step.data(), std::min(step.size(), ring_bytes),
                               static_cast<off_t>(index * ring_bytes)),
                        "pwrite");
                continue;
            }
            if (index + 2 >= script.size()) {
                translate();
            }
            send_packet(socket_, step, file_for(step));
        }
    }

private:
    const Descriptor &file_for(Bytes step) {
        switch (step.size() >= 4 ? decode<std::uint32_t>(step) : 0) {
        case set_mem_table:
            return ram_;
        case set_vring_kick:
            return kick_;
        case set_vring_call:
            return call_;
        case set_backend_channel:
            return backend_[1];
        default:
            return none_;
        }
    }

    /// Is an IOMMU that maps the RAM to itself, until the device asks no more.
    void translate() {
        Channel channel(Descriptor(dup(backend_[0].get())));
        for (pollfd asked{backend_[0].get(), POLLIN}; poll(&asked, 1, 3) == 1;) {
            const std::uint64_t address =
                decode<vhost_iotlb_msg>(channel.receive().value_or(Message{}).payload).iova;
            send_packet(socket_, message(iotlb, vhost_iotlb_msg{.size = ram_bytes,
                                                                .type = VHOST_IOTLB_UPDATE}));
            // In place of waiting for an acknowledgement, which damage may have put out of step.
            std::this_thread::sleep_for(std::chrono::microseconds(200));
            channel.send(1, Message::is_reply,
                         bytes_of(std::uint64_t{address < ram_bytes ? 0U : 1U}));
        }
    }

    Descriptor socket_;
    Descriptor ram_{memfd_create("guest", 0)};
    Descriptor kick_{eventfd(0, EFD_NONBLOCK)};
    Descriptor call_{eventfd(0, EFD_NONBLOCK)};
    Descriptor none_;
    std::array<Descriptor, 2> backend_ = socket_pair();
};

} // namespace
} // namespace het::devd::vhost

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t *data, std::size_t size) {
    using namespace het::devd;
    auto ends = vhost::socket_pair();
    const std::jthread device([&] {
        try {
            vhost::serve(small_processor(), small_processor().hello(), std::move(ends[1]));
        } catch (const std::exception &) { // NOLINT(bugprone-empty-catch): it drops the front end
        }
    });
    try {
        vhost::FrontEnd(std::move(ends[0])).play(damaged(vhost::good_session(), {data, size}));
    } catch (const std::system_error &) { // NOLINT(bugprone-empty-catch): as here
    }
    return 0;
}
