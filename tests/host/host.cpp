// SPDX-License-Identifier: MIT
// het-test-host MODE [NUMBER]: a program that does to libhet what real programs do. It exits with 3
// after an error of het's, whose message it prints.
#include <het/het.hpp>

#include <dlfcn.h>
#include <sched.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <fstream>
#include <functional>
#include <iostream>
#include <map>
#include <mutex>
#include <set>
#include <thread>

/// The program's own CBLAS, which het must not call.
extern "C" void cblas_sgemm() { std::abort(); }

namespace {

using namespace std::chrono_literals;

constexpr std::size_t side = 400;

void require(bool condition) {
    if (!condition) {
        std::puts("a wrong result");
        std::exit(1);
    }
}

/// exit() frees these, while jobs may still be reading them.
std::vector<float> ones(side *side, 1);
const std::vector<float> table(1 << 20, 2);

struct Products {
    explicit Products(const het_context_desc &desc = {sizeof desc}) : context(desc) {}

    void submit(int count) {
        for (int job = 0; job < count; ++job) {
            het::gemm(context, a, a, c);
        }
    }
    void check() const { require(std::ranges::count(c.read(), side) == side * side); }

    het::Context context;
    het::Buffer<float> a{context, ones, side, side};
    het::Buffer<float> c{context, side, side};
};

void products(int count) {
    Products work;
    work.submit(count);
    work.check();
}

void exit_with_products(int count) {
    Products work;
    work.submit(count);
    std::exit(0);
}

void exit_with_source(int count) {
    Products work;
    const auto kernel = het::AnyKernel::opencl(
        "k", "kernel void k(global float *x) { x[get_global_id(0)] = sin(x[0]); }");
    for (int job = 0; job < count; ++job) {
        work.context.submit(kernel, side * side, work.c);
    }
    std::exit(0);
}

/// Prints what OpenCL C, and a look at all devices, have left in the process.
void leave_no_trace(int count) {
    const auto handlers = [] {
        std::vector<void (*)(int)> all;
        for (int number = 1; number < NSIG; ++number) {
            struct sigaction action{};
            sigaction(number, nullptr, &action);
            all.push_back(action.sa_handler);
        }
        return all;
    };
    het::Context context;
    const het::Buffer<int> x(context, 1);
    std::ignore = context.devices();
    const auto before = handlers();
    for (int index = 1; index <= count; ++index) {
        context
            .submit(het::AnyKernel::opencl("k", "kernel void k(global int *x) { *x += N; }",
                                           "-DN=" + std::to_string(index)),
                    1, x)
            .wait();
    }
    std::cout << (handlers() != before ? "handlers\n" : "")
              << (x.read()[0] != count * (count + 1) / 2 ? "wrong\n" : "");
    std::size_t code_bytes = 0;
    std::ifstream maps("/proc/self/maps");
    for (std::string line; std::getline(maps, line);) {
        if (line.find("LLVM") != std::string::npos || line.find("pocl") != std::string::npos) {
            std::cout << line << '\n';
        }
        if (line.find("r-xp 00000000 00:00 0") != std::string::npos &&
            line.find('[') == std::string::npos) {
            code_bytes += std::stoul(line.substr(line.find('-') + 1), nullptr, 16) -
                          std::stoul(line, nullptr, 16);
        }
    }
    std::cout << code_bytes / sysconf(_SC_PAGESIZE) << " pages of code\n";
}

void exit_with_functors(int count) {
    Products work;
    const auto kernel =
        het::cpu_kernel("look_up", [](het::Item i, het::InOut<float> x) { x[i] += table[i]; });
    for (int job = 0; job < count; ++job) {
        work.context.submit(kernel, side * side, work.c.each());
    }
    std::exit(0);
}

void exit_with_an_endless_job(int /*count*/) {
    het::Context context;
    context.submit(het::cpu_kernel("endless", [](het::Item) { std::this_thread::sleep_for(1h); }),
                   {});
    std::exit(0);
}

void exit_with_a_failure(int /*count*/) {
    Products work;
    het::potrf(work.context, work.c);
    std::exit(0);
}

/// Its destructor runs during exit(), and must still get its results.
void finish_in_a_static_destructor(int count) {
    struct Checked : Products {
        ~Checked() {
            submit(1);
            check();
            std::puts("checked");
        }
    };
    static Checked work;
    work.submit(count);
}

void fork_during_work(int microseconds) {
    Products work;
    work.submit(6);
    std::this_thread::sleep_for(std::chrono::microseconds(microseconds));
    if (fork() == 0) {
        alarm(60);
        products(1);
        std::exit(0);
    }
    int status = -1;
    wait(&status);
    require(status == 0);
    work.check();
}

void many_threads(int threads) {
    Products work({.struct_size = sizeof(het_context_desc),
                   .engines = "cpu",
                   .cpu_threads = static_cast<unsigned>(threads)});
    std::vector<het::Buffer<float>> results;
    for (int job = 0; job < 2 * threads; ++job) {
        het::gemm(work.context, work.a, work.a, results.emplace_back(work.context, side, side));
    }
    require(std::ranges::all_of(results, [](const auto &each) { return each.read()[0] == side; }));
}

int cpus_of_this_thread() {
    cpu_set_t mask;
    sched_getaffinity(0, sizeof mask, &mask);
    return CPU_COUNT(&mask);
}

/// Prints the CPUs of the main thread, het's cores, and the CPUs that a worker may use.
void beside_openmp(int /*count*/) {
    require(dlopen("libgomp.so.1", RTLD_NOW) != nullptr);
    het::Context context;
    int of_worker = 0;
    const auto look =
        het::cpu_kernel("look", [&](het::Item) { of_worker = cpus_of_this_thread(); });
    require(context.submit(look, {}).wait_for(60s));
    std::printf("%d %u %d\n", cpus_of_this_thread(), context.device("cpu0").info().units,
                of_worker);
}

} // namespace

int main(int count, char **words) try {
    const std::map<std::string, std::function<void(int)>> modes{
        {"products", products},
        {"exit-products", exit_with_products},
        {"exit-source", exit_with_source},
        {"exit-functors", exit_with_functors},
        {"exit-endless", exit_with_an_endless_job},
        {"exit-failure", exit_with_a_failure},
        {"exit-thread", [](int jobs) { std::thread(exit_with_products, jobs).join(); }},
        {"static", finish_in_a_static_destructor},
        {"fork", fork_during_work},
        {"threads", many_threads},
        {"source", leave_no_trace},
        {"openmp", beside_openmp}};
    modes.at(words[1])(count > 2 ? std::stoi(words[2]) : 1);
} catch (const het::Error &error) {
    std::puts(error.what());
    return 3;
}
