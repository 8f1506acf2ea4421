// SPDX-License-Identifier: MIT
#include "worker/confine.hpp"

#include "base/error.hpp"
#include "base/paths.hpp"
#include "checked.hpp"

#include <fcntl.h>
#include <grp.h>
#include <linux/landlock.h>
#include <seccomp.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include <csignal>
#include <fstream>
#include <sstream>

namespace het::devd::worker {
namespace {

namespace fs = std::filesystem;

/// With a process id added, a user that no account, container or other worker has.
constexpr uid_t first_user = 0x70000000;
constexpr rlim_t max_own_data = rlim_t{4} << 30U;
constexpr rlim_t max_file_size = 256U << 20U;
constexpr rlim_t max_threads = 1024;
constexpr __u64 landlock_truncate = 1U << 14U; ///< newer than Debian 12's headers

/// What compilers, their linker and the GPUs' libraries need. None of them reaches a socket,
/// another process or a file's owner and mode, or leaves the process group.
constexpr const char *allowed_calls =
    "access alarm arch_prctl brk chdir clock_getres clock_gettime clock_nanosleep close "
    "close_range dup "
    "dup2 dup3 epoll_create1 epoll_ctl epoll_pwait epoll_wait eventfd2 execve exit exit_group "
    "faccessat faccessat2 fadvise64 fallocate fdatasync flock fstat fstatfs fsync ftruncate futex "
    "get_mempolicy getcpu getcwd getdents64 getegid geteuid getgid getpgrp getpid getppid "
    "getrandom getrlimit getrusage gettid gettimeofday getuid ioctl link linkat lseek lstat "
    "madvise mbind membarrier memfd_create mincore mkdir mkdirat mmap mprotect mremap munmap "
    "nanosleep newfstatat pipe pipe2 poll ppoll pread64 pselect6 pwrite64 read "
    "readlink readlinkat readv recvfrom recvmsg rename renameat renameat2 restart_syscall rmdir "
    "rseq rt_sigaction rt_sigprocmask rt_sigreturn sched_get_priority_max sched_get_priority_min "
    "sched_getaffinity sched_yield select sendmsg sendto set_mempolicy set_robust_list "
    "set_tid_address sigaltstack stat statfs statx symlink symlinkat sysinfo time times umask "
    "uname unlink unlinkat vfork wait4 waitid write writev";

std::vector<fs::path> readable_paths() {
    std::vector<fs::path> paths{"/usr",
                                "/lib",
                                "/lib64",
                                "/bin",
                                "/opt",
                                "/sys",
                                "/etc/OpenCL",
                                "/etc/alternatives",
                                "/etc/ld.so.cache",
                                "/proc/self",
                                "/proc/cpuinfo",
                                "/proc/meminfo",
                                "/proc/driver",
                                "/proc/devices",
                                "/proc/modules",
                                "/proc/sys/vm",
                                "/dev/urandom"};
    paths.push_back(core::plugin_dir());
    for (const char *name : {"LD_LIBRARY_PATH", "OCL_ICD_VENDORS"}) {
        const char *value = getenv(name);
        std::istringstream list(value != nullptr ? value : "");
        for (std::string path; std::getline(list, path, ':');) {
            paths.emplace_back(path);
        }
    }
    return paths;
}

std::vector<fs::path> device_paths() {
    std::vector<fs::path> paths{"/dev/null", "/dev/zero", "/dev/dri", "/dev/kfd",
                                "/proc/self/task"};
    for (const fs::path &path : fs::directory_iterator("/dev")) {
        if (path.filename().string().starts_with("nvidia")) {
            paths.push_back(path);
        }
    }
    return paths;
}

/// False if the kernel has no Landlock. It binds only threads that start later.
bool hide_files() {
    constexpr __u64 all = (LANDLOCK_ACCESS_FS_MAKE_SYM << 1U) - 1;
    constexpr __u64 of_files = LANDLOCK_ACCESS_FS_EXECUTE | LANDLOCK_ACCESS_FS_READ_FILE |
                               LANDLOCK_ACCESS_FS_WRITE_FILE | landlock_truncate;
    constexpr __u64 reading =
        LANDLOCK_ACCESS_FS_EXECUTE | LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_READ_DIR;
    // A compiler's cache moves files between folders, which version 1 has no way to allow.
    const long version =
        syscall(SYS_landlock_create_ruleset, nullptr, 0, LANDLOCK_CREATE_RULESET_VERSION);
    if (version < 2) {
        return false;
    }
    const __u64 truncating = version >= 3 ? landlock_truncate : 0;
    constexpr const char *failure = "can't hide the files from a worker";
    const landlock_ruleset_attr handled{.handled_access_fs =
                                            all | LANDLOCK_ACCESS_FS_REFER | truncating};
    const Descriptor rules(static_cast<int>(
        checked(syscall(SYS_landlock_create_ruleset, &handled, sizeof handled, 0), failure)));
    const auto allow = [&](const fs::path &path, __u64 access) {
        if (const Descriptor file(open(path.c_str(), O_PATH | O_CLOEXEC)); file) {
            const landlock_path_beneath_attr rule{
                fs::is_directory(path) ? access : access & of_files, file.get()};
            checked(
                syscall(SYS_landlock_add_rule, rules.get(), LANDLOCK_RULE_PATH_BENEATH, &rule, 0),
                failure);
        }
    };
    for (const fs::path &path : readable_paths()) {
        allow(path, reading);
    }
    // CUDA names its threads through /proc with O_TRUNC, and doesn't start if that fails.
    for (const fs::path &path : device_paths()) {
        allow(path, reading | LANDLOCK_ACCESS_FS_WRITE_FILE | truncating);
    }
    allow(".", handled.handled_access_fs);
    checked(syscall(SYS_landlock_restrict_self, rules.get(), 0), failure);
    return true;
}

void set_limit(int resource, rlim_t most) {
    rlimit limit{};
    checked(getrlimit(resource, &limit), "can't read a limit");
    limit.rlim_cur = limit.rlim_max = std::min(most, limit.rlim_max);
    checked(setrlimit(resource, &limit), "can't limit a worker");
}

rlim_t data_in_use() {
    std::ifstream fields("/proc/self/statm");
    rlim_t pages = 0;
    for (int field = 0; field < 6; ++field) {
        fields >> pages;
    }
    return pages * sysconf(_SC_PAGESIZE);
}

void become(uid_t user) {
    constexpr const char *failure = "can't give a worker a user of its own";
    checked(chown(".", user, user), failure);
    checked(setgroups(0, nullptr), failure);
    checked(setresgid(user, user, user), failure);
    checked(setresuid(user, user, user), failure);
    set_limit(RLIMIT_NPROC, max_threads);
}

void filter_calls() {
    // ENOSYS makes libraries do without, or try an older call.
    const std::unique_ptr<void, void (*)(void *)> filter(seccomp_init(SCMP_ACT_ERRNO(ENOSYS)),
                                                         seccomp_release);
    const auto check = [](int result) {
        errno = -result;
        checked(result, "can't filter a worker's system calls");
    };
    const auto allow_if = [&](int call, scmp_arg_cmp condition) {
        check(seccomp_rule_add_array(filter.get(), SCMP_ACT_ALLOW, call, 1, &condition));
    };
    std::istringstream names(allowed_calls);
    for (std::string name; names >> name;) {
        check(seccomp_rule_add_array(filter.get(), SCMP_ACT_ALLOW,
                                     seccomp_syscall_resolve_name(name.c_str()), 0, nullptr));
    }
    constexpr scmp_datum_t namespaces = CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWNET | CLONE_NEWPID |
                                        CLONE_NEWIPC | CLONE_NEWUTS | CLONE_NEWCGROUP;
    allow_if(SCMP_SYS(clone), {0, SCMP_CMP_MASKED_EQ, namespaces | CLONE_PARENT, 0});
    // Before Linux 6.2, Landlock lets a file that may only be read be opened with O_TRUNC.
    for (const auto &[call, flags] :
         {std::pair(SCMP_SYS(open), 1U), std::pair(SCMP_SYS(openat), 2U)}) {
        allow_if(call, {flags, SCMP_CMP_MASKED_EQ, O_TRUNC, 0});
        allow_if(call, {flags, SCMP_CMP_MASKED_EQ, O_ACCMODE, O_WRONLY});
        allow_if(call, {flags, SCMP_CMP_MASKED_EQ, O_ACCMODE, O_RDWR});
    }
    allow_if(SCMP_SYS(tgkill), {0, SCMP_CMP_EQ, static_cast<scmp_datum_t>(getpid())});
    allow_if(SCMP_SYS(prlimit64), {0, SCMP_CMP_EQ, 0});
    allow_if(SCMP_SYS(sched_setaffinity), {0, SCMP_CMP_EQ, 0});
    allow_if(SCMP_SYS(prctl), {0, SCMP_CMP_EQ, PR_SET_NAME});
    for (const scmp_datum_t command :
         {F_DUPFD, F_DUPFD_CLOEXEC, F_GETFD, F_SETFD, F_GETFL, F_SETFL, F_SETLK, F_SETLKW}) {
        allow_if(SCMP_SYS(fcntl), {1, SCMP_CMP_EQ, command});
    }
    // The linker makes its output executable, and must think that it has.
    for (const int call : {SCMP_SYS(chmod), SCMP_SYS(fchmod), SCMP_SYS(fchmodat)}) {
        check(seccomp_rule_add_array(filter.get(), SCMP_ACT_ERRNO(0), call, 0, nullptr));
    }
    check(seccomp_attr_set(filter.get(), SCMP_FLTATR_CTL_TSYNC, 1));
    check(seccomp_load(filter.get()));
}

} // namespace

void confine(const std::function<void()> &open_device) {
    const pid_t daemon = getppid();
    std::ofstream("/proc/self/oom_score_adj") << 1000;
    checked(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), "can't confine a worker");
    const bool root = geteuid() == 0;
    if (!hide_files() && !root) {
        throw core::Error(EPERM, "to confine a client's kernel, het-devd needs Landlock or root");
    }
    open_device();

    set_limit(RLIMIT_CORE, 0);
    set_limit(RLIMIT_FSIZE, max_file_size);
    set_limit(RLIMIT_DATA, data_in_use() + max_own_data);
    if (root) {
        become(first_user + getpid());
    }
    // A change of user clears this, so it comes after.
    checked(prctl(PR_SET_PDEATHSIG, SIGKILL), "can't tie a worker to the daemon");
    if (getppid() != daemon) {
        throw core::Error(ESRCH, "the daemon is gone");
    }
    filter_calls();
}

} // namespace het::devd::worker
