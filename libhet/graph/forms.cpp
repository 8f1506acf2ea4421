// SPDX-License-Identifier: MIT
#include "graph/forms.hpp"

#include <xxhash.h>

namespace het::core {

std::size_t Forms::Hash::operator()(std::string_view key) const {
    return XXH3_64bits(key.data(), key.size());
}

Form *Forms::find(std::string_view key) {
    if (latest_ == nullptr || latest_->first != key) {
        const auto found = table_.find(key);
        if (found == table_.end()) {
            return nullptr;
        }
        latest_ = &*found;
    }
    return latest_->second.form.get();
}

Form &Forms::add(std::string_view key, std::shared_ptr<Form> form,
                 std::weak_ptr<const Kernel> kernel) {
    if (table_.size() >= purge_at_) {
        latest_ = nullptr;
        std::erase_if(table_, [](const auto &entry) { return entry.second.form->jobs == 0; });
        purge_at_ = (2 * table_.size()) + idle_forms;
    }
    return *table_.try_emplace(std::string(key), Entry{std::move(form), std::move(kernel)})
                .first->second.form;
}

} // namespace het::core
