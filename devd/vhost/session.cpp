// SPDX-License-Identifier: MIT
#include "vhost/session.hpp"

#include "reaper.hpp"
#include "vhost/channel.hpp"
#include "vhost/epoch.hpp"

#include <linux/vhost_types.h>
#include <linux/virtio_config.h>
#include <sys/eventfd.h>

#include <algorithm>

namespace het::devd::vhost {
namespace {

enum class Request : std::uint32_t { // NOLINT(performance-enum-size): as wide as on the wire
    get_features = 1,
    set_features = 2,
    set_owner = 3,
    set_mem_table = 5,
    set_vring_num = 8,
    set_vring_addr = 9,
    set_vring_base = 10,
    get_vring_base = 11,
    set_vring_kick = 12,
    set_vring_call = 13,
    set_vring_err = 14,
    get_protocol_features = 15,
    set_protocol_features = 16,
    get_queue_num = 17,
    set_vring_enable = 18,
    set_backend_channel = 21,
    iotlb = 22,
    get_config = 24,
};
constexpr std::uint32_t backend_iotlb_request = 1;

template <class... Bits> constexpr std::uint64_t mask(Bits... bits) {
    return ((std::uint64_t{1} << bits) | ...);
}

constexpr unsigned block_size_feature = 6, multiqueue_feature = 12, protocol_feature = 30;
constexpr std::uint64_t features = mask(VIRTIO_F_VERSION_1, VIRTIO_F_ACCESS_PLATFORM,
                                        block_size_feature, multiqueue_feature, protocol_feature);

constexpr unsigned many_queues = 0, reply_ack = 3, backend_requests = 5, config_space = 9;
constexpr std::uint64_t protocol_features =
    mask(many_queues, reply_ack, backend_requests, config_space);

struct RegionEntry {
    std::uint64_t guest_address, size, front_end_address, offset;
};

struct ConfigHeader {
    std::uint32_t offset, size, flags;
};

using Reply = std::optional<std::vector<std::byte>>;

template <class T> Reply reply_of(const T &value) {
    const Bytes bytes = bytes_of(value);
    return std::vector(bytes.begin(), bytes.end());
}

Descriptor fd_of(Message &message) {
    return message.fds.empty() ? Descriptor() : std::move(message.fds.front());
}

std::size_t queue_number(std::uint64_t number) {
    if (number >= HET_PCI_QUEUES) {
        throw Error(EPROTO, "the device has no queue {}", number);
    }
    return number;
}

std::vector<Region> regions_of(Message &message) {
    if (decode<std::uint32_t>(message.payload) != message.fds.size()) {
        throw Error(EPROTO, "the guest's memory comes without a file for each region");
    }
    std::vector<Region> regions;
    for (Descriptor &file : message.fds) {
        const auto entry = decode<RegionEntry>(
            message.payload, sizeof(std::uint64_t) + regions.size() * sizeof(RegionEntry));
        regions.emplace_back(std::move(file), entry.offset, entry.size,
                             Region::Addresses{entry.guest_address, entry.front_end_address});
    }
    return regions;
}

Reply config_of(const Message &message) {
    const het_pci_config config{.magic = HET_PCI_MAGIC, .block_size = HET_PCI_BLOCK_SIZE};
    const std::size_t offset = decode<ConfigHeader>(message.payload).offset;
    auto reply = message.payload;
    for (std::size_t i = 0; sizeof(ConfigHeader) + i < reply.size(); ++i) {
        reply[sizeof(ConfigHeader) + i] =
            offset + i < sizeof config ? bytes_of(config)[offset + i] : std::byte{};
    }
    return reply;
}

class Session {
public:
    Session(Processor &processor, const het_msg_hello &hello)
        : processor_(processor), hello_(hello) {}
    Session(const Session &) = delete;
    Session &operator=(const Session &) = delete;
    ~Session() { halt(); }

    /// Returns the reply, for a request that has one of its own.
    Reply handle(Message &message);

private:
    void handle_ring(Message &message);
    void start();
    void halt();
    Reply stop(std::size_t queue);
    bool miss(std::uint64_t address, Access access);
    void interrupt();

