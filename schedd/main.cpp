// SPDX-License-Identifier: MIT
#include "daemon.hpp"
#include "log.hpp"

#include <CLI/CLI.hpp>

int main(int argc, char **argv) {
    using namespace het::schedd;
    hold_signals();

    Options options;
    bool check = false;
    CLI::App app("Shares this machine's devices between the programs that use het.", "het-schedd");
    app.set_version_flag("--version", "het-schedd " HET_VERSION);
    auto *config =
        app.add_option("--config", options.config, "The configuration, in TOML")->type_name("FILE");
    app.add_flag("--check", check, "Only check the configuration")->needs(config);
    app.add_flag_callback("--no-probe", [&] { options.probe = false; }, "Attach no BPF programs");
    app.add_option("--system-root", options.system_root,
                   "Where the machine's /sys and /proc/stat are mounted, if not in /")
        ->type_name("FOLDER")
        ->check(CLI::ExistingDirectory.description(""));
    app.footer(
        "The board is in $HET_RUNTIME_DIR, or else /run/het. SIGHUP reloads; SIGTERM stops.");
    try {
        app.parse(argc, argv);
    } catch (const CLI::ParseError &error) {
        return app.exit(error) == 0 ? 0 : 2;
    }

    int failure = 2;
    try {
        const auto first = read_config(options);
        failure = 1;
        if (!check) {
            serve(options, first);
        }
    } catch (const std::exception &error) {
        log(Level::error, error.what());
        return failure;
    }
    return 0;
}
