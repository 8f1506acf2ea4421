// SPDX-License-Identifier: MIT
#pragma once

#include <string>
#include <string_view>

namespace het::core {

/// ASCII only, whatever the program's locale.
inline std::string lower_case(std::string_view text) {
    std::string result(text);
    for (char &c : result) {
        if (c >= 'A' && c <= 'Z') {
            c = static_cast<char>(c - 'A' + 'a');
        }
    }
    return result;
}

/// Adds an item to a list in a message.
inline void append_item(std::string &list, std::string_view item, std::string_view between = ", ") {
    if (!list.empty()) {
        list += between;
    }
    list += item;
}

} // namespace het::core
