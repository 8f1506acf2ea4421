// SPDX-License-Identifier: MIT
// Launches that can go on a stream or into a graph.
#pragma once

#include "engines/cuda/driver.hpp"

#include <vector>

namespace het::core::cuda {

/// Takes commands that are to run one after another.
class Launcher {
public:
    virtual void launch(const het_launch &kernel) = 0;
    virtual void store(CUdeviceptr word, std::uint32_t value) = 0;
    /// What follows needn't wait for what has come since the first such call, and may go on `side`.
    virtual void branch(CUstream /*side*/) {}

protected:
    ~Launcher() = default;
};

class StreamLauncher : public Launcher {
public:
    explicit StreamLauncher(CUstream stream) : stream_(stream) {}
    /// Has the stream wait for all branches.
    virtual ~StreamLauncher();

    void launch(const het_launch &kernel) override;
    void store(CUdeviceptr word, std::uint32_t value) override;

    void branch(CUstream side) override;
    [[nodiscard]] bool launched() const { return launched_; }

protected:
    CUstream stream_;
    bool launched_ = false;

private:
    [[nodiscard]] CUstream current() const {
        return branches_.empty() ? stream_ : branches_.back();
    }

    Event event_;
    std::vector<CUstream> branches_; ///< the current one is last
};

/// A program that needs no stream of its own, so that its launches can be a graph's nodes.
class KernelProgram : public CudaProgram {
public:
    virtual ResultCheck submit(const Launch &launch, Launcher &launcher) = 0;

    /// Puts what launches leave on the device for later ones back as it was before the first. A
    /// graph starts and ends in that state, so launches and replays may come in any order.
    virtual void reset(Launcher & /*launcher*/) {}

    ResultCheck enqueue(const Launch &launch, CUstream stream) final;
    /// submit(), with an error before the first launch thrown as LaunchRefused.
    ResultCheck submit_or_refuse(const Launch &launch, StreamLauncher &launcher);

    /// Unlike its address and its functions', no later program has the same.
    const std::uint64_t serial = next_serial();

private:
    static std::uint64_t next_serial();
};

} // namespace het::core::cuda
