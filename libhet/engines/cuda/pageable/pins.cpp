// SPDX-License-Identifier: MIT
#include "engines/cuda/pageable/pins.hpp"

#include "engines/cuda/driver.hpp"

#include <map>
#include <mutex>
#include <shared_mutex>

namespace het::core::cuda {
namespace {

/// Our own registrations, by where they start. An entry stays until CUDA has forgotten it.
struct Registry {
    std::shared_mutex mutex; ///< keeps entries and the driver's registrations in step
    std::map<CUdeviceptr, std::weak_ptr<void>> entries;
};

Registry &registry() {
    // Never destroyed: a context may outlive main().
    static auto *const instance = new Registry;
    return *instance;
}

/// The caller holds the registry's mutex.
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
    const auto ours = registry().entries.find(start);
    return ours != registry().entries.end() ? ours->second.lock() : Pin(host.data(), [](void *) {});
}

/// It is made before the mutex is taken, and unregisters nothing until `data` is set.
struct Registration {
    ~Registration() {
        if (data != nullptr) {
            const ContextGuard guard(context);
            const std::scoped_lock lock(registry().mutex);
            cuMemHostUnregister(data);
            registry().entries.erase(device_pointer(data));
        }
    }

    CUcontext context = current_context();
    void *data = nullptr;
};

} // namespace

Pin existing_pin(Rows host, const Block &block) {
    // Smaller copies are staged in less time than it takes to ask what their memory is.
    constexpr std::size_t worth_asking_from = 64U << 10U;
    if (block.bytes() < worth_asking_from) {
        return nullptr;
    }
    const std::shared_lock lock(registry().mutex, std::try_to_lock);
    return lock ? find_pin({host.data, ((block.height - 1) * host.pitch) + block.width}) : nullptr;
}

Pin pin_pages(std::span<std::byte> host) {
    const auto made = std::make_shared<Registration>();
    const std::scoped_lock lock(registry().mutex);
    if (Pin pin = find_pin(host)) {
        return pin;
    }
    if (cuMemHostRegister(host.data(), host.size(), CU_MEMHOSTREGISTER_PORTABLE) != CUDA_SUCCESS) {
        return nullptr;
    }
    made->data = host.data();
    registry().entries[device_pointer(host.data())] = made;
    return made;
}

} // namespace het::core::cuda
