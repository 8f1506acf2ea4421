// SPDX-License-Identifier: MIT
#include "engines/cuda/source/cache.hpp"

#include "engines/cuda/source/nvrtc.hpp"

#include <gtest/gtest.h>
#include <unistd.h>

#include <fstream>

namespace het::core::cuda {
namespace {

namespace fs = std::filesystem;

class Cache : public testing::Test {
protected:
    ~Cache() override { fs::remove_all(folder); }

    [[nodiscard]] std::vector<fs::path> files() const {
        return {fs::directory_iterator(folder / "cuda"), fs::directory_iterator()};
    }

    fs::path folder = fs::path(testing::TempDir()) / ("het-cubins-" + std::to_string(getpid()));
    CompilationUnit unit{"k", "__global__ void k(float *x) { *x += *x * *x; }", "k", {}};
};

TEST_F(Cache, CompilesEachUnitOnce) {
    const Cubin first = compile_unit(unit, 90, folder);
    ASSERT_EQ(files().size(), 1);
    const fs::path file = files().front();
    const auto long_ago = fs::last_write_time(file) - std::chrono::hours(1);
    fs::last_write_time(file, long_ago);

    const Cubin second = compile_unit(unit, 90, folder);
    EXPECT_EQ(second.symbol, first.symbol);
    EXPECT_EQ(second.image, first.image);
    EXPECT_EQ(second.ptx, first.ptx);
    EXPECT_NE(second.ptx.find(".entry " + second.symbol), std::string::npos);
    EXPECT_EQ(fs::last_write_time(file), long_ago);
}

TEST_F(Cache, AGpuThatNvrtcDoesNotKnowGetsPtx) {
    for (int round = 0; round < 2; ++round) {
        const Cubin cubin = compile_unit(unit, 990, folder);
        EXPECT_EQ(cubin.image, cubin.ptx);
        EXPECT_NE(cubin.image.find(".entry " + cubin.symbol), std::string::npos);
    }
    EXPECT_THROW(compile_unit(unit, 10, folder), std::runtime_error);
}

TEST_F(Cache, TellsApartAllThatChangesTheCode) {
    compile_unit(unit, 90, folder);
    compile_unit(unit, 80, folder);
    unit.options = {"--fmad=false"};
    compile_unit(unit, 80, folder);
    unit.text += "__global__ void other() {}";
    compile_unit(unit, 80, folder);
    unit.entry = "other";
    EXPECT_EQ(compile_unit(unit, 80, folder).symbol, "_Z5otherv");
    EXPECT_EQ(files().size(), 5);
}

TEST_F(Cache, MissesADamagedEntry) {
    const CacheEntry entry(folder, "key");
    for (const int length : {0, 10, 40, 100}) {
        entry.store({"symbol", std::string("image\n\0", 7)});
        ASSERT_EQ(entry.load().value_or(Cubin{}).image, std::string("image\n\0", 7));
        fs::resize_file(files().front(), length);
        EXPECT_FALSE(entry.load()) << length;
    }
}

TEST_F(Cache, WorksWithoutAPlaceToWrite) {
    std::ofstream(folder) << "a file where the folder should be";
    EXPECT_EQ(compile_unit(unit, 90, folder).symbol, "_Z1kPf");
}

} // namespace
} // namespace het::core::cuda
