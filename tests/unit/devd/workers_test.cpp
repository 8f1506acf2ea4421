// SPDX-License-Identifier: MIT
// Clients' own kernels, and a device with a memory of its own. PoCL stands in for both kinds.
#include "fake_driver.hpp"
#include "worker/confine.hpp"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <csignal>
#include <filesystem>
#include <fstream>

namespace het::devd {
namespace {

namespace fs = std::filesystem;
using testing::Each;
using testing::HasSubstr;
using Where = FakeDriver::Where;

constexpr std::uint64_t size = 4096;
constexpr std::string_view source = R"(
kernel void act(global volatile float *x, float how) {
    if (how == -1) {
        while (x[0] > -1e30f) {
        }
    } else if (how == -2) {
        *(global volatile float *)(size_t)(x[0] * 0 + 8) = 1;
    }
    x[get_global_id(0)] += how;
})";
constexpr float hang = -1, stray = -2;

/// The /proc folder of each worker of this process.
std::vector<fs::path> workers() {
    std::vector<fs::path> found;
    for (const fs::path &folder : fs::directory_iterator("/proc")) {
        std::ifstream status(folder / "status");
        for (std::string line; std::getline(status, line);) {
            if (line == fmt::format("PPid:\t{}", getpid())) {
                found.push_back(folder);
            }
        }
    }
    return found;
}

class Workers : public testing::Test {
protected:
    explicit Workers(bool discrete = false)
        : processor({.device = {discrete ? "cpu0/opencl" : "cpu0", 1, !discrete},
                     .device_bytes = 3 * size * sizeof(float),
                     .workers = 2,
                     .worker = {HET_DEVD}}) {}

    unsigned load(Where where, std::string_view text = source) {
        return driver.run(where, HET_OP_LOAD,
                          het_cmd_load{.program = 1,
                                       .entry = "act",
                                       .address = FakeDriver::address(text.data()),
                                       .size = text.size()});
    }
    void prepare(Where where) {
        ASSERT_EQ(load(where), 0) << driver.text;
        ASSERT_EQ(driver.alloc(where, 1, 1, size), 0);
    }
    std::uint64_t act(Where where, float how, std::uint64_t memory = 1,
                      std::uint64_t items = size) {
        het_cmd_launch launch = launch_of("", 2);
        launch.program = launch.dims = 1;
        launch.range[0] = items;
        return driver.post(where, HET_OP_LAUNCH, launch, view_of(memory, 1, items), scalar_of(how));
    }
    unsigned add(Where where, std::uint64_t from, std::uint64_t to) {
        return driver.run(where, HET_OP_LAUNCH, launch_of("axpy", 3), scalar_of(1),
                          view_of(from, 1, size), view_of(to, 1, size));
    }
    /// Returns once it is in its worker: only then does a later launch wait, and say so.
    std::pair<std::uint64_t, std::uint64_t> hang_and_wait_behind(Where where) {
        const auto hung = act(where, hang);
        std::this_thread::sleep_for(std::chrono::milliseconds(50));
        for (++where.queue;;) {
            const auto behind = act(where, 0);
            for (int look = 0; look < 500 && !driver.ended(behind); ++look) {
                std::this_thread::sleep_for(std::chrono::milliseconds(1));
            }
            if (!driver.ended(behind)) {
                driver.await_progress(behind);
                return {hung, behind};
            }
        }
    }

