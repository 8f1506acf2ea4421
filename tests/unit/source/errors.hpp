// SPDX-License-Identifier: MIT
#pragma once

#include "base/error.hpp"

#include <gmock/gmock.h>

namespace het::core {

/// Matches a callable that throws an Error with this errno and text.
inline auto fails_with(int code, const std::string &text) {
    return testing::Throws<Error>(
        testing::AllOf(testing::Property(&Error::code, code),
                       testing::Property(&Error::what, testing::HasSubstr(text))));
}

} // namespace het::core
