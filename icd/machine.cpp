// SPDX-License-Identifier: MIT
#include "machine.hpp"

#include <algorithm>
#include <cstring>

namespace het::icd {

std::vector<std::pair<het_device *, het_device_info>> Machine::devices() {
    std::vector<het_device *> handles(check(het_device_list(context_.get(), nullptr, 0)));
    check(het_device_list(context_.get(), handles.data(), handles.size()));
    std::vector<std::pair<het_device *, het_device_info>> all;
    for (het_device *const device : handles) {
        het_device_info info{.struct_size = sizeof info};
        check(het_device_get_info(device, &info));
        all.emplace_back(device, info);
    }
    return all;
}

het_context *Machine::context() {
    if (context_) {
        return context_.get();
    }
    require(!closed_, CL_OUT_OF_RESOURCES);
    // Reads and writes need the CPU engine even where kernels aren't to use it.
    const char *const allowed = secure_getenv("HET_ENGINES");
    const bool lacks_cpu =
        allowed != nullptr && *allowed != 0 && strcasestr(allowed, "cpu") == nullptr;
    const std::string engines = lacks_cpu ? std::string("cpu,") + allowed : "";
    const het_context_desc desc{.struct_size = sizeof desc,
                                .engines = lacks_cpu ? engines.c_str() : nullptr};
    het_context *made = nullptr;
    check(het_context_create(&desc, &made));
    context_.reset(made);
    if (lacks_cpu) {
        const auto all = devices();
        const auto other = std::ranges::find_if(
            all, [](const auto &device) { return device.second.kind != HET_DEVICE_CPU; });
        if (other == all.end()) {
            context_.reset();
            throw Error{CL_OUT_OF_RESOURCES,
                        std::string("HET_ENGINES=") + allowed + " leaves no GPU or accelerator"};
        }
        only_device_ = other->first;
    }
    check(het_device_find(made, "cpu0", &cpu_));
    placeholder_ = make_buffer(1, nullptr, false);
    return made;
}

Job Machine::submit(het_job job, std::span<const het_arg> args, const Ordering &ordering,
                    Placement placement) {
    het_context *const target = context();
    job.struct_size = sizeof job;
    job.arg_count = static_cast<std::uint32_t>(args.size());
    job.args = args.data();
    job.after = ordering.after.data();
    job.after_count = ordering.after.size();
    job.flags = ordering.timed ? HET_JOB_TIMED : 0;
    job.device = placement == Placement::anywhere ? only_device_ : cpu_;
    het_event *event = nullptr;
    check(het_submit(target, &job, &event));
    return {event, het_event_release};
}

OwnedBuffer Machine::make_buffer(std::size_t bytes, void *host, bool pinned) {
    const het_buffer_desc desc{.struct_size = sizeof desc,
                               .type = HET_U8,
                               .rows = 1,
                               .cols = bytes,
                               .data = host,
                               .flags = pinned ? HET_BUFFER_PINNED : 0};
    het_buffer *buffer = nullptr;
    check(het_buffer_create(context(), &desc, &buffer));
    return OwnedBuffer(buffer);
}

het_arg Machine::null_pointer() {
    context();
    return het_arg_view(placeholder_.get(), HET_USE_DEFAULT, {});
}

cl_uint Machine::compute_units() {
    context();
    cl_uint most = 1;
    for (const auto &[device, info] : devices()) {
        most = std::max(most, info.units);
    }
    return most;
}

void Machine::close() {
    // Jobs that have just been submitted may be about to end. Others would hold up the exit.
    constexpr double grace_s = 0.1;
    if (context_ && het_context_wait_for(context_.get(), grace_s) != HET_PENDING) {
        closed_ = true;
        placeholder_.reset();
        context_.reset();
    }
}

} // namespace het::icd
