// SPDX-License-Identifier: MIT
#pragma once

#include "graph/launch_template.hpp"

#include <string_view>
#include <unordered_map>

namespace het::core {

/// The templates of recent jobs, under keys that hold all that their checks depend on. A job whose
/// key is here needs no checking. The context's lock protects it.
class TemplateCache {
public:
    [[nodiscard]] LaunchTemplate *find(std::string_view key);
    /// Keeps the template that is there, if there is one. `kernel` is the one that the key names.
    LaunchTemplate &add(std::string_view key, std::shared_ptr<LaunchTemplate> templ,
                        std::weak_ptr<const Kernel> kernel);

private:
    struct Entry {
        std::shared_ptr<LaunchTemplate> templ;
        std::weak_ptr<const Kernel> kernel; ///< so that no other kernel gets its address
    };
    struct Hash {
        using is_transparent = void;
        std::size_t operator()(std::string_view key) const;
    };
    using Table = std::unordered_map<std::string, Entry, Hash, std::equal_to<>>;

    static constexpr std::size_t idle_templates = 1024;

    Table table_;
    const Table::value_type *latest_ = nullptr;
    std::size_t purge_at_ = idle_templates;
};

} // namespace het::core
