// SPDX-License-Identifier: MIT
#include "worker/serve.hpp"

#include "base/paths.hpp"
#include "packet.hpp"
#include "run/devices.hpp"
#include "run/in_process.hpp"
#include "worker/confine.hpp"
#include "worker/wire.hpp"

#include <dlfcn.h>
#include <fcntl.h>

namespace het::devd::worker {
namespace {

class Server {
public:
    explicit Server(const Setup &setup)
        : runner_(
              find_device({setup.device.data(), setup.threads, setup.share_host_memory}).device) {
        // The user that this process is about to become may not be able to read it.
        if (runner_.device().info().engine == "cuda") {
            dlopen((core::plugin_dir() / "het-cuda-kernels.so").c_str(), RTLD_NOW | RTLD_NODELETE);
        }
    }

    void handle(Bytes packet, const std::vector<Descriptor> &files, Answer &answer) {
        const auto request = decode<Request>(packet);
        switch (request.op) {
        case Op::attach:
            runner_.attach(request.id, request.shape,
                           pages_.try_emplace(request.id, files.at(0)).first->second, false);
            break;
        case Op::drop:
            runner_.drop(request.id);
            pages_.erase(request.id);
            break;
        case Op::load:
            runner_.load(request.id, request.all_zero);
            break;
        case Op::unload:
            runner_.unload(request.id);
            break;
        case Op::push:
            runner_.push(request.id, request.rect, {});
            break;
        case Op::pull:
            runner_.pull(request.id, request.rect, {});
            break;
        case Op::compile:
            compile(request, Pages(files.at(0)));
            break;
        case Op::resolve_range:
            answer.slice = runner_.resolve_range(decode<CallRequest>(packet).call, {});
            break;
        case Op::run:
            const RunResult result = runner_.run(decode<CallRequest>(packet).call, {});
            answer.run_ns = std::chrono::ceil<std::chrono::nanoseconds>(result.time).count();
            answer.skipped_access = result.skipped_access ? 1 : 0;
            break;
        }
    }

private:
    void compile(const Request &request, const Pages &file) {
        const char *both = reinterpret_cast<const char *>(file.bytes().data());
        runner_.compile(request.id,
                        {request.cuda,
                         {both, request.entry_size},
                         {both + request.entry_size, request.text_size},
                         request.group},
                        {});
    }

    std::map<Id, Pages> pages_;
    InProcessRunner runner_;
};

} // namespace

void serve() {
    const Descriptor socket(socket_fd);
    fcntl(socket_fd, F_SETFD, FD_CLOEXEC);
    std::unique_ptr<Server> server;
    std::vector<std::byte> space(sizeof(CallRequest));
    for (;;) {
        std::vector<Descriptor> files;
        const Bytes packet = Bytes(space).first(receive_packet(socket, space, files));
        if (packet.empty()) {
            _exit(0);
        }
        Answer answer;
        const bool answered = !server || decode<Request>(packet).op != Op::drop;
        try {
            if (server) {
                server->handle(packet, files, answer);
            } else {
                confine([&] { server = std::make_unique<Server>(decode<Setup>(packet)); });
            }
        } catch (...) {
            const Error error = core::current_error();
            answer.error = error.code();
            std::string_view(error.what()).copy(answer.text.data(), answer.text.size() - 1);
        }
        if (answered) {
            send_packet(socket, bytes_of(answer));
        }
    }
}

} // namespace het::devd::worker
