// SPDX-License-Identifier: MIT
#include "source/helper.hpp"
#include "unit/source/compile.hpp"

#include <sys/wait.h>

#include <atomic>
#include <csignal>

namespace het::core::source {
namespace {

using Helper = WithFolder;

/// Each macro doubles the one before.
std::string doubling(int levels, const char *first) {
    std::string text = fmt::format("#define M0 {}\n", first);
    for (int level = 1; level <= levels; ++level) {
        text += fmt::format("#define M{0} M{1} M{1}\n", level, level - 1);
    }
    return text + fmt::format("kernel void k(global float *x) {{ M{} }}", levels);
}

TEST_F(Helper, ACrashIsAnErrorWithWhatItPrinted) {
    std::ofstream(folder / "helper") << "#!/bin/sh\necho out of cheese\nkill -KILL $$\n";
    permissions(folder / "helper", std::filesystem::perms::owner_all);
    EXPECT_THAT([&] { run_helper(folder / "helper", ""); },
                fails_with(ENOEXEC, "helper crashed (Killed):\nout of cheese"));
}

TEST_F(Helper, RefusesASourcePastItsLimits) {
    EXPECT_THAT([] { read(doubling(40, ";")); }, fails_with(ENOEXEC, "tokens, which is the limit"));
    const std::string large = doubling(17, "x[0] = sin(x[1]) * x[2] + 1;");
    EXPECT_THAT([&] { read(large, "", {.cpu_seconds = 1}); },
                fails_with(ENOEXEC, "over 1 s to compile"));
    EXPECT_THAT([&] { read(large, "", {.memory_bytes = 64U << 20U}); },
                fails_with(ENOEXEC, "the limit is 64 MiB"));
}

std::atomic<int> children_ended{0};

TEST_F(Helper, TheProgramSeesNoChild) {
    for (const sighandler_t handler : {SIG_IGN, +[](int) { ++children_ended; }}) {
        const sighandler_t before = std::signal(SIGCHLD, handler);
        EXPECT_EQ(read("kernel void k(int a) {}").signature().params.size(), 1);
        EXPECT_EQ(waitpid(-1, nullptr, WNOHANG | __WALL), -1);
        std::signal(SIGCHLD, before);
    }
    EXPECT_EQ(children_ended, 0);
}

TEST_F(Helper, WorksInAProgramThatHasClosedItsStandardStreams) {
    const auto without_streams = [] {
        for (const int fd : {0, 1, 2}) {
            close(fd);
        }
        _exit(static_cast<int>(read("kernel void k(int a, int b) {}").signature().params.size()));
    };
    EXPECT_EXIT(without_streams(), testing::ExitedWithCode(2), "");
}

} // namespace
} // namespace het::core::source
