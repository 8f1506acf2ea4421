// SPDX-License-Identifier: MIT
// Each thread keeps a few blocks of each size, and passes whole lists of them on through a depot.
// Nothing here takes a lock, so it works after a fork().
#include "base/recycler.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <new>
#include <utility>

namespace het::core::recycler {
namespace {

constexpr std::size_t grain = 32;
#ifdef __SANITIZE_ADDRESS__
constexpr std::size_t largest = grain; // ASan must see what is freed
#else
constexpr std::size_t largest = 768;
#endif
constexpr std::size_t sizes = (largest / grain) + 1;
constexpr unsigned list_length = 64;

struct Node {
    Node *next;
};

void free_all(Node *list) {
    while (list != nullptr) {
        ::operator delete(std::exchange(list, list->next));
    }
}

class alignas(64) Depot {
public:
    Node *take() {
        for (auto &slot : slots_) {
            if (stock_.load(std::memory_order_relaxed) <= 0) {
                break;
            }
            if (slot.load(std::memory_order_relaxed) == nullptr) {
                continue;
            }
            if (Node *list = slot.exchange(nullptr, std::memory_order_acquire)) {
                stock_.fetch_sub(1, std::memory_order_relaxed);
                return list;
            }
        }
        return nullptr;
    }

    void put(Node *list) {
        for (auto &slot : slots_) {
            if (Node *empty = nullptr;
                slot.load(std::memory_order_relaxed) == nullptr &&
                slot.compare_exchange_strong(empty, list, std::memory_order_release)) {
                stock_.fetch_add(1, std::memory_order_relaxed);
                return;
            }
        }
        free_all(list);
    }

private:
    std::atomic<int> stock_{0};
    std::array<std::atomic<Node *>, 63> slots_{};
};

constinit std::array<Depot, sizes> depots;

struct Shelf {
    Node *list = nullptr;
    unsigned count = 0;
};

/// It has no destructor, so it outlasts all objects of its thread.
struct Shelves {
    std::array<Shelf, sizes> of_size;
    enum : unsigned char { unused, open, closed } state = unused;
};

constinit thread_local Shelves shelves;

Shelves &own_shelves() {
    Shelves *own = &shelves;
    asm("" : "+r"(own)); // otherwise GCC calls __tls_get_addr() again for each use
    return *own;
}

struct Closer {
    ~Closer() {
        shelves.state = Shelves::closed;
        for (Shelf &shelf : shelves.of_size) {
            free_all(std::exchange(shelf, {}).list);
        }
    }
};

bool open(Shelves &own) {
    if (own.state == Shelves::unused) {
        thread_local const Closer closer;
        own.state = Shelves::open;
    }
    return own.state == Shelves::open;
}

} // namespace

void *take(std::size_t bytes) {
    if (bytes > largest) {
        return ::operator new(bytes);
    }
    const std::size_t size = (bytes + grain - 1) / grain;
    Shelves &own = own_shelves();
    Shelf &shelf = own.of_size[size];
    if (shelf.list == nullptr) {
        shelf.list = open(own) ? depots[size].take() : nullptr;
        if (shelf.list == nullptr) {
            return ::operator new(std::max(size * grain, grain));
        }
        shelf.count = list_length;
    }
    --shelf.count;
    Node *const block = std::exchange(shelf.list, shelf.list->next);
    // Another core is likely to have had the next one.
    for (std::size_t offset = 0; offset < bytes && shelf.list != nullptr; offset += 64) {
        __builtin_prefetch(reinterpret_cast<char *>(shelf.list) + offset, 1);
    }
    return block;
}

void give(void *block, std::size_t bytes) noexcept {
    Shelves &own = own_shelves();
    if (bytes > largest || !open(own)) {
        ::operator delete(block);
        return;
    }
    const std::size_t size = (bytes + grain - 1) / grain;
    Shelf &shelf = own.of_size[size];
    if (shelf.count == list_length) {
        depots[size].put(std::exchange(shelf, {}).list);
    }
    shelf.list = new (block) Node{shelf.list};
    ++shelf.count;
}

} // namespace het::core::recycler
