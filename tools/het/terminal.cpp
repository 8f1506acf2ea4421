// SPDX-License-Identifier: MIT
#include "terminal.hpp"

#include <poll.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <string>
#include <thread>

namespace het::cli {
namespace {

bool put(std::string_view text) {
    return std::fwrite(text.data(), 1, text.size(), stdout) == text.size() &&
           std::fflush(stdout) == 0;
}

} // namespace

Terminal::Terminal(bool live) {
    termios mode{};
    if (!live || isatty(STDOUT_FILENO) == 0 || tcgetattr(STDIN_FILENO, &mode) != 0) {
        return;
    }
    sigset_t taken;
    sigemptyset(&taken);
    for (const int signal : {SIGINT, SIGTERM, SIGQUIT, SIGHUP, SIGWINCH}) {
        sigaddset(&taken, signal);
    }
    sigprocmask(SIG_BLOCK, &taken, nullptr);
    signals_ = core::Descriptor(signalfd(-1, &taken, SFD_CLOEXEC));
    before_ = mode;
    mode.c_lflag &= ~static_cast<tcflag_t>(ICANON | ECHO);
    mode.c_cc[VMIN] = 1;
    mode.c_cc[VSUSP] = _POSIX_VDISABLE; // the shell would get the screen as it is
    tcsetattr(STDIN_FILENO, TCSANOW, &mode);
    put("\033[?1049h\033[?25l");
}

Terminal::~Terminal() {
    if (before_) {
        put("\033[?25h\033[?1049l");
        tcsetattr(STDIN_FILENO, TCSANOW, &*before_);
    }
}

bool Terminal::show(std::string_view frame) const {
    if (!before_) {
        return put(frame) && put("\n");
    }
    winsize size{};
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) != 0 || size.ws_row == 0 || size.ws_col == 0) {
        size = {.ws_row = 24, .ws_col = 80};
    }
    std::string screen = "\033[H";
    for (unsigned row = 1; row < size.ws_row && !frame.empty(); ++row) {
        const std::string_view line = frame.substr(0, frame.find('\n'));
        frame.remove_prefix(std::min(frame.size(), line.size() + 1));
        screen.append("\033[K").append(line.substr(0, size.ws_col)).append("\n");
    }
    return put(screen + "\033[Jq quits; ~ is modelled");
}

bool Terminal::pause(std::chrono::duration<double> time) const {
    if (!before_) {
        std::this_thread::sleep_for(time);
        return true;
    }
    std::array<pollfd, 2> sources{{{STDIN_FILENO, POLLIN}, {signals_.get(), POLLIN}}};
    poll(sources.data(), sources.size(), static_cast<int>(time.count() * 1000));
    if (signalfd_siginfo signal{}; sources[1].revents != 0) {
        return read(signals_.get(), &signal, sizeof signal) > 0 && signal.ssi_signo == SIGWINCH;
    }
    char key = 0;
    return sources[0].revents == 0 ||
           (read(STDIN_FILENO, &key, 1) == 1 && key != 'q' && key != 'Q');
}

} // namespace het::cli
