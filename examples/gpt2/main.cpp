// SPDX-License-Identifier: MIT
#include "gpt2/generator.hpp"

#include <CLI/CLI.hpp>
#include <fmt/core.h>
#include <nlohmann/json.hpp>

namespace {

struct Options {
    std::string folder, device;
    std::vector<std::string> prompts;
    std::size_t tokens = 50;
    bool json = false;
};

void run(const Options &options) {
    het::Context context;
    const het::Device device =
        options.device.empty() ? het::Device() : context.device(options.device);
    std::string unshown;
    const auto show = [&](const std::string &text) {
        if (!options.json) {
            fmt::print("{}{}", std::exchange(unshown, {}), text);
            std::fflush(stdout);
        }
    };
    gpt2::Generator generator(context, device, options.folder, show);
    for (const std::string &prompt : options.prompts) {
        unshown = prompt;
        const auto start = std::chrono::steady_clock::now();
        const gpt2::Generated made = generator.generate(prompt, options.tokens);
        const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
        show("\n");
        if (options.json) {
            const nlohmann::ordered_json report{{"prompt_tokens", made.prompt},
                                                {"tokens", made.tokens},
                                                {"text", made.text},
                                                {"seconds", taken.count()},
                                                {"jobs", generator.plan().jobs},
                                                {"launches", generator.plan().launches}};
            fmt::print("{}\n",
                       report.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace));
        }
    }
}

int fail(int status, const char *message) {
    fmt::print(stderr, "het-gpt2: {}\n", message);
    return status;
}

} // namespace

int main(int argc, char **argv) {
    constexpr std::size_t max_prompt_bytes = 1U << 16U;
    Options options;
    CLI::App app("Continues each prompt with GPT-2's likeliest tokens.", "het-gpt2");
    app.add_option("MODEL", options.folder,
                   "A folder with config.json, vocab.json, merges.txt and model.safetensors")
        ->required();
    app.add_option("--tokens", options.tokens, "The most to add")
        ->capture_default_str()
        ->check(CLI::Range(std::size_t{1}, gpt2::max_context));
    app.add_option("--device", options.device, "Use only this one of `het devices`");
    app.add_flag("--json", options.json, "Print a line of JSON for each prompt");
    // As a list option, a prompt in brackets would be taken for a list.
    app.allow_extras()->footer(
        "The prompts follow MODEL; put -- before any that starts with a dash.");
    try {
        app.parse(argc, argv);
        bool plain = false;
        for (const std::string &word : app.remaining()) {
            if (!plain && word == "--") {
                plain = true;
            } else if (!plain && word.starts_with('-')) {
                return fail(2, fmt::format("unknown option {}; see --help", word).c_str());
            } else if (word.size() > max_prompt_bytes) {
                return fail(2, "a prompt has at most 64 KiB");
            } else {
                options.prompts.push_back(word);
            }
        }
        if (options.prompts.empty()) {
            return fail(2, "give a prompt; see --help");
        }
        run(options);
    } catch (const CLI::ParseError &error) {
        return app.exit(error) == 0 ? 0 : 2;
    } catch (const std::invalid_argument &error) {
        return fail(2, error.what());
    } catch (const het::Error &error) {
        return fail(error.code() == EINVAL || error.code() == ENOENT ? 2 : 1, error.what());
    } catch (const std::exception &error) {
        return fail(1, error.what());
    }
    return 0;
}
