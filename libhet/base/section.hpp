// SPDX-License-Identifier: MIT
// What the program's fork() and exit() wait for. libhet's threads go on during both, so without
// this a child would inherit a library in mid-load, and an exit would destroy what they are using.
//
// Every wait here has a time limit, so that a mistake costs a delay and never a deadlock.
#pragma once

#include <cstdint>
#include <functional>
#include <list>

namespace het::core {

/// While it lives, its thread is in code that an exit() waits for. Once the process is exiting, a
/// new one waits instead of beginning.
class Section {
public:
    enum Kind : std::uint8_t {
        library, ///< loads, starts or holds the locks of a library; a fork() waits for it too
        command, ///< a built-in kernel or a device's command
        user,    ///< the program's own kernel, which may never end
    };

    explicit Section(Kind kind);
    Section(const Section &) = delete;
    Section &operator=(const Section &) = delete;
    ~Section();

private:
    Kind kind_;
};

/// Whether exit() has begun with libhet in use. Vendors' libraries may be half destroyed by now.
bool exiting();

/// For a call that waits for libhet's threads. If the program makes it from a static destructor or
/// an exit handler, sections may begin again for as long as this lives.
class ResumeDuringExit {
public:
    ResumeDuringExit();
    ResumeDuringExit(const ResumeDuringExit &) = delete;
    ResumeDuringExit &operator=(const ResumeDuringExit &) = delete;
    ~ResumeDuringExit();

private:
    bool resumed_;
};

/// While it lives, an exit() calls these, before any of the program's destructors if it can.
class ExitHook {
public:
    struct Calls {
        std::function<bool()> busy;   ///< exit() waits a little while this holds
        std::function<void()> paused; ///< once no section is under way
    };

    explicit ExitHook(Calls calls);
    ExitHook(const ExitHook &) = delete;
    ExitHook &operator=(const ExitHook &) = delete;
    ~ExitHook();

private:
    std::list<Calls>::iterator entry_;
};

} // namespace het::core
