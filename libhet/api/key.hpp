// SPDX-License-Identifier: MIT
#pragma once

#include "api/boundary.hpp"
#include "source/summary.hpp"

namespace het::core::api {

/// All of a job that its checks and its LaunchTemplate depend on. Jobs with one key differ at most
/// in their buffers, their views' origins and those scalars of their own kernel that decide no
/// access. These are in values().
class Key {
public:
    /// It is empty if the job can't be read as it stands; the full checks then say why.
    Key(const het_job &job, const Runtime &runtime);

    [[nodiscard]] std::string_view text() const {
        return {reinterpret_cast<const char *>(words_.data()), size_ * sizeof(std::uint64_t)};
    }
    [[nodiscard]] std::span<const Value> values() const { return values_; }

private:
    template <class T> void put(const T &first, std::size_t bytes = sizeof(T)) {
        std::memcpy(&words_[size_], &first, bytes);
        size_ += bytes / sizeof(std::uint64_t);
    }
    bool add_buffer(std::size_t index, const het_arg &arg, const Runtime &runtime);
    bool add_scalar(std::size_t index, const het_arg &arg, bool builtin);
    bool add_analysed(const source::SourceKernel &kernel, std::span<const het_arg> args);
    bool add_overlaps(std::size_t count);

    std::size_t size_ = 0;
    std::array<std::uint64_t, 1024> words_;
    std::array<Value, HET_MAX_ARGS> values_;
    std::array<std::array<std::uint64_t, 2>, HET_MAX_ARGS> extents_; ///< of the views
};

} // namespace het::core::api
