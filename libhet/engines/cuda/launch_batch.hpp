// SPDX-License-Identifier: MIT
#pragma once

#include "engines/cuda/graph_builder.hpp"

#include <map>
#include <memory>

namespace het::core::cuda {

/// Gathers small launches, and gives them to the stream as CUDA graphs whose nodes get new
/// arguments, which takes a tenth of the time. It holds back only launches like one that the driver
/// has accepted, so that a refusal still reaches its own job. The queue of launches owns it.
class LaunchBatch final : StreamLauncher {
public:
    explicit LaunchBatch(CUstream stream) : StreamLauncher(stream) {}

    /// As KernelProgram::enqueue(), for a launch that has no ResultCheck.
    void add(KernelProgram &program, const Launch &job);
    /// Must come before anything else goes on the stream. A failure is left for finish().
    void flush() noexcept;
    /// Flushes, and throws if any launch that was held back since the last call has failed.
    void finish();

private:
    /// All of a launch but its arguments.
    struct Kind {
        std::uint64_t program, kernel; ///< serials, since a function's address may be used again
        std::uintptr_t function;
        std::array<std::uint32_t, 7> sizes;

        friend auto operator<=>(const Kind &, const Kind &) = default;
    };
    struct Param {
        std::size_t offset, size;
    };
    struct Accepted {
        het_launch launch;
        std::vector<Param> params;
    };
    struct Held {
        const Accepted *like;
        std::size_t first_byte; ///< in `arguments_`
    };
    /// For one sequence of kinds.
    struct Graph {
        unsigned occurrences = 0;
        std::unique_ptr<GraphBuilder> builder;
        Executable executable;
    };

    void launch(const het_launch &kernel) override;
    void store(CUdeviceptr word, std::uint32_t value) override;
    void branch(CUstream /*side*/) override {}
    void accept(const Kind &kind, const het_launch &kernel);
    /// The result holds until the next call.
    het_launch restore(const Held &held);
    bool launch_as_graph(std::span<const Held> run);
    void send(std::span<const Held> rest);

    Kind current_{}; ///< only its serials are set
    std::map<Kind, Accepted> accepted_;
    std::map<std::vector<const Accepted *>, Graph> graphs_;
    std::vector<Held> held_;
    std::vector<std::byte> arguments_;
    std::vector<void *> pointers_;
    std::vector<const Accepted *> sequence_;
    std::exception_ptr failure_;
};

} // namespace het::core::cuda
