// SPDX-License-Identifier: MIT
// Random kernels against an interpreter. --gtest_random_seed=N gives other kernels.
#include "unit/source/random_kernel.hpp"

#include "api/boundary.hpp"
#include "support/context.hpp"
#include "support/model_device.hpp"

#include <set>

namespace het::test {
namespace {

constexpr unsigned kernels = 40;
constexpr unsigned analysed_jobs = 40; ///< of each kernel
constexpr unsigned executed_jobs = 2;

/// A job's sizes and data. x and y are views of one shape.
struct Problem {
    Problem(unsigned dims, std::mt19937 &random) {
        const auto below = [&](unsigned limit) { return static_cast<int>(random() % limit); };
        group = {1 << below(5), dims == 2 ? 1 + below(3) : 1};
        range = {group[0] * (2 + below(5)), dims == 2 ? group[1] * (2 + below(4)) : 1};
        const bool matrix = dims == 2 || below(4) == 0;
        const int spare = below(3) == 0 ? 0 : below(300);
        view = {0, static_cast<std::uint64_t>(matrix ? 0 : below(3)),
                static_cast<std::uint64_t>(matrix ? range[1] + spare / 4 : 1),
                static_cast<std::uint64_t>(range[0] * (dims == 1 ? 2 : 1) +
                                           (matrix ? spare % 5 : spare))};
        pitch = view.col + view.cols + (below(4) == 0 ? 3 : 0);
        scalars = {below(2) == 0 ? range[0] - below(3) : below(range[0] + 4), below(9),
                   static_cast<int>(pitch)};
        for (std::vector<int> &array : arrays) {
            array.resize(view.rows * pitch);
            std::ranges::generate(array, [&] { return below(range[0]); });
        }
    }

    /// Where in the buffer, if it is in the view.
    [[nodiscard]] std::optional<std::size_t> place_of(std::int64_t index) const {
        const auto at = static_cast<std::uint64_t>(index);
        const bool inside =
            index >= 0 &&
            (view.rows == 1 ? at < view.cols : at / pitch < view.rows && at % pitch < view.cols);
        return inside ? std::optional(view.col + at) : std::nullopt;
    }

    std::array<int, 2> range{}, group{};
    std::array<int, 3> scalars{};
    core::Rect view;
    std::uint64_t pitch = 0;
    std::array<std::vector<int>, 3> arrays; ///< by Machine::Array
};

/// What the work-items do, one after another.
struct Trace {
    struct Entry {
        std::array<int, 2> id;
        Machine::Access access;
        std::optional<std::size_t> place;
    };

    Trace(const RandomKernel &kernel, Problem problem) {
        std::map<std::size_t, std::set<std::array<int, 2>>> users;
        for (int index = 0; index < problem.range[0] * problem.range[1]; ++index) {
            Machine machine{problem.scalars,
                            {index % problem.range[0], index / problem.range[0]},
                            problem.group};
            machine.reach = [&](const Machine::Access &access) -> int * {
                const auto place =
                    entries.emplace_back(Entry{machine.id, access, problem.place_of(access.index)})
                        .place;
                leaves_a_view |= !place;
                if (place && access.array == Machine::y) {
                    users[*place].insert(machine.id);
                }
                if (place && access.writes) {
                    written.insert(*place);
                }
                return place ? &problem.arrays.at(access.array)[*place] : nullptr;
            };
            kernel.run(machine);
            undefined |= machine.overflowed;
        }
        races = std::ranges::any_of(written,
                                    [&](std::size_t place) { return users[place].size() > 1; });
        result = problem.arrays[Machine::y];
    }

    std::vector<Entry> entries;
    std::set<std::size_t> written;
    std::vector<int> result;
    bool leaves_a_view = false, races = false, undefined = false;
};

core::JobDesc task_for(const AnyKernel &kernel, unsigned dims, const Problem &problem) {
    core::ShortList<core::Arg> args(3);
    for (std::size_t index = 0; index < 3; ++index) {
        args[index].set(HET_I32, problem.scalars.at(index));
        args.push_back({.kind = HET_ARG_BUFFER,
                        .type = HET_I32,
                        .buffer = std::make_shared<core::Buffer>(
                            core::Shape{HET_I32, 4, problem.view.rows, problem.pitch}),
                        .view = problem.view});
    }
    const auto extent = [](const std::array<int, 2> &sizes) {
        return core::Extent{static_cast<std::uint64_t>(sizes[0]),
                            static_cast<std::uint64_t>(sizes[1]), 1};
    };
    return core::make_desc(kernel.get()->kernel, std::move(args),
                           {dims, extent(problem.range), extent(problem.group)});
}

bool is_touched(const core::Arg &arg, const core::Slice &slice, std::size_t place,
                std::uint64_t pitch) {
    return std::ranges::any_of(core::touched(arg, slice), [&](const core::Rect &rect) {
        return core::contains(rect, {place / pitch, place % pitch, 1, 1});
    });
}

void expect_covered(const core::JobDesc &desc, const Problem &problem, const Trace &trace) {
    for (const auto &[id, access, place] : trace.entries) {
        const core::Arg &arg = desc.args[3 + access.array];
        const auto group_of = [&, &id = id](unsigned dim) {
            return id.at(dim) / problem.group.at(dim);
        };
        const core::Slice own =
            desc.slice.cut(0, group_of(0), group_of(0) + 1).cut(1, group_of(1), group_of(1) + 1);
        ASSERT_TRUE(place ? is_touched(arg, own, *place, problem.pitch) : !arg.inferred->bounded)
            << "work-item " << id[0] << ", " << id[1] << " at " << access.index << " of array "
            << +access.array;
        ASSERT_TRUE(!place || (access.writes ? core::writes(arg.use) : core::reads(arg.use)));
    }
    const core::Arg &output = desc.args.back();
    if (output.use == HET_WRITE && !trace.leaves_a_view) {
        ASSERT_EQ(trace.written.size() * sizeof(int), core::touched_bytes(output, desc.slice))
            << "not all is written";
    }
}

class RandomKernels : public testing::Test {
protected:
    static Context with_a_model() {
        const auto model = std::make_shared<Model>();
        model->takes_source = true;
        return make_context({.models = {model}});
    }

