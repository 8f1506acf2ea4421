// SPDX-License-Identifier: MIT
// The ways to run a problem: placed by het, on one device, or cut up by hand.
#pragma once

#include "problem.hpp"

#include <filesystem>

namespace bench::suite {

/// A context with its two devices started.
struct Way {
    het::Context context;
    het::Device cpu, gpu;
    het::AnyKernel read = reader();

    explicit Way(const std::string &gpu_name);
};

/// Profiles the devices once, in $HET_STATE_DIR, and makes ways that know that and nothing else.
class Ways {
public:
    explicit Ways(std::string gpu_name);

    /// Each has a store of its own, so that none learns from another.
    std::unique_ptr<Way> make();

private:
    std::string gpu_name_;
    std::filesystem::path root_;
    int made_ = 0;
};

/// A problem's memory as one way's buffers, already pinned and allocated on the GPU. A run starts
/// with the inputs on the host alone, and ends with the output there.
class Runner {
public:
    Runner(Way &way, const Problem &problem, het::AnyKernel kernel);

    /// As one job, placed by het unless `device` is given.
    void run(het::Device device = {});
    /// On the GPU, cut by hand into jobs that are each read back as they end.
    void run_in_parts(unsigned parts);
    /// Has each device run a little of `kernel`, so that its code is loaded.
    void load(const het::AnyKernel &kernel);
    /// The seconds that het expects of run(device). It also makes het compile the kernel.
    double predict(het::Device device);

    /// Of the latest run as one job.
    [[nodiscard]] const het::Event &last() const { return last_; }

private:
    using Buffer = het::detail::Handle<het_buffer, het_buffer_release>;

    [[nodiscard]] Buffer wrap(const Array &array, Bytes bytes) const;
    void take_back();
    [[nodiscard]] het_job job(het::Device device) const;
    void submit_part(het_job part, std::uint64_t begin, std::uint64_t end) const;

    void fetch(het::Device device, het_buffer *buffer, const het_rect &rect);

    Way &way_;
    const Problem &problem_;
    het::AnyKernel kernel_;
    std::vector<Buffer> inputs_;
    Buffer output_;
    std::vector<het_arg> args_;
    het::Event last_;
};

} // namespace bench::suite
