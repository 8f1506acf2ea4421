// SPDX-License-Identifier: MIT
#include "executor.hpp"

#include "blit.hpp"
#include "launch.hpp"

namespace het::devd {

std::shared_ptr<Client> Executor::client(const het_command &head) {
    const Lock lock(mutex_);
    auto found = clients_.find(head.context);
    if (found == clients_.end()) {
        found =
            clients_.emplace(head.context, std::make_shared<Client>(processor_, head.user)).first;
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
        client(head)->copy(job);
        break;
    case HET_OP_LAUNCH:
        launch(client(head), job);
        break;
    case HET_OP_BLIT:
        blit(*client(head), job);
        break;
    case HET_OP_REGISTER:
        client(head)->register_memory(job);
        break;
    case HET_OP_ALLOC:
        client(head)->alloc(job.body<het_cmd_alloc>());
        break;
    case HET_OP_FREE:
        client(head)->free(job);
        break;
    case HET_OP_LOAD:
        client(head)->load(job);
        break;
    case HET_OP_UNLOAD:
        client(head)->unload(job.body<het_cmd_unload>().program);
        break;
    case HET_OP_CLOSE:
        close(head.context);
        break;
    default:
        throw Error(EOPNOTSUPP, "the device has no operation {}", head.op);
    }
}

} // namespace het::devd
