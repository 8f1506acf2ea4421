// SPDX-License-Identifier: MIT
#include "gpt2/generator.hpp"

#include <fmt/core.h>

namespace gpt2 {

Generator::Generator(het::Context &context, het::Device device, const std::filesystem::path &folder,
                     std::function<void(const std::string &)> show)
    : context_(context), show_(std::move(show)), config_(read_config(folder)),
      tokenizer_(folder, config_.words), model_(context, device, config_, Tensors(folder)),
      step_(context, [this] {
          model_.digest(1);
          model_.choose(1);
          context_.submit(detokenise_, 1, model_.next);
      }) {}

het::Kernel<het::In<int>> Generator::make_detokeniser() {
    return het::cpu_kernel("detokenise", [this](het::Item, het::In<int> next) {
        result_.tokens.push_back(next[0]);
        if (next[0] != config_.end_of_text) {
            const std::string text = tokenizer_.decode(next[0]);
            result_.text += text;
            show_(text);
        }
    });
}

void Generator::tokenise(const std::string &prompt, std::size_t count) {
    const auto kernel = het::cpu_kernel("tokenise", [&](het::Item, het::Out<int> tokens) {
        try {
            result_.prompt = tokenizer_.encode(prompt);
        } catch (const std::invalid_argument &error) {
            throw het::Error(EINVAL, error.what());
        }
        if (result_.prompt.empty() || result_.prompt.size() + count > config_.context) {
            throw het::Error(EINVAL, fmt::format("the prompt has {} tokens, but needs from 1 to {} "
                                                 "less the {} to come",
                                                 result_.prompt.size(), config_.context, count)
                                         .c_str());
        }
        std::fill(std::ranges::copy(result_.prompt, tokens.data()).out,
                  tokens.data() + tokens.size(), 0);
    });
    context_.submit(kernel, 1, model_.tokens).wait();
}

Generated Generator::generate(const std::string &prompt, std::size_t count) {
    result_ = {};
    tokenise(prompt, count);
    std::size_t some = 0;
    for (std::size_t done = 0; done < result_.prompt.size(); done += some) {
        some = std::min(Model::batch, result_.prompt.size() - done);
        model_.position.write()[0] = static_cast<int>(done);
        model_.digest(some);
    }
    model_.choose(some);
    context_.submit(detokenise_, 1, model_.next).wait();
    while (result_.tokens.size() < count && result_.tokens.back() != config_.end_of_text) {
        step_.replay().wait();
    }
    return result_;
}

} // namespace gpt2
