// SPDX-License-Identifier: MIT
#include "executor.hpp"

#include "launch.hpp"

namespace het::devd {

std::shared_ptr<Client> Executor::client(std::uint64_t context) {
    const Lock lock(mutex_);
    auto found = clients_.find(context);
    if (found == clients_.end()) {
        found = clients_.emplace(context, std::make_shared<Client>(processor_)).first;
    }
    return found->second;
}

void Executor::close(std::uint64_t context) {
    Lock lock(mutex_);
    const auto closed = clients_.extract(context);
    lock.unlock(); // its worker takes a while to die
}

void Executor::execute(Job &job) {
    const het_command head = job.head();
    switch (head.op) {
    case HET_OP_NOP:
        break;
    case HET_OP_UPLOAD:
    case HET_OP_DOWNLOAD:
        client(head.context)->copy(job);
        break;
    case HET_OP_LAUNCH:
        launch(*client(head.context), job);
        break;
    case HET_OP_ALLOC:
        client(head.context)->alloc(job.body<het_cmd_alloc>());
        break;
    case HET_OP_FREE:
        client(head.context)->free(job.body<het_cmd_free>().memory);
        break;
    case HET_OP_LOAD:
        client(head.context)->load(job);
        break;
    case HET_OP_UNLOAD:
        client(head.context)->unload(job.body<het_cmd_unload>().program);
        break;
    case HET_OP_CLOSE:
        close(head.context);
        break;
    default:
        throw Error(EOPNOTSUPP, "the device has no operation {}", head.op);
    }
}

} // namespace het::devd