    static constexpr Where a{.context = 1}, b{.context = 2};
    Processor processor;
    FakeDriver driver{processor};
};

TEST_F(Workers, AKernelAndTheBuiltInsShareMemoriesAndSlicesAddUp) {
    constexpr std::uint64_t many = 100'003;
    prepare(a);
    std::vector<float> values(many, 5);
    ASSERT_EQ(driver.alloc(a, 2, 1, many), 0);
    ASSERT_EQ(driver.move(a, HET_OP_UPLOAD, 2, values), 0);
    ASSERT_EQ(driver.wait(act(a, 2, 2, many)), 0) << driver.text;
    EXPECT_THAT(driver.contents(a, 2, many), Each(7));
    ASSERT_EQ(add(a, 2, 1), 0);
    ASSERT_EQ(driver.wait(act(a, 1)), 0);
    EXPECT_THAT(driver.contents(a, 1, size), Each(8));

    const auto found = workers();
    ASSERT_EQ(found.size(), 1);
    std::ostringstream status;
    status << std::ifstream(found[0] / "status").rdbuf();
    EXPECT_THAT(status.str(), testing::AllOf(HasSubstr("NoNewPrivs:\t1"), HasSubstr("Seccomp:\t2"),
                                             HasSubstr("CapEff:\t0000000000000000"),
                                             testing::Not(HasSubstr("Uid:\t0\t"))));
    EXPECT_EQ(driver.run(a, HET_OP_CLOSE), 0);
    EXPECT_THAT(workers(), testing::IsEmpty());
}

TEST_F(Workers, SourceIsRefusedWithTheReasonAndWorkersAreCounted) {
    EXPECT_EQ(load(a, "kernel void act(global float *x) { x[0] = nonsense; }"), ENOEXEC);
    EXPECT_THAT(driver.text, HasSubstr("nonsense"));
    EXPECT_EQ(driver.wait(act(a, 1)), ENOENT);

    EXPECT_EQ(load(b, "// no kernel"), ENOENT);
    EXPECT_EQ(load({.context = 3}), EAGAIN);
    EXPECT_EQ(driver.run(b, HET_OP_CLOSE), 0);
    EXPECT_EQ(load({.context = 3}, "// no kernel"), ENOENT);
}

TEST_F(Workers, OneUserLeavesAWorkerToOthers) {
    EXPECT_EQ(load({.context = 1, .user = 1}), 0) << driver.text;
    EXPECT_EQ(load({.context = 2, .user = 1}), EAGAIN);
    EXPECT_THAT(driver.text, HasSubstr("the user has"));
    EXPECT_EQ(load({.context = 3, .user = 2}), 0) << driver.text;
}

TEST_F(Workers, AWorkerGetsNoRegisteredPages) {
    prepare(a);
    const auto own = driver.register_memory(a, 2, 1, size);
    EXPECT_EQ(driver.wait(act(a, 1, 2)), EOPNOTSUPP);
    EXPECT_EQ(*own, 0);
}

TEST_F(Workers, AWorkerThatFillsItsFolderIsKilled) {
    prepare(a);
    const fs::path folder = fs::read_symlink(workers().at(0) / "cwd");
    const auto hung = act(a, hang);
    for (int number = 0; !driver.ended(hung); ++number) {
        std::ofstream(folder / std::to_string(number)).flush();
    }
    EXPECT_EQ(driver.wait(hung), EFAULT);
    EXPECT_THAT(driver.text, HasSubstr("its files took more than"));
    EXPECT_EQ(driver.wait(act(a, 1)), 0) << driver.text;
}

TEST_F(Workers, SourceIncludesNoFileOfTheHost) {
    EXPECT_EQ(load(a, "kernel void act() {}\n#include \"/usr/include/sysexits.h\""), ENOEXEC);
    EXPECT_THAT(driver.text, HasSubstr("file not found"));
}

TEST_F(Workers, ACrashOrAnEndlessLoopFailsAlone) {
    prepare(a);
    const pid_t worker_of_a = std::stoi(workers().at(0).filename());
    prepare(b);
    ASSERT_EQ(driver.wait(act(a, 1)), 0);
    EXPECT_EQ(driver.wait(act(a, stray)), EFAULT);
    EXPECT_THAT(driver.text, HasSubstr("outside its 1x4096 view"));
    const auto [crashing, next] = hang_and_wait_behind(a);
    kill(worker_of_a, SIGSEGV);
    EXPECT_EQ(driver.wait(crashing), EFAULT);
    EXPECT_THAT(driver.text, HasSubstr("crashed"));
    EXPECT_EQ(driver.wait(next), 0) << driver.text;
    EXPECT_EQ(driver.wait(act(b, 3)), 0);
    ASSERT_EQ(driver.wait(act(a, 1)), 0) << driver.text;

    const auto [hung, behind] = hang_and_wait_behind(a);
    EXPECT_EQ(driver.wait(act(b, 3)), 0);
    EXPECT_THAT(driver.contents(b, 1, size), Each(6));
    EXPECT_FALSE(driver.ended(hung));
    driver.notify({}, HET_OP_CANCEL, hung);
    EXPECT_EQ(driver.wait(hung), ECANCELED);
    EXPECT_EQ(driver.wait(behind), 0) << driver.text;
    EXPECT_THAT(driver.contents(a, 1, size), Each(2));
}

/// Confines the process in `folder`/own, and exits with a bit for each check that fails.
[[noreturn]] void try_confined(const fs::path &folder) {
    fs::current_path(folder / "own");
    worker::confine([] {});
    const std::array good{
        open("scratch", O_CREAT | O_WRONLY | O_TRUNC, S_IRWXU) >= 0 &&
            std::ofstream(fmt::format("/proc/self/task/{}/comm", gettid())).is_open(),
        open("../private", O_RDONLY) < 0,
        open("../new", O_CREAT | O_WRONLY, S_IRWXU) < 0,
        truncate("../private", 0) < 0 && open("scratch", O_RDONLY | O_TRUNC) < 0,
        socket(AF_UNIX, SOCK_STREAM, 0) < 0,
        kill(getppid(), 0) < 0,
        setsid() < 0 && errno == ENOSYS,
        geteuid() != 0};
    int status = 0;
    for (const bool passed : good) {
        status = (2 * status) + (passed ? 0 : 1);
    }
    _exit(status);
}

TEST(ConfinementDeathTest, LeavesOnlyTheCurrentFolder) {
    GTEST_FLAG_SET(death_test_style, "threadsafe");
    std::string folder = testing::TempDir() + "het-confine-XXXXXX";
    // The test's process runs anew up to here, and has to use the same folder.
    if (const char *parents = getenv("HET_TEST_FOLDER")) {
        folder = parents;
    } else {
        ASSERT_TRUE(mkdtemp(folder.data()));
        fs::create_directory(folder + "/own");
        std::ofstream(folder + "/private") << "text";
        setenv("HET_TEST_FOLDER", folder.c_str(), 1);
    }
    EXPECT_EXIT(try_confined(folder), testing::ExitedWithCode(0), "");
    unsetenv("HET_TEST_FOLDER");
    fs::remove_all(folder);
}

/// Its memory holds three of the tests' matrices.
class Discrete : public Workers {
protected:
    Discrete() : Workers(true) {}
};

TEST_F(Discrete, AFullDeviceEvictsIdleCopiesAndLosesNothing) {
    std::vector<float> ones(size, 1);
    for (const Where where : {a, b}) {
        for (std::uint64_t memory = 1; memory <= 4; ++memory) {
            ASSERT_EQ(driver.alloc(where, memory, 1, size), 0);
        }
        ASSERT_EQ(driver.move(where, HET_OP_UPLOAD, 1, ones), 0);
    }
    ASSERT_EQ(add(a, 1, 2), 0) << driver.text;
    ASSERT_EQ(add(a, 2, 3), 0);
    ASSERT_EQ(add(a, 1, 3), 0);
    EXPECT_EQ(processor.store().evictions(), 0);
    ASSERT_EQ(add(a, 3, 4), 0);
    ASSERT_EQ(add(a, 1, 4), 0);
    EXPECT_EQ(processor.store().evictions(), 1); // the longest unused, which is 2
    ASSERT_EQ(add(b, 1, 2), 0);
    ASSERT_EQ(add(b, 2, 3), 0);
    ASSERT_EQ(add(a, 2, 4), 0);
    ASSERT_EQ(driver.move(a, HET_OP_UPLOAD, 4, std::span(ones).first(1)), 0);
    std::vector<float> wanted(size, 4);
    wanted[0] = 1;
    EXPECT_EQ(driver.contents(a, 4, size), wanted);
    EXPECT_THAT(driver.contents(a, 3, size), Each(2));
    EXPECT_THAT(driver.contents(b, 3, size), Each(1));

    ASSERT_EQ(driver.alloc(a, 5, 3, size), 0);
    EXPECT_EQ(add(a, 1, 5), ENOMEM);
    EXPECT_EQ(add(a, 1, 2), 0);
}

TEST_F(Discrete, AWorkersCopiesAreEvictedUnlessItHangsAndDieWithIt) {
    prepare(a);
    for (std::uint64_t memory = 1; memory <= 3; ++memory) {
        ASSERT_EQ(driver.alloc(b, memory, 1, size), 0);
    }
    ASSERT_EQ(driver.wait(act(a, 4)), 0) << driver.text;
    ASSERT_EQ(add(b, 1, 2), 0);
    ASSERT_EQ(add(b, 1, 3), 0);
    EXPECT_EQ(processor.store().evictions(), 1);
    EXPECT_THAT(driver.contents(a, 1, size), Each(4));

    const auto [hung, behind] = hang_and_wait_behind(a);
    EXPECT_EQ(add(b, 1, 2), 0);
    EXPECT_EQ(add(b, 2, 3), 0);
    driver.notify({}, HET_OP_CANCEL, behind);
    EXPECT_EQ(driver.wait(behind), ECANCELED);
    driver.notify({}, HET_OP_CANCEL, hung);
    EXPECT_EQ(driver.wait(hung), ECANCELED);

    std::vector<float> values(size, 9);
    EXPECT_EQ(driver.move(a, HET_OP_DOWNLOAD, 1, values), ENODATA);
    EXPECT_EQ(driver.move(a, HET_OP_UPLOAD, 1, std::span(values).first(1)), ENODATA);
    ASSERT_EQ(driver.move(a, HET_OP_UPLOAD, 1, values), 0);
    ASSERT_EQ(driver.wait(act(a, 1)), 0) << driver.text;
    EXPECT_THAT(driver.contents(a, 1, size), Each(10));
}

} // namespace
} // namespace het::devd
