// SPDX-License-Identifier: MIT
#include "engines/accel/node.hpp"

#include "base/error.hpp"

#include <sys/mman.h>
#include <xf86drm.h>

#include <system_error>

namespace het::core::accel {

void Node::Unmap::operator()(std::byte *data) const { munmap(data, size); }

std::optional<Node> Node::open(const std::filesystem::path &path) {
    Node node;
    node.name_ = path.filename();
    node.file_.reset(std::fopen(path.c_str(), "r+e"));
    if (!node.file_) {
        node.fail("open its node");
    }
    const std::unique_ptr<drmVersion, void (*)(drmVersion *)> version(drmGetVersion(node.fd()),
                                                                      drmFreeVersion);
    if (!version || !version->name || std::string_view(version->name) != DRM_HET_DRIVER_NAME) {
        return std::nullopt;
    }
    node.call(DRM_IOCTL_HET_INFO, &node.info_, "describe itself");
    return node;
}

void Node::fail(std::string_view what) const {
    const int code = errno;
    throw Error(libhet_errno(code), "{} can't {}: {}", name_, what,
                code == ECONNRESET ? "the device restarted and lost its memory"
                                   : std::generic_category().message(code));
}

void Node::call(unsigned long request, void *args, std::string_view what) const {
    if (drmIoctl(fd(), request, args) != 0) {
        fail(what);
    }
}

Node::Buffer Node::create_buffer(std::size_t size, std::uint32_t flags) const {
    drm_het_bo_create create{.size = size, .flags = flags};
    call(DRM_IOCTL_HET_BO_CREATE, &create, "make a staging buffer");
    void *data = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd(),
                      static_cast<off_t>(create.mmap_offset));
    if (data == MAP_FAILED) {
        fail("map a staging buffer");
    }
    return {create.handle, {static_cast<std::byte *>(data), Unmap{size}}};
}

std::uint32_t Node::create_queue() const {
    drm_het_queue_create create{};
    call(DRM_IOCTL_HET_QUEUE_CREATE, &create, "make a queue");
    return create.queue;
}

std::uint64_t Node::submit(std::uint32_t queue, const drm_het_job &job) const {
    drm_het_submit submit{
        .queue = queue, .epoch = info_.epoch, .jobs = array_of(std::span(&job, 1))};
    call(DRM_IOCTL_HET_SUBMIT, &submit, "take a job");
    return submit.seqno;
}

std::optional<drm_het_wait> Node::wait(const drm_het_point &job, Clock::time_point deadline) const {
    drm_het_wait wait{.job = job,
                      .deadline_ns = std::chrono::nanoseconds(deadline.time_since_epoch()).count()};
    if (drmIoctl(fd(), DRM_IOCTL_HET_WAIT, &wait) == 0) {
        return wait;
    }
    if (errno != ETIME && errno != ESTALE) {
        fail("wait for a job");
    }
    return std::nullopt;
}

} // namespace het::core::accel
