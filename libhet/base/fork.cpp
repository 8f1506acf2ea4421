// SPDX-License-Identifier: MIT
#include "base/fork.hpp"

#include "base/error.hpp"

#include <pthread.h>

namespace het::core {

Lineage Lineage::watch() {
    [[maybe_unused]] static const int once = pthread_atfork(nullptr, nullptr, [] { ++forks; });
    return {};
}

void Lineage::refuse() {
    throw Error(EOWNERDEAD, "the context belongs to the process that this one was forked from; "
                            "create a new one here");
}

} // namespace het::core
