// SPDX-License-Identifier: MIT
#pragma once

#include <het/context.hpp>

#include <ranges>
#include <span>

namespace het {

/// A row-major matrix that het moves to where it is needed. It is also a view of all of itself.
///
/// Destroying one that wraps memory waits for its jobs and leaves their results there, but can't
/// throw their errors. They come from the next Context::wait(), or else go to standard error when
/// the context ends. Call read() first to catch them.
template <class T> class Buffer : public View<T> {
    static_assert(std::is_trivially_copyable_v<T>);

public:
    /// het's own, all zero.
    ///
    ///     het::Buffer<float> vector(context, n), matrix(context, rows, cols);
    Buffer(Context &context, std::uint64_t size) : Buffer(context, 1, size) {}
    Buffer(Context &context, std::uint64_t rows, std::uint64_t cols, std::uint32_t flags = 0)
        : Buffer(create(context, nullptr, rows, cols, flags), rows, cols) {}

    /// Wraps memory that outlives it.
    ///
    ///     het::Buffer x(context, values), a(context, elements, rows, cols);
    Buffer(Context &context, std::span<T> memory) : Buffer(context, memory, 1, memory.size()) {}
    Buffer(Context &context, std::span<T> memory, std::uint64_t rows, std::uint64_t cols,
           std::uint32_t flags = 0)
        : Buffer(create(context, sized_data(memory, rows, cols), rows, cols, flags), rows, cols) {}

    /// Each waits for the jobs that it must, and throws if the elements come from one that failed.
    /// The span is the caller's until it next submits a job that conflicts with that use.
    ///
    ///     float first = y.read()[0];
    std::span<const T> read() const { return acquire(HET_READ); }
    std::span<T> update() { return acquire(HET_UPDATE); }
    /// The caller must set every element.
    std::span<T> write() { return acquire(HET_WRITE); }

    /// Has each tile brought back as soon as it is final, so that a later read() finds it there.
    ///
    ///     factor(a); het::Event home = a.fetch(); other_work(); home.wait();
    Event fetch() const {
        het_event *event = nullptr;
        check(het_buffer_acquire_async(get(), nullptr, HET_READ, &event));
        return Event(event);
    }

    [[nodiscard]] het_buffer *get() const { return handle_.get(); }

private:
    Buffer(het_buffer *buffer, std::uint64_t rows, std::uint64_t cols)
        : View<T>(buffer, {0, 0, rows, cols}), handle_(buffer) {}

    static T *sized_data(std::span<T> memory, std::uint64_t rows, std::uint64_t cols) {
        if (rows != 0 && cols > memory.size() / rows) {
            throw Error(EINVAL, "the memory to wrap is smaller than its rows and columns");
        }
        return memory.data();
    }

    static het_buffer *create(Context &context, T *data, std::uint64_t rows, std::uint64_t cols,
                              std::uint32_t flags) {
        const het_buffer_desc desc{sizeof desc, type_of<T>(), rows, cols, data, sizeof(T), flags};
        het_buffer *made = nullptr;
        check(het_buffer_create(context.get(), &desc, &made));
        return made;
    }

    std::span<T> acquire(het_use use) const {
        check(het_buffer_acquire(get(), nullptr, use));
        return {static_cast<T *>(het_buffer_data(get())), this->size()};
    }

    detail::Handle<het_buffer, het_buffer_drop> handle_;
};

template <std::ranges::contiguous_range R, class... Shape>
Buffer(Context &, R &&, Shape...) -> Buffer<std::ranges::range_value_t<R>>;

} // namespace het
