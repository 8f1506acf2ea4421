// SPDX-License-Identifier: MIT
#include "way.hpp"

#include <cmath>
#include <cstdlib>

namespace bench::suite {
namespace {

namespace fs = std::filesystem;

constexpr const char *state_variable = "HET_STATE_DIR";

std::unique_ptr<Way> way_with_store(const std::string &gpu_name, const fs::path &store,
                                    const fs::path &usual) {
    setenv(state_variable, store.c_str(), 1);
    const std::shared_ptr<void> restore(nullptr,
                                        [&](void *) { setenv(state_variable, usual.c_str(), 1); });
    return std::make_unique<Way>(gpu_name);
}

fs::path state_folder() {
    const char *const folder = std::getenv(state_variable);
    if (folder == nullptr) {
        throw std::logic_error("the suite needs a state folder of its own");
    }
    return folder;
}

void acquire(het_buffer *buffer, het_use use) {
    het::check(het_buffer_acquire(buffer, nullptr, use));
}

void clear(het_buffer *buffer, Bytes bytes) {
    acquire(buffer, HET_WRITE);
    std::memset(bytes.data(), 0, bytes.size());
}

het_arg arg_of(const Array &array, het_buffer *buffer, het_use use) {
    het_arg arg = het_arg_buffer(buffer, use);
    arg.footprint = array.footprint;
    return arg;
}

/// What the work-items from `begin` up to `end` write.
het_rect written(const Layout &layout, std::uint64_t begin, std::uint64_t end) {
    return layout.output.rows > 1 ? het_rect{begin, 0, end - begin, layout.output.cols}
                                  : het_rect{0, begin, 1, end - begin};
}

/// Where `fraction` of `length` ends. A long range is cut where vectors and tiles stay whole.
std::uint64_t boundary(std::uint64_t length, double fraction) {
    const std::uint64_t grain = length >= 2048 ? 64 : 1;
    const auto at = static_cast<std::uint64_t>(std::round(static_cast<double>(length) * fraction));
    return at == length ? at : at / grain * grain;
}

} // namespace

Way::Way(const std::string &gpu_name) : cpu(context.device("cpu0")), gpu(context.device(gpu_name)) {
    cpu.open();
    gpu.open();
}

Ways::Ways(std::string gpu_name) : gpu_name_(std::move(gpu_name)), root_(state_folder()) {
    fs::create_directories(root_ / "devices");
    way_with_store(gpu_name_, root_ / "devices", root_);
}

std::unique_ptr<Way> Ways::make() {
    const fs::path store = root_ / std::to_string(++made_);
    fs::copy(root_ / "devices", store, fs::copy_options::recursive);
    return way_with_store(gpu_name_, store, root_);
}

Runner::Runner(Way &way, const Problem &problem, het::AnyKernel kernel)
    : way_(way), problem_(problem), kernel_(std::move(kernel)),
      output_(wrap(problem.layout().output, problem.output())) {
    const Layout &layout = problem.layout();
    for (std::size_t index = 0; index < layout.inputs.size(); ++index) {
        inputs_.push_back(wrap(layout.inputs[index], problem.input(index)));
        args_.push_back(arg_of(layout.inputs[index], inputs_.back().get(), HET_READ));
    }
    args_.push_back(arg_of(layout.output, output_.get(), layout.sums ? HET_REDUCE_SUM : HET_WRITE));

    for (const het_arg &arg : args_) {
        fetch(way_.gpu, arg.value.buffer, {0, 0, 1, 1});
    }
    way_.context.wait();
}

Runner::Buffer Runner::wrap(const Array &array, Bytes bytes) const {
    const het_buffer_desc desc{.struct_size = sizeof desc,
                               .type = array.type,
                               .rows = array.rows,
                               .cols = array.cols,
                               .data = bytes.data(),
                               .flags = HET_BUFFER_PINNED};
    het_buffer *buffer = nullptr;
    het::check(het_buffer_create(way_.context.get(), &desc, &buffer));
    return Buffer(buffer);
}

void Runner::take_back() {
    for (const Buffer &input : inputs_) {
        acquire(input.get(), HET_UPDATE);
    }
    if (problem_.layout().sums) {
        clear(output_.get(), problem_.output());
    }
}

het_job Runner::job(het::Device device) const {
    const het::Range &range = problem_.layout().range;
    het_job whole{.struct_size = sizeof whole,
                  .arg_count = static_cast<std::uint32_t>(args_.size()),
                  .kernel = kernel_.get(),
                  .args = args_.data(),
                  .dims = range.dims,
                  .device = device.get()};
    std::ranges::copy(range.sizes, whole.range);
    return whole;
}

void Runner::submit_part(het_job part, std::uint64_t begin, std::uint64_t end) const {
    std::ranges::copy(part.range, part.part_end);
    part.part_begin[part.dims - 1] = begin;
    part.part_end[part.dims - 1] = end;
    het::check(het_submit(way_.context.get(), &part, nullptr));
}

void Runner::fetch(het::Device device, het_buffer *buffer, const het_rect &rect) {
    way_.context.submit(way_.read, {.device = device}, het::View<std::byte>(buffer, rect));
}

void Runner::run(het::Device device) {
    take_back();
    const het_job whole = job(device);
    het_event *event = nullptr;
    het::check(het_submit(way_.context.get(), &whole, &event));
    last_ = het::Event(event);
    acquire(output_.get(), HET_READ);
}

void Runner::run_in_parts(unsigned parts) {
    const Layout &layout = problem_.layout();
    take_back();
    std::uint64_t begin = 0;
    for (unsigned part = 1; part <= parts; ++part) {
        const std::uint64_t end = boundary(layout.length(), static_cast<double>(part) / parts);
        if (end > begin) {
            submit_part(job(way_.gpu), begin, end);
            if (!layout.sums) {
                fetch(way_.cpu, output_.get(), written(layout, begin, end));
            }
        }
        begin = end;
    }
    way_.context.wait();
    acquire(output_.get(), HET_READ);
}

void Runner::load(const het::AnyKernel &kernel) {
    for (const het::Device device : {way_.gpu, way_.cpu}) {
        het_job part = job(device);
        part.kernel = kernel.get();
        submit_part(part, 0, 1);
    }
    way_.context.wait();
    acquire(output_.get(), HET_WRITE);
}

double Runner::predict(het::Device device) {
    take_back();
    const het_job whole = job(device);
    std::vector estimates(way_.context.devices().size(),
                          het_estimate{.struct_size = sizeof(het_estimate)});
    het::check(het_explain(way_.context.get(), &whole, estimates.data(), estimates.size()));
    const auto chosen = std::ranges::find(estimates, 1, &het_estimate::chosen);
    if (chosen == estimates.end()) {
        throw std::runtime_error("het has no device for " + problem_.name());
    }
    return chosen->wait_s + chosen->transfer_s + chosen->run_s;
}

} // namespace bench::suite
