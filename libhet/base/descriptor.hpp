// SPDX-License-Identifier: MIT
#pragma once

#include "base/error.hpp"
#include "base/handle.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <filesystem>
#include <system_error>
#include <utility>

namespace het::core {

/// errno as an Error, such as "can't open /run/het/board: Permission denied".
inline Error file_error(std::string_view action, const std::filesystem::path &path) {
    const int code = errno;
    return {code, "can't {} {}: {}", action, path.native(), std::generic_category().message(code)};
}

/// Owns a file descriptor, or is empty.
class Descriptor {
public:
    Descriptor() = default;
    /// Opens a file, or throws an Error. Opening doesn't block, even if the file is a FIFO.
    Descriptor(const std::filesystem::path &path, int flags, mode_t mode = 0)
        : fd_(open(path.c_str(), flags | O_CLOEXEC | O_NONBLOCK | O_NOCTTY, mode)) {
        if (fd_ < 0) {
            throw file_error("open", path);
        }
    }
    /// Takes ownership of `fd`. A negative number gives an empty Descriptor.
    explicit Descriptor(int fd) : fd_(fd) {}
    Descriptor(Descriptor &&other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
    Descriptor &operator=(Descriptor other) noexcept {
        std::swap(fd_, other.fd_);
        return *this;
    }
    ~Descriptor() {
        if (fd_ >= 0) {
            close(fd_);
        }
    }

    [[nodiscard]] int get() const { return fd_; }
    explicit operator bool() const { return fd_ >= 0; }

private:
    int fd_ = -1;
};

/// Takes ownership of the result of a system call, or throws the call's error.
inline Descriptor take_or_throw(int fd, std::string_view action, std::string_view what) {
    if (fd < 0) {
        throw file_error(action, what);
    }
    return Descriptor(fd);
}

/// Maps the start of `file`, writable unless T is constant. `path` names it in an error.
template <class T> Mapped<T> map(const Descriptor &file, const std::filesystem::path &path) {
    const int access = std::is_const_v<T> ? PROT_READ : PROT_READ | PROT_WRITE;
    auto pages = map_pages<T>(sizeof(T), access, MAP_SHARED, file.get());
    if (!pages) {
        throw file_error("map", path);
    }
    return pages;
}

} // namespace het::core
