// SPDX-License-Identifier: MIT
#include "graph/template_cache.hpp"

#include <xxhash.h>

namespace het::core {

std::size_t TemplateCache::Hash::operator()(std::string_view key) const {
    return XXH3_64bits(key.data(), key.size());
}

LaunchTemplate *TemplateCache::find(std::string_view key) {
    if (latest_ == nullptr || latest_->first != key) {
        const auto found = table_.find(key);
        if (found == table_.end()) {
            return nullptr;
        }
        latest_ = &*found;
    }
    return latest_->second.templ.get();
}

LaunchTemplate &TemplateCache::add(std::string_view key, std::shared_ptr<LaunchTemplate> templ,
                                   std::weak_ptr<const Kernel> kernel) {
    if (table_.size() >= purge_at_) {
        latest_ = nullptr;
        std::erase_if(table_, [](const auto &entry) { return entry.second.templ->jobs == 0; });
        purge_at_ = (2 * table_.size()) + idle_templates;
    }
    return *table_.try_emplace(std::string(key), Entry{std::move(templ), std::move(kernel)})
                .first->second.templ;
}

} // namespace het::core
