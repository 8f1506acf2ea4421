// SPDX-License-Identifier: MIT
#pragma once

#include "gpt2/files.hpp"
#include "gpt2/kernels.hpp"

namespace gpt2 {

/// The network's buffers, and the jobs of one pass through it. Nothing here says where a buffer
/// lives: the weights and the cache of keys and values stay on whichever device uses them.
class Model {
public:
    /// The most tokens in one pass.
    static constexpr std::size_t batch = 64;

    /// With a default `device`, het places each job.
    Model(het::Context &context, het::Device device, const Config &config, Tensors tensors);

    /// Submits the layers for `count` tokens from `position` on.
    void digest(std::size_t count);
    /// After digest(): submits the choice of the token that follows those, and moves on to it.
    void choose(std::size_t count);

    het::Buffer<int> tokens, position;
    het::Buffer<int> next; ///< the latest choice

private:
    using Floats = het::Buffer<float>;
    using View = het::View<float>;

    struct Linear {
        Floats weights, bias;
    };
    struct Layer {
        Floats norm_attention;
        Linear qkv, mix;
        Floats cache, norm_feed;
        Linear widen, narrow;
    };

    Floats load_table(const std::string &name, std::size_t rows);
    Floats load_norm(const std::string &name);
    Linear load_linear(const std::string &name, std::size_t inputs, std::size_t outputs);

    [[nodiscard]] het::Job rows_of_lanes(std::size_t lanes, std::size_t rows,
                                         std::size_t rows_in_group = 1) const;
    void normalise(const View &x, const Floats &affine, const View &y);
    void apply(const Linear &linear, const View &x, const View &y, Ending ending);

    het::Context &context_;
    het::Device device_;
    Config config_;
    Tensors tensors_;
    Kernels kernels_ = make_kernels();
    Linear words_; ///< the embedding, which also gives the logits
    Floats places_, last_norm_;
    std::vector<Layer> layers_;
    Floats state_, normal_, qkv_, attended_, wide_, logits_;
};

} // namespace gpt2
