// SPDX-License-Identifier: MIT
#include "unit/source/compile.hpp"

#include <sys/wait.h>

#include <csignal>

namespace het::core::source {
namespace {

namespace fs = std::filesystem;
using CacheTest = WithFolder;

TEST_F(CacheTest, MissesADamagedOrMisplacedEntry) {
    const Cache cache(folder);
    cache.store("one", "first value");
    const fs::path first = files().at(0);
    EXPECT_EQ(cache.load("one"), "first value");
    EXPECT_EQ(cache.load("two"), std::nullopt);

    cache.store("two", "other value");
    const auto both = files();
    fs::copy_file(first, both.at(both[0] == first ? 1 : 0), fs::copy_options::overwrite_existing);
    EXPECT_EQ(cache.load("two"), std::nullopt);
    fs::resize_file(first, fs::file_size(first) - 1);
    EXPECT_EQ(cache.load("one"), std::nullopt);
}

TEST_F(CacheTest, WorksWithoutAPlaceToWrite) {
    for (const char *place : {"", "/dev/null/cache"}) {
        const Cache cache(place);
        cache.store("key", "value");
        EXPECT_EQ(cache.load("key"), std::nullopt);
    }
}

TEST_F(CacheTest, StaysWithinItsCapacityAndKeepsWhatIsUsed) {
    constexpr std::size_t entry = 10'000;
    constexpr std::size_t capacity = 64 * entry;
    const Cache cache(folder, capacity);
    cache.store("used", std::string(entry, 'u'));
    for (int index = 0; index < 300; ++index) {
        ASSERT_TRUE(cache.load("used")) << index;
        cache.store(std::to_string(index), std::string(entry, 'x'));
    }
    EXPECT_THAT(files().size(),
                testing::AllOf(testing::Le(capacity / entry), testing::Gt(capacity / entry / 2)));
}

TEST_F(CacheTest, GivesOnlyWholeValuesWhileWritersAreKilled) {
    const Cache cache(folder);
    const auto value_of = [](char letter) { return std::string(200'000, letter); };
    int hits = 0;
    for (int round = 0; round < 10; ++round) {
        std::array<pid_t, 2> writers{};
        for (pid_t &writer : writers) {
            for (writer = fork(); writer == 0;) {
                cache.store("key", value_of(&writer == writers.data() ? 'a' : 'b'));
            }
        }
        for (const int wanted = hits + 3; hits < wanted;) {
            if (const auto value = cache.load("key")) {
                EXPECT_TRUE(*value == value_of('a') || *value == value_of('b'));
                ++hits;
            }
        }
        for (const pid_t writer : writers) {
            kill(writer, SIGKILL);
            waitpid(writer, nullptr, 0);
        }
        EXPECT_TRUE(cache.load("key"));
    }
}

TEST_F(CacheTest, AKernelIsReadAgainWhenAnIncludeOrAnOptionChanges) {
    const Compiler compiler(HET_PLUGINS, folder / "cache");
    const auto size_with = [&](const std::string &options) {
        const Source source{"#include <type.h>\nkernel void k(T x) {}", "k",
                            fmt::format("-I{0}/near -I{0}/far {1}", folder.string(), options)};
        return SourceKernel(compiler, source).signature().params.at(0).size;
    };
    const auto write = [&](const char *place, const char *text) {
        fs::create_directories(folder / place);
        std::ofstream(folder / place / "type.h") << "#ifndef T\n#define T " << text << "\n#endif\n";
    };
    write("far", "char");
    EXPECT_EQ(size_with(""), 1);
    write("far", "long");
    EXPECT_EQ(size_with(""), 8);
    EXPECT_EQ(size_with("-DT=short"), 2);
    write("near", "int");
    EXPECT_EQ(size_with(""), 4);
}

TEST_F(CacheTest, AWarmProgramNeedsNoHelper) {
    const Source source{"kernel void k(global int *x) { *x = 1; }", "k"};
    const auto code_from = [&](const fs::path &plugins) {
        return SourceKernel(Compiler(plugins, folder / "cache"), source)
            .cpu_code({}, {1, 1, 1})
            .image;
    };
    fs::copy_file(HET_PLUGINS "/het-compile.version", folder / "het-compile.version");
    EXPECT_THAT([&] { code_from(folder); }, fails_with(ELIBACC, "het-compile can't start"));
    const std::string code = code_from(HET_PLUGINS);
    EXPECT_EQ(code_from(folder), code);

    std::ofstream(folder / "het-compile.version") << "another compiler";
    EXPECT_THAT([&] { code_from(folder); }, fails_with(ELIBACC, "het-compile can't start"));
}

} // namespace
} // namespace het::core::source
