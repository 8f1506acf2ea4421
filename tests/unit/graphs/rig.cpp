// SPDX-License-Identifier: MIT
#include "unit/graphs/rig.hpp"

namespace het::test {

void GraphTest::start_measured() {
    static const Scratch originals;
    const auto original = originals.path() / std::to_string(rig.cpu_threads);
    if (std::filesystem::create_directory(original)) {
        Rig roomy{.cpu_threads = rig.cpu_threads, .store = original / "profiles.db"};
        for (const auto &model : {first, second}) {
            roomy.models.emplace_back(std::make_shared<Model>())->name = model->name;
        }
        for (const Context measuring = make_context(roomy);
             const Device &device : measuring.devices()) {
            device.open();
        }
    }
    std::filesystem::copy(original, profiles_.emplace().path());
    rig.store = profiles_->path() / "profiles.db";
}

} // namespace het::test
