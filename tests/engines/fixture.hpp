// SPDX-License-Identifier: MIT
// The conformance suite: each TEST_P(Engine, ...) runs on every engine, or skips and says why.
#pragma once

#include "support/context.hpp"

namespace het::test {

/// One way to reach one device.
struct Target {
    const char *label;
    const char *device;
    const char *engine;
    bool discrete;
};

void PrintTo(const Target &target, std::ostream *out); // NOLINT(readability-identifier-naming)

/// For instantiating a suite.
testing::internal::ParamGenerator<Target> all_targets();
std::string label_of(const testing::TestParamInfo<Target> &info);

class Engine : public testing::TestWithParam<Target> {
protected:
    void SetUp() override { reach(0); }
    /// With at most so many bytes on a discrete device; 0: no limit.
    void reach(std::uint64_t device_memory_bytes);

    /// Shared by all tests of one target, so that each kernel is compiled once.
    [[nodiscard]] Context &context() const { return *context_; }
    [[nodiscard]] Device device() const { return device_; }

    /// `job`, on the device under test.
    [[nodiscard]] Job here(Job job = {}) const {
        job.device = device_;
        return job;
    }

    [[nodiscard]] static bool is(std::string_view engine) { return GetParam().engine == engine; }
    [[nodiscard]] static bool runs_functors() { return is("cpu") || is("cuda"); }

private:
    Context *context_ = nullptr;
    Device device_;
};

/// For kernels in OpenCL C.
class SourceEngine : public Engine {};

/// For what only het's own compiler does, such as checking accesses. It skips on OpenCL devices.
class OwnCompiler : public Engine {
protected:
    void SetUp() override;
};

/// For functors. It skips where an engine has no variant of them.
class NativeEngine : public Engine {
protected:
    void SetUp() override;
};

/// A discrete device holds far less than these tests' buffers, so it gets only parts of them.
class TightEngine : public Engine {
protected:
    static constexpr std::uint64_t limit = 256U << 10U;

    void SetUp() override { reach(limit); }
};

/// A context with the host's cores, and with PoCL as cpu0/opencl, to compare with.
Context &reference_context();

} // namespace het::test
