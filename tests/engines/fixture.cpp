// SPDX-License-Identifier: MIT
#include "engines/fixture.hpp"

#include <map>

namespace het::test {
namespace {

constexpr std::array<Target, 6> targets{{
    {"cpu", "cpu0", "cpu", false},
    {"opencl_host", "cpu0/opencl", "opencl", false},
    {"opencl_discrete", "cpu0/opencl", "opencl", true},
    {"cuda", "gpu0/cuda", "cuda", true},
    {"opencl_gpu", "gpu0/opencl", "opencl", true},
    {"accel", "accel0", "accel", true},
}};

/// Closes the contexts while the vendors' libraries are still whole.
class Contexts : public testing::Environment {
public:
    Context &of(const Target &target, std::uint64_t device_memory_bytes = 0) {
        const std::pair<std::string, std::uint64_t> key(target.label, device_memory_bytes);
        auto found = contexts_.find(key);
        if (found == contexts_.end()) {
            Rig rig{.engines = {"cpu", target.engine}, .share_host_memory = !target.discrete};
            rig.device_memory_bytes = device_memory_bytes;
            if (rig.engines.back() == "cpu") {
                rig.engines.back() = "opencl";
            }
            found = contexts_.emplace(key, make_context(rig)).first;
        }
        return found->second;
    }

    void TearDown() override { contexts_.clear(); }

private:
    std::map<std::pair<std::string, std::uint64_t>, Context> contexts_;
};

Contexts &contexts = *static_cast<Contexts *>(testing::AddGlobalTestEnvironment(new Contexts));

} // namespace

testing::internal::ParamGenerator<Target> all_targets() { return testing::ValuesIn(targets); }

std::string label_of(const testing::TestParamInfo<Target> &info) { return info.param.label; }

void PrintTo(const Target &target, std::ostream *out) { *out << target.label; }

void Engine::reach(std::uint64_t device_memory_bytes) {
    context_ = &contexts.of(GetParam(), device_memory_bytes);
    try {
        device_ = context_->device(GetParam().device);
    } catch (const Error &) {
        // The host's cores are always there, so an engine that misses them is broken.
        if (std::string_view(GetParam().device).starts_with("cpu0")) {
            throw;
        }
        GTEST_SKIP() << "this machine has no " << GetParam().device;
    }
}

void NativeEngine::SetUp() {
    if (!runs_functors()) {
        GTEST_SKIP() << "the " << GetParam().engine << " engine runs no functors";
    }
    Engine::SetUp();
}

void OwnCompiler::SetUp() {
    if (is("opencl")) {
        GTEST_SKIP() << "an OpenCL device has its vendor's compiler";
    }
    Engine::SetUp();
}

Context &reference_context() { return contexts.of(targets.front()); }

INSTANTIATE_TEST_SUITE_P(All, Engine, all_targets(), label_of);
INSTANTIATE_TEST_SUITE_P(All, SourceEngine, all_targets(), label_of);
INSTANTIATE_TEST_SUITE_P(All, OwnCompiler, all_targets(), label_of);
INSTANTIATE_TEST_SUITE_P(All, NativeEngine, all_targets(), label_of);
INSTANTIATE_TEST_SUITE_P(All, TightEngine, all_targets(), label_of);

} // namespace het::test