    Processor &processor_;
    het_msg_hello hello_;
    std::uint64_t accepted_features_ = 0;
    std::optional<Channel> backend_;
    GuestMemory memory_{[this](auto address, auto access) { return miss(address, access); }};
    Epoch::Queues queues_;
    std::array<bool, HET_PCI_QUEUES> enabled_{};
    std::array<std::uint16_t, HET_PCI_QUEUES> positions_{};
    std::mutex call_mutex_;
    Descriptor call_; ///< raises the message queue's interrupt
    std::unique_ptr<Epoch> epoch_;
    Reaper reaper_;
};

Reply Session::handle(Message &message) {
    switch (Request{message.request}) {
    case Request::get_features:
        return reply_of(features);
    case Request::get_protocol_features:
        return reply_of(protocol_features);
    case Request::get_queue_num:
        return reply_of(std::uint64_t{HET_PCI_QUEUES});
    case Request::get_config:
        return config_of(message);
    case Request::get_vring_base:
        return stop(queue_number(decode<vhost_vring_state>(message.payload).index));
    case Request::set_features:
        accepted_features_ = decode<std::uint64_t>(message.payload);
        break;
    case Request::set_mem_table:
        memory_.set_regions(regions_of(message));
        break;
    case Request::set_backend_channel:
        if (backend_) {
            throw Error(EPROTO, "the front end offers a second channel");
        }
        backend_.emplace(fd_of(message));
        break;
    case Request::iotlb:
        if (const auto change = decode<vhost_iotlb_msg>(message.payload);
            change.type == VHOST_IOTLB_UPDATE) {
            memory_.update(change.iova, change.size, change.uaddr);
        } else {
            memory_.invalidate(change.iova, change.size);
        }
        break;
    case Request::set_owner:
    case Request::set_protocol_features:
    case Request::set_vring_base:
    case Request::set_vring_err:
        break;
    default:
        handle_ring(message);
    }
    return std::nullopt;
}

void Session::handle_ring(Message &message) {
    const auto queue = [&] { return queue_number(decode<std::uint8_t>(message.payload)); };
    switch (Request{message.request}) {
    case Request::set_vring_num:
        queues_.at(queue()).layout.size = decode<vhost_vring_state>(message.payload).num;
        break;
    case Request::set_vring_addr: {
        const auto addresses = decode<vhost_vring_addr>(message.payload);
        Ring::Layout &layout = queues_.at(queue()).layout;
        layout = {layout.size, addresses.desc_user_addr, addresses.avail_user_addr,
                  addresses.used_user_addr};
        break;
    }
    case Request::set_vring_kick:
        queues_.at(queue()).kick = fd_of(message);
        break;
    case Request::set_vring_call:
        if (queue() == HET_PCI_MESSAGES) {
            const std::scoped_lock lock(call_mutex_);
            call_ = fd_of(message);
        }
        break;
    case Request::set_vring_enable:
        enabled_.at(queue()) = decode<vhost_vring_state>(message.payload).num != 0;
        start();
        break;
    default:
        throw Error(EPROTO, "the front end sent request {}, which wasn't offered", message.request);
    }
}

void Session::start() {
    const auto has_kick = [](const Epoch::Queue &queue) { return static_cast<bool>(queue.kick); };
    if (epoch_ || !std::ranges::all_of(enabled_, std::identity{}) ||
        !std::ranges::all_of(queues_, has_kick)) {
        return;
    }
    if ((accepted_features_ & mask(VIRTIO_F_VERSION_1)) == 0 || !backend_) {
        throw Error(EPROTO, "the device needs disable-legacy=on");
    }
    // QEMU leaves the feature out if the guest has no IOMMU. It then gives the rings' addresses as
    // it has them itself.
    if ((accepted_features_ & mask(VIRTIO_F_ACCESS_PLATFORM)) == 0) {
        memory_.use_physical_addresses();
        for (Epoch::Queue &queue : queues_) {
            for (std::uint64_t *address :
                 {&queue.layout.descriptors, &queue.layout.available, &queue.layout.used}) {
                *address = memory_.guest_address_of(*address);
            }
        }
    }
    epoch_ = std::make_unique<Epoch>(processor_, hello_, memory_, std::exchange(queues_, {}),
                                     [this] { interrupt(); });
}

void Session::halt() {
    if (epoch_) {
        epoch_->stop();
    }
    memory_.revoke();
}

Reply Session::stop(std::size_t queue) {
    halt();
    if (epoch_) {
        positions_ = {epoch_->position(0), epoch_->position(1)};
        // The guest is blocked until we reply, and a kernel may still run for a long time.
        reaper_.destroy(std::move(epoch_));
    }
    return reply_of(vhost_vring_state{static_cast<unsigned>(queue), positions_.at(queue)});
}

bool Session::miss(std::uint64_t address, Access access) {
    vhost_iotlb_msg question{};
    question.iova = address;
    question.perm = access == Access::read ? VHOST_ACCESS_RO : VHOST_ACCESS_WO;
    question.type = VHOST_IOTLB_MISS;
    Channel &channel = backend_.value(); // NOLINT(bugprone-unchecked-optional-access): see start()
    channel.send(backend_iotlb_request, Message::needs_reply, bytes_of(question));
    const auto answer = channel.receive();
    return answer && decode<std::uint64_t>(answer->payload) == 0;
}

void Session::interrupt() {
    const std::scoped_lock lock(call_mutex_);
    if (call_) {
        eventfd_write(call_.get(), 1);
    }
}

} // namespace

void serve(Processor &processor, const het_msg_hello &hello, Descriptor socket) {
    Session session(processor, hello);
    // Closed before the session ends, so that the front end stops waiting for us and answers any
    // miss that a command is still waiting on.
    Channel channel(std::move(socket));
    while (auto message = channel.receive()) {
        Reply reply = session.handle(*message);
        if (!reply && (message->flags & Message::needs_reply) != 0) {
            reply = reply_of(std::uint64_t{0});
        }
        if (reply) {
            channel.send(message->request, Message::is_reply, *reply);
        }
    }
}

} // namespace het::devd::vhost
