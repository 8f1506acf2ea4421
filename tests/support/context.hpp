// SPDX-License-Identifier: MIT
// Contexts for tests, which leave the user's profiles alone, and what tests of jobs share.
#pragma once

#include <het/het.hpp>

#include <gmock/gmock.h>

#include <filesystem>
#include <random>

namespace het::test {

struct Model;

struct Rig {
    std::vector<std::string> engines{"cpu"};
    unsigned cpu_threads = 3;
    bool share_host_memory = true;
    std::vector<std::shared_ptr<Model>> models; ///< each becomes a device
    std::filesystem::path store;
    std::uint64_t device_memory_bytes = 0;
    std::filesystem::path trace_dir;
    bool checks_all = false;
};

Context make_context(const Rig &rig = {});

/// Matches a callable that throws a het::Error with this errno and text.
inline auto fails_with(int code, const std::string &text = "") {
    return testing::Throws<Error>(
        testing::AllOf(testing::Property(&Error::code, code),
                       testing::Property(&Error::what, testing::HasSubstr(text))));
}

/// Reals from -1 to 1, or integers over their whole range.
template <class T> std::vector<T> random_values(std::size_t count, unsigned seed) {
    std::mt19937_64 engine(seed);
    std::vector<T> values(count);
    for (T &value : values) {
        if constexpr (std::is_floating_point_v<T>) {
            value = std::uniform_real_distribution<T>(-1, 1)(engine);
        } else if constexpr (Half<T>) {
            value = T(std::uniform_real_distribution<float>(-1, 1)(engine));
        } else {
            value = static_cast<T>(engine());
        }
    }
    return values;
}

template <class T> std::vector<T> contents(const Buffer<T> &buffer) {
    const auto values = buffer.read();
    return {values.begin(), values.end()};
}

/// A folder that is removed with all in it.
class Scratch {
public:
    Scratch();
    Scratch(const Scratch &) = delete;
    Scratch &operator=(const Scratch &) = delete;
    ~Scratch();

    [[nodiscard]] const std::filesystem::path &path() const { return path_; }

private:
    std::filesystem::path path_;
};

} // namespace het::test