    /// The host's cores run all of it, or else its second half and a modelled device the first.
    std::vector<int> execute(const AnyKernel &kernel, const core::JobDesc &desc,
                             const Problem &problem, bool in_slices) {
        std::vector<Buffer<int>> buffers;
        for (const std::vector<int> &array : problem.arrays) {
            std::ranges::copy(
                array,
                buffers.emplace_back(context, problem.view.rows, problem.pitch).write().begin());
        }
        const auto view = [&](std::size_t index) {
            return buffers[index].tile(0, problem.view.col, problem.view.rows, problem.view.cols);
        };
        const auto range_of = [&](const core::Extent &sizes) {
            return desc.slice.dims == 1 ? Range(sizes[0]) : Range(sizes[0], sizes[1]);
        };
        const unsigned dim = desc.split_dim.value_or(0);
        const std::uint64_t parts =
            in_slices ? std::min<std::uint64_t>(desc.slice.groups(dim), 2) : 1;
        for (std::uint64_t part = 0; part < parts; ++part) {
            const std::uint64_t middle = desc.slice.groups(dim) / parts;
            const core::Slice slice =
                desc.slice.cut(dim, part * middle, part + 1 < parts ? middle : UINT32_MAX);
            context
                .submit(kernel,
                        {.range = range_of(slice.range),
                         .group = range_of(slice.group),
                         .device = context.device(in_slices && part == 0 ? "model0" : "cpu0"),
                         .part_begin = range_of(slice.begin),
                         .part_end = range_of(slice.end)},
                        problem.scalars[0], problem.scalars[1], problem.scalars[2], view(0),
                        view(1), view(2))
                .wait();
        }
        return contents(buffers.back());
    }

    void try_kernel(unsigned seed) {
        const RandomKernel generated(seed);
        SCOPED_TRACE(generated.source);
        const auto kernel = AnyKernel::opencl("k", generated.source, "-DKEPT=");
        const auto with_all_reads = AnyKernel::opencl("k", generated.source, "-DKEPT=volatile");
        std::mt19937 random(seed);
        unsigned executed = 0;
        bool faulted = false;
        for (unsigned job = 0; job < analysed_jobs && !HasFailure(); ++job) {
            const Problem problem(generated.dims, random);
            const Trace trace(generated, problem);
            if (trace.undefined) {
                continue;
            }
            SCOPED_TRACE(
                fmt::format("seed {}, job {}: n={} m={} w={}, range {}x{}, group {}x{}, view {}x{}",
                            seed, job, problem.scalars[0], problem.scalars[1], problem.scalars[2],
                            problem.range[0], problem.range[1], problem.group[0], problem.group[1],
                            problem.view.rows, problem.view.cols));
            const core::JobDesc desc = task_for(kernel, generated.dims, problem);
            expect_covered(task_for(with_all_reads, generated.dims, problem), problem, trace);
            splittable += desc.split_dim ? 1 : 0;
            only_written += desc.args.back().use == HET_WRITE ? 1 : 0;
            if (!trace.leaves_a_view && !trace.races && executed++ < executed_jobs) {
                EXPECT_EQ(execute(kernel, desc, problem, false), trace.result);
                EXPECT_EQ(execute(kernel, desc, problem, true), trace.result);
                ++compared;
            } else if (trace.leaves_a_view && !trace.races && !std::exchange(faulted, true)) {
                expect_stopped(kernel, desc, problem, trace);
            }
        }
    }

    /// A read whose value is never used may have been compiled away.
    void expect_stopped(const AnyKernel &kernel, const core::JobDesc &desc, const Problem &problem,
                        const Trace &trace) {
        try {
            execute(kernel, desc, problem, false);
            EXPECT_TRUE(std::ranges::none_of(
                trace.entries, [](const auto &each) { return !each.place && each.access.writes; }));
        } catch (const Error &error) {
            EXPECT_EQ(error.code(), EFAULT) << error.what();
            ++stopped;
        }
    }

    Context context = with_a_model();
    unsigned splittable = 0, only_written = 0, compared = 0, stopped = 0;
};

TEST_F(RandomKernels, FootprintsCoverTheirAccessesAndSplitsGiveTheSerialResult) {
    for (unsigned index = 0; index < kernels && !HasFailure(); ++index) {
        try_kernel((GTEST_FLAG_GET(random_seed) * kernels) + index);
    }
    // Footprints that were always the whole view would cover everything too.
    EXPECT_GT(splittable, kernels * analysed_jobs / 4);
    EXPECT_GT(only_written, kernels * analysed_jobs / 20);
    EXPECT_GT(compared, kernels);
    EXPECT_GT(stopped, kernels / 10);
}

} // namespace
} // namespace het::test
