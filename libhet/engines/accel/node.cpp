// SPDX-License-Identifier: MIT
#include "engines/accel/node.hpp"

#include <xf86drm.h>

#include <system_error>

namespace het::core::accel {
namespace {

/// To libhet, a device that has lost data is lost.
constexpr int libhet_errno(int code) {
    return code == ECONNRESET || code == ENODATA ? ENODEV : code;
}

} // namespace

std::optional<Node> Node::open(const std::filesystem::path &path) {
    Node node;
    node.name_ = path.filename();
    node.file_ = Descriptor(::open(path.c_str(), O_RDWR | O_CLOEXEC));
    if (!node.file_) {
        return std::nullopt; // somebody else's device, or one that has just gone
    }
    const Owned<drmVersion *, drmFreeVersion> version(drmGetVersion(node.fd()));
    if (!version || !version->name || std::string_view(version->name) != DRM_HET_DRIVER_NAME ||
        drmIoctl(node.fd(), DRM_IOCTL_HET_INFO, &node.info_) != 0 ||
        node.info_.state != DRM_HET_STATE_UP) {
        return std::nullopt;
    }
    return node;
}

void Node::start() {
    drm_het_info now{};
    call(DRM_IOCTL_HET_INFO, &now, "describe itself");
    epoch_ = now.epoch;
    status_ = map(sizeof(drm_het_status), PROT_READ, DRM_HET_STATUS_OFFSET);
}

Error Node::refusal(std::string_view what, int code) const {
    return {libhet_errno(code), "{} can't {}: {}", name_, what,
            code == ECONNRESET ? "the device restarted and lost its memory"
                               : std::generic_category().message(code)};
}

Error Node::failure(const drm_het_point &job, int code) const {
    drm_het_wait wait{.job = job};
    if (drmIoctl(fd(), DRM_IOCTL_HET_WAIT, &wait) != 0 || wait.text[0] == 0) {
        return refusal("finish a job", code);
    }
    return {libhet_errno(code), "{}", wait.text};
}

void Node::call(unsigned long request, void *args, std::string_view what) const {
    if (drmIoctl(fd(), request, args) != 0) {
        throw refusal(what, errno);
    }
}

Mapped<> Node::map(std::size_t size, int protection, std::uint64_t offset) const {
    auto pages = map_pages(size, protection, MAP_SHARED, fd(), static_cast<off_t>(offset));
    if (!pages) {
        throw refusal("map its pages", errno);
    }
    return pages;
}

Node::Buffer Node::create_buffer(std::size_t size, std::uint32_t flags) const {
    drm_het_bo_create create{.size = size, .flags = flags};
    call(DRM_IOCTL_HET_BO_CREATE, &create, "make a staging buffer");
    return {create.handle, map(size, PROT_READ | PROT_WRITE, create.mmap_offset)};
}

drm_het_queue_create Node::create_queue() const {
    drm_het_queue_create create{};
    call(DRM_IOCTL_HET_QUEUE_CREATE, &create, "make a queue");
    return create;
}

const drm_het_queue_status &Node::status(const drm_het_queue_create &queue) const {
    return reinterpret_cast<const drm_het_status *>(status_.get())->queues[queue.slot];
}

int Node::submit(std::uint32_t queue, std::span<const drm_het_job> jobs) const {
    drm_het_submit batch{.queue = queue, .epoch = epoch_, .jobs = array_of(jobs)};
    return drmIoctl(fd(), DRM_IOCTL_HET_SUBMIT, &batch) == 0 ? 0 : errno;
}

void Node::wait(const drm_het_point &job, Clock::time_point deadline) const {
    drm_het_wait wait{.job = job,
                      .deadline_ns = std::chrono::nanoseconds(deadline.time_since_epoch()).count()};
    // A job is stale once it has ended and another thread has filled the queue behind it.
    if (drmIoctl(fd(), DRM_IOCTL_HET_WAIT, &wait) != 0 && errno != ETIME && errno != ESTALE) {
        throw refusal("wait for a job", errno);
    }
}

} // namespace het::core::accel
