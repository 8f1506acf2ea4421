// SPDX-License-Identifier: MIT
#pragma once

#include "workloads.hpp"

namespace bench::suite {

using Bytes = std::span<std::byte>;

/// Host memory that one problem after another uses, so that its pages are faulted in only once.
class Arena {
public:
    Arena();
    [[nodiscard]] Bytes bytes() const;

private:
    std::shared_ptr<void> pages_;
};

/// A workload's data at one size. It takes the whole arena; every way of running it shares it.
class Problem {
public:
    Problem(const Workload &workload, std::uint64_t size, const Arena &arena);

    [[nodiscard]] const std::string &name() const { return name_; }
    [[nodiscard]] std::uint64_t size() const { return size_; }
    [[nodiscard]] const Layout &layout() const { return layout_; }
    [[nodiscard]] Bytes input(std::size_t index) const { return inputs_.at(index); }
    [[nodiscard]] Bytes output() const { return output_; }
    /// A second output, for a part that sums apart from the rest.
    [[nodiscard]] Bytes partial() const { return partial_; }

    void add_partial() const;
    /// Fills the output with what no kernel gives.
    void poison() const;
    /// The first call keeps the output as the reference. Each throws if the output differs from it.
    void check(const std::string &way);

private:
    std::string name_;
    std::uint64_t size_;
    Layout layout_;
    std::vector<Bytes> inputs_;
    Bytes output_, partial_, reference_;
    bool has_reference_ = false;
};

} // namespace bench::suite
