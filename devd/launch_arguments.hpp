// SPDX-License-Identifier: MIT
#pragma once

#include "client.hpp"

namespace het::devd {

/// A HET_OP_LAUNCH as a call, with the matrices that it names and those that stand for its plain
/// pointers. It holds them against a free on another queue.
class LaunchArguments {
public:
    LaunchArguments(Client &client, Job &job);

    [[nodiscard]] Shape shape_of(Id matrix) const { return matrices_.at(matrix)->shape; }
    [[nodiscard]] bool has_pointers() const { return !pointers_.empty(); }
    /// With HET_ACCESS_READ copies the pointers in, and with HET_ACCESS_WRITE out.
    void copy_pointers(std::uint32_t access);

    Call call;
    std::shared_ptr<Client::Program> program; ///< null for a built-in
    std::vector<Store::Use> uses;             ///< of the operands that are matrices

private:
    struct Pointer {
        std::uint32_t index;
        het_cmd_arg arg;
        Store::Matrix *matrix = nullptr;
    };

    void add_scalar(core::Type type, Bytes value);
    void add(const het_cmd_arg &arg);
    void bind(std::uint32_t index, const Client::Matrix &matrix, const Rect &view);
    void bind_together(std::span<Pointer *const> group);
    void bind_pointers();

    Client &client_;
    Job &job_;
    std::size_t data_size_ = 0;
    std::map<Id, Client::Matrix> matrices_;
    std::vector<Pointer> pointers_;
};

} // namespace het::devd
