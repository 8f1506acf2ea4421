// SPDX-License-Identifier: MIT
#pragma once

#include "base/affinity.hpp"
#include "base/numa.hpp"

#include <pthread.h>

#include <csignal>
#include <system_error>
#include <thread>

namespace het::core {

/// Starts one of the library's threads, which never gets a signal that was meant for the program,
/// and isn't tied to the NUMA node or the OpenMP place of the thread that starts it.
template <class Body> std::jthread start_thread(const char *name, Body body) {
    struct Blocked {
        Blocked() {
            sigset_t all;
            sigfillset(&all);
            for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS, SIGPROF}) {
                sigdelset(&all, fault);
            }
            pthread_sigmask(SIG_BLOCK, &all, &before);
        }
        ~Blocked() { pthread_sigmask(SIG_SETMASK, &before, nullptr); }
        sigset_t before{};
    } const blocked;
    const numa::Unbound unbound;
    try {
        return std::jthread([name, cpus = openmp_cpus(), body = std::move(body)] {
            pthread_setname_np(pthread_self(), name);
            if (!cpus.empty()) {
                bind_thread(cpus);
            }
            body();
        });
    } catch (const std::system_error &error) {
        throw std::system_error(
            error.code(),
            "het can't start a thread, as the process is at its limit of threads or of memory");
    }
}

} // namespace het::core
