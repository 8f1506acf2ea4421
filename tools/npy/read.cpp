// SPDX-License-Identifier: MIT
#include "npy/read.hpp"

#include "base/error.hpp"
#include "base/shape.hpp"
#include "npy/header.hpp"

#include <cstring>
#include <filesystem>
#include <fstream>

namespace het::npy {
namespace {

using core::Error;

/// Returns how much of `data` it filled, which is less only at the end of the file.
std::size_t read_some(std::istream &file, std::span<std::byte> data) {
    if (!file || file.read(reinterpret_cast<char *>(data.data()), std::ssize(data)).bad()) {
        throw Error(errno, "{}", std::generic_category().message(errno));
    }
    return file.gcount();
}

std::string read_header_part(std::istream &file, std::size_t size) {
    std::string text(size, '\0');
    if (read_some(file, std::as_writable_bytes(std::span(text))) != size) {
        throw Error(EBADMSG, "it is cut off inside its header");
    }
    return text;
}

void read_magic(std::istream &file) {
    std::string start(magic.size(), '\0');
    start.resize(read_some(file, std::as_writable_bytes(std::span(start))));
    if (start == magic) {
        return;
    }
    if (magic.starts_with(start)) {
        throw Error(EBADMSG, "it is {}", start.empty() ? "empty" : "cut off inside its header");
    }
    throw Error(EBADMSG, "it is not an .npy file{}",
                start.starts_with("PK") ? " but an archive: unzip an .npz first" : "");
}

Header read_header(std::istream &file) {
    read_magic(file);
    const auto version = read_header_part(file, 2);
    const unsigned major = static_cast<unsigned char>(version[0]);
    const unsigned minor = static_cast<unsigned char>(version[1]);
    if (major < 1 || major > 3 || minor != 0) {
        throw Error(EBADMSG, "its format has version {}.{}, and het reads 1.0, 2.0 and 3.0", major,
                    minor);
    }
    std::size_t length = 0;
    for (unsigned shift = 0; const char byte : read_header_part(file, major == 1 ? 2 : 4)) {
        length |= std::size_t{static_cast<unsigned char>(byte)} << shift;
        shift += 8;
    }
    if (length > max_header_bytes) {
        throw Error(EFBIG, "its header has {} bytes, and the limit is {}", length,
                    max_header_bytes);
    }
    return parse_header(read_header_part(file, length));
}

void check_size(const Header &header, std::uint64_t present) {
    const auto needed = byte_count(header.type, header.shape);
    if (present < needed) {
        throw Error(EBADMSG, "it is cut off: {} of {} takes {} bytes, and it has {}",
                    to_string(header.shape), core::name_of(header.type), needed, present);
    }
}

void swap_bytes(Array &array) {
    const auto bytes = array.bytes();
    const auto size = core::size_of(array.type());
    for (std::size_t at = 0; at < bytes.size(); at += size) {
        std::ranges::reverse(bytes.subspan(at, size));
    }
}

/// Walks the result in C order, with an odometer that keeps the offset in the source.
Array from_fortran_order(const Array &source) {
    Array result(source.type(), source.shape());
    const auto &shape = source.shape();
    const auto size = core::size_of(source.type());
    Axes strides(shape.size(), size);
    for (std::size_t axis = 1; axis < shape.size(); ++axis) {
        strides[axis] = strides[axis - 1] * shape[axis - 1];
    }
    Axes index(shape.size());
    std::size_t from = 0;
    for (std::size_t to = 0; to < result.bytes().size(); to += size) {
        std::memcpy(&result.bytes()[to], &source.bytes()[from], size);
        for (auto axis = shape.size(); axis-- > 0;) {
            from += strides[axis];
            if (++index[axis] < shape[axis]) {
                break;
            }
            from -= strides[axis] * shape[axis];
            index[axis] = 0;
        }
    }
    return result;
}

Array read_array(const std::string &path) {
    std::ifstream file(path, std::ios::binary);
    const auto header = read_header(file);
    if (std::filesystem::is_regular_file(path)) {
        check_size(header, std::filesystem::file_size(path) - file.tellg());
    }
    Array array(header.type, header.shape);
    check_size(header, read_some(file, array.bytes()));
    // Updating such a file would lose the rest.
    if (file.peek() != std::char_traits<char>::eof()) {
        throw Error(EBADMSG, "more data follows its {} array: save each array in a file of its own",
                    to_string(header.shape));
    }
    if (header.swapped) {
        swap_bytes(array);
    }
    if (header.fortran_order) {
        return from_fortran_order(array);
    }
    return array;
}

} // namespace

Array read(const std::string &path) {
    try {
        return read_array(path);
    } catch (...) {
        const auto error = core::current_error();
        throw Error(error.code(), "{}: {}", path, error.what());
    }
}

} // namespace het::npy
