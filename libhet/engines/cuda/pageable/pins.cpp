// SPDX-License-Identifier: MIT
#include "engines/cuda/pageable/pins.hpp"

#include "engines/cuda/driver.hpp"
#include "engines/cuda/pageable/claim.hpp"

#include <map>
#include <mutex>

namespace het::core::cuda {
namespace {

/// Our own registrations, by where they start. An entry stays until CUDA has forgotten it.
struct Registry {
    std::mutex mutex; ///< protects entries
    std::map<CUdeviceptr, std::weak_ptr<void>> entries;
};

Registry &registry() {
    // Never destroyed: a context may outlive main().
    static auto *const instance = new Registry;
    return *instance;
}

/// The caller has claimed `host`.
Pin find_pin(std::span<std::byte> host) {
    unsigned type = 0;
    CUdeviceptr start = 0;
    std::size_t size = 0;
    std::array names{CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,
                     CU_POINTER_ATTRIBUTE_RANGE_SIZE};
    std::array<void *, names.size()> values{&type, &start, &size};
    const CUdeviceptr first = device_pointer(host.data());
    if (cuPointerGetAttributes(names.size(), names.data(), values.data(), first) != CUDA_SUCCESS ||
        type != CU_MEMORYTYPE_HOST || first < start || first - start + host.size() > size) {
        return nullptr;
    }
    const std::scoped_lock lock(registry().mutex);
    const auto ours = registry().entries.find(start);
    return ours != registry().entries.end() ? ours->second.lock() : Pin(host.data(), [](void *) {});
}

} // namespace

Pin existing_pin(std::span<std::byte> host) {
    const Claim claim = try_to_claim_pages(host);
    return claim ? find_pin(host) : nullptr;
}

Pin pin_pages(std::span<std::byte> host) {
    const auto unpin = [host, context = current_context()](void *address) {
        const Current current(context);
        const Claim claim = claim_pages(host);
        cuMemHostUnregister(address);
        const std::scoped_lock lock(registry().mutex);
        registry().entries.erase(device_pointer(address));
    };
    std::weak_ptr<void> *entry = nullptr;
    {
        const Claim claim = claim_pages(host);
        if (Pin pin = find_pin(host)) {
            return pin;
        }
        if (cuMemHostRegister(host.data(), host.size(), CU_MEMHOSTREGISTER_PORTABLE) !=
            CUDA_SUCCESS) {
            return nullptr;
        }
        const std::scoped_lock lock(registry().mutex);
        entry = &registry().entries[device_pointer(host.data())];
    }
    // Made without the claim, which its deleter takes.
    Pin pin(host.data(), unpin);
    const std::scoped_lock lock(registry().mutex);
    *entry = pin;
    return pin;
}

} // namespace het::core::cuda
