// SPDX-License-Identifier: MIT
#include "hal/variants.hpp"

#include "source/archive.hpp"

#include <xxhash.h>

#include <utility>

namespace het::core {

KernelVariants::~KernelVariants() {
    for (const Entry *entry = first_; entry != nullptr;) {
        delete std::exchange(entry, entry->next);
    }
}

std::shared_ptr<const Kernel> KernelVariants::find(const std::shared_ptr<const Kernel> &original,
                                                   Variant variant) {
    Entry *entry = first_;
    while (entry != nullptr && entry->kernel.variant != variant) {
        entry = entry->next;
    }
    if (entry == nullptr) {
        const std::string bytes = source::encode(variant);
        entry = new Entry{*original, first_};
        entry->kernel.variant = std::move(variant);
        entry->kernel.variants = nullptr;
        entry->kernel.fingerprint =
            XXH3_64bits_withSeed(bytes.data(), bytes.size(), original->fingerprint);
        while (!first_.compare_exchange_weak(entry->next, entry)) {
        }
    }
    return {original, &entry->kernel};
}

} // namespace het::core
