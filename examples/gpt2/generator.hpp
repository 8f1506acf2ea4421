// SPDX-License-Identifier: MIT
#pragma once

#include "gpt2/model.hpp"
#include "gpt2/tokenizer.hpp"

#include <functional>

namespace gpt2 {

struct Generated {
    std::vector<int> prompt, tokens;
    std::string text; ///< of `tokens`
};

/// From text to text. Tokenising and detokenising are jobs in the same graph as the layers.
class Generator {
public:
    /// `show` gets each new token's text, on one of het's threads.
    Generator(het::Context &context, het::Device device, const std::filesystem::path &folder,
              std::function<void(const std::string &)> show);

    /// Takes the likeliest token each time, `count` times or until the model ends the text.
    Generated generate(const std::string &prompt, std::size_t count);

    [[nodiscard]] het_graph_info plan() const { return step_.info(); }

private:
    void tokenise(const std::string &prompt, std::size_t count);
    het::Kernel<het::In<int>> make_detokeniser();

    het::Context &context_;
    std::function<void(const std::string &)> show_;
    Config config_;
    Tokenizer tokenizer_;
    Model model_;
    Generated result_;
    het::Kernel<het::In<int>> detokenise_ = make_detokeniser();
    het::Graph step_; ///< from one token to the next
};

} // namespace gpt2
