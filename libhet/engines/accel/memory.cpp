// SPDX-License-Identifier: MIT
#include "engines/accel/memory.hpp"

namespace het::core::accel {

Registration::~Registration() {
    if (number_) {
        factory_.free(DRM_HET_OP_FREE, drm_het_free{*number_});
    }
}

std::optional<std::uint64_t> Registration::number(const Memory &host) {
    std::call_once(tried_, [&] {
        const Shape &shape = host.shape();
        const drm_het_register params{factory_.new_number(),
                                      shape.type,
                                      static_cast<__u32>(shape.element_size),
                                      shape.rows,
                                      shape.cols,
                                      reinterpret_cast<std::uintptr_t>(host.address({}))};
        try {
            factory_.make(JobRequest::of(DRM_HET_OP_REGISTER, params));
            number_ = params.memory;
        } catch (const Error &) { // NOLINT(bugprone-empty-catch)
            // Pages that are read-only, a file's or past a limit can still be copied.
        }
    });
    return number_;
}

DeviceMemory::DeviceMemory(ObjectFactory &factory, const Shape &shape)
    : Memory(shape), factory_(factory), number_(allocate()) {}

DeviceMemory::DeviceMemory(ObjectFactory &factory, const Memory &host,
                           std::shared_ptr<Registration> registration)
    : Memory(host.shape()), factory_(factory), registration_(std::move(registration)),
      number_(registration_->number(host).value_or(0)) {}

DeviceMemory::~DeviceMemory() {
    if (!in_place()) {
        factory_.free(DRM_HET_OP_FREE, drm_het_free{number_});
    }
}

std::uint64_t DeviceMemory::allocate() const {
    const drm_het_alloc params{factory_.new_number(), shape().type,
                               static_cast<__u32>(shape().element_size), shape().rows,
                               shape().cols};
    factory_.make(JobRequest::of(DRM_HET_OP_ALLOC, params));
    return params.memory;
}

void DeviceMemory::move_to_device(DriverQueue &launches) {
    if (!in_place()) {
        return;
    }
    // A copy that is issued later must not pass the blit, which is on another queue.
    const std::scoped_lock lock(mutex_);
    const drm_het_blit blit{number_, allocate(), {0, 0, shape().rows, shape().cols}};
    try {
        launches.wait(*launches.submit(JobRequest::of(DRM_HET_OP_BLIT, blit)),
                      Clock::time_point::max());
    } catch (...) {
        factory_.free(DRM_HET_OP_FREE, drm_het_free{blit.to});
        throw;
    }
    number_ = blit.to;
    registration_.reset();
}

} // namespace het::core::accel
