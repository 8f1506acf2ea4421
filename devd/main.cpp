// SPDX-License-Identifier: MIT
// het-devd: the device behind het.ko.
#include "daemon.hpp"

int main(int argc, char **argv) { return het::devd::run_daemon(argc, argv); }
