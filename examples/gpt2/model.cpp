// SPDX-License-Identifier: MIT
#include "gpt2/model.hpp"

namespace gpt2 {
namespace {

int as_int(std::size_t size) { return static_cast<int>(size); }

het::View<float> by_row(const het::View<float> &view) {
    return view.touching(het::along(HET_Y), het::all);
}

} // namespace

Model::Model(het::Context &context, het::Device device, const Config &config, Tensors tensors)
    : tokens(context, config.context + 1), position(context, 1), next(context, 1),
      context_(context), device_(device), config_(config), tensors_(std::move(tensors)),
      words_{load_table("wte", config.words), Floats(context, config.words)},
      places_(load_table("wpe", config.context)), last_norm_(load_norm("ln_f")),
      state_(context, batch, config.width), normal_(context, batch, config.width),
      qkv_(context, batch, 3 * config.width), attended_(context, batch, config.width),
      wide_(context, batch, 4 * config.width), logits_(context, config.words) {
    const std::size_t width = config.width;
    for (std::size_t index = 0; index < config.layers; ++index) {
        const std::string layer = "h." + std::to_string(index);
        layers_.push_back(
            {load_norm(layer + ".ln_1"), load_linear(layer + ".attn.c_attn", width, 3 * width),
             load_linear(layer + ".attn.c_proj", width, width),
             Floats(context, width / head_size, config.context * 2 * head_size),
             load_norm(layer + ".ln_2"), load_linear(layer + ".mlp.c_fc", width, 4 * width),
             load_linear(layer + ".mlp.c_proj", 4 * width, width)});
    }
}

Model::Floats Model::load_table(const std::string &name, std::size_t rows) {
    const auto values = tensors_.read(name + ".weight", {rows, config_.width});
    Floats table(context_, rows, config_.width);
    std::ranges::copy(values, table.write().begin());
    return table;
}

Model::Floats Model::load_norm(const std::string &name) {
    Floats affine(context_, 2, config_.width);
    auto into = affine.write().begin();
    for (const char *part : {".weight", ".bias"}) {
        into = std::ranges::copy(tensors_.read(name + part, {config_.width}), into).out;
    }
    return affine;
}

/// The file has a column for each output. As a row, it is one stream from memory.
Model::Linear Model::load_linear(const std::string &name, std::size_t inputs, std::size_t outputs) {
    constexpr std::size_t line = 16;
    const auto columns = tensors_.read(name + ".weight", {inputs, outputs});
    Linear linear{Floats(context_, outputs, inputs), Floats(context_, outputs)};
    const auto rows = linear.weights.write();
    for (std::size_t first = 0; first < inputs; first += line) {
        for (std::size_t output = 0; output < outputs; ++output) {
            for (std::size_t input = first; input < first + line; ++input) {
                rows[(output * inputs) + input] = columns[(input * outputs) + output];
            }
        }
    }
    std::ranges::copy(tensors_.read(name + ".bias", {outputs}), linear.bias.write().begin());
    return linear;
}

het::Job Model::rows_of_lanes(std::size_t lanes, std::size_t rows,
                              std::size_t rows_in_group) const {
    return {.range = {lanes, (rows + rows_in_group - 1) / rows_in_group * rows_in_group},
            .group = {lanes, rows_in_group},
            .device = device_};
}

void Model::normalise(const View &x, const Floats &affine, const View &y) {
    context_.submit(kernels_.normalise, rows_of_lanes(64, x.rows()), as_int(x.cols()),
                    config_.epsilon, by_row(x), affine, by_row(y));
}

void Model::apply(const Linear &linear, const View &x, const View &y, Ending ending) {
    const auto by_column = [](const View &view) {
        return view.touching(het::all, het::along(HET_Y));
    };
    const std::size_t lanes = x.cols() > config_.width ? 128 : 32;
    context_.submit(kernels_.linear, rows_of_lanes(lanes, y.cols(), 128 / lanes), as_int(x.rows()),
                    as_int(x.cols()), as_int(y.cols()), static_cast<int>(ending), x,
                    by_row(linear.weights), by_column(linear.bias),
                    by_column(y).as(ending == Ending::add ? HET_UPDATE : HET_WRITE));
}

void Model::digest(std::size_t count) {
    const auto top = [&](const Floats &buffer) { return buffer.tile(0, 0, count, buffer.cols()); };
    const std::size_t width = config_.width;
    context_.submit(kernels_.embed, {.range = {width, count}, .group = {64, 1}, .device = device_},
                    as_int(width), as_int(config_.context), as_int(config_.words), tokens, position,
                    words_.weights, places_,
                    top(state_).touching(het::along(HET_Y), het::along(HET_X)));
    for (const Layer &layer : layers_) {
        normalise(top(state_), layer.norm_attention, top(normal_));
        apply(layer.qkv, top(normal_), top(qkv_), Ending::store);
        context_.submit(kernels_.attend, rows_of_lanes(256, width / head_size), as_int(count),
                        as_int(width), as_int(config_.context), position, top(qkv_),
                        by_row(layer.cache),
                        top(attended_).touching(het::all, het::along(HET_Y, head_size)));
        apply(layer.mix, top(attended_), top(state_), Ending::add);
        normalise(top(state_), layer.norm_feed, top(normal_));
        apply(layer.widen, top(normal_), top(wide_), Ending::gelu);
        apply(layer.narrow, top(wide_), top(state_), Ending::add);
    }
}

void Model::choose(std::size_t count) {
    const View last = normal_.tile(0, 0, 1, config_.width);
    normalise(state_.tile(count - 1, 0, 1, config_.width), last_norm_, last);
    apply(words_, last, logits_, Ending::store);
    context_.submit(kernels_.pick, rows_of_lanes(256, 1), as_int(count), as_int(config_.context),
                    as_int(config_.words), logits_, tokens, position, next);
}

} // namespace gpt2
