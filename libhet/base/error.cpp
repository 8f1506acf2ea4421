// SPDX-License-Identifier: MIT
#include "base/error.hpp"

#include <new>
#include <system_error>

namespace het::core {

Error current_error() {
    try {
        throw;
    } catch (const Error &error) {
        return error;
    } catch (const std::bad_alloc &) {
        return {ENOMEM, "out of memory"};
    } catch (const std::system_error &error) {
        return {error.code().value() > 0 ? error.code().value() : EIO, "{}", error.what()};
    } catch (const std::exception &error) {
        return {EIO, "{}", error.what()};
    } catch (...) {
        return {EIO, "an exception of unknown type"};
    }
}

} // namespace het::core
