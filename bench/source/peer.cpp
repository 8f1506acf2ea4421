// SPDX-License-Identifier: MIT
#include "source/peer.hpp"

#include "engines/opencl/driver.hpp"

namespace bench::source {

namespace cl = het::core::opencl;

Peer::Peer(cl_device_id device)
    : device_(device),
      context_(cl::create<cl::ContextHandle>("making a context", clCreateContext, nullptr, 1,
                                             &device_, nullptr, nullptr)),
      queue_(cl::create<cl::QueueHandle>("making a queue", clCreateCommandQueue, context_.get(),
                                         device, 0)) {}

std::optional<Peer> Peer::find(std::string_view platform) {
    std::array<cl_platform_id, 16> all{};
    clGetPlatformIDs(all.size(), all.data(), nullptr);
    for (cl_platform_id each : all) {
        if (cl_device_id device = nullptr;
            each != nullptr &&
            cl::query<std::string>(clGetPlatformInfo, each, CL_PLATFORM_NAME).find(platform) !=
                std::string::npos &&
            clGetDeviceIDs(each, CL_DEVICE_TYPE_ALL, 1, &device, nullptr) == CL_SUCCESS) {
            return Peer(device);
        }
    }
    return std::nullopt;
}

std::optional<Peer> Peer::load(const std::string &library) {
    try {
        const auto devices = cl::devices_of(library);
        return devices.empty() ? std::nullopt : std::optional(Peer(devices.front()));
    } catch (const het::core::Error &error) {
        if (error.code() != ELIBACC) {
            throw;
        }
        return std::nullopt;
    }
}

Peer::Program::Program(const Peer &peer, const Workload &workload, const std::string &source)
    : queue_(peer.queue_.get()), workload_(workload) {
    const char *text = source.c_str();
    program_ = cl::create<cl::ProgramHandle>("loading", clCreateProgramWithSource,
                                             peer.context_.get(), 1, &text, nullptr);
    // het's division and square root are correctly rounded too.
    cl::check(clBuildProgram(program_.get(), 1, &peer.device_,
                             "-w -cl-fp32-correctly-rounded-divide-sqrt", nullptr, nullptr),
              "compiling");
    kernel_ = cl::create<cl::KernelHandle>("finding the kernel", clCreateKernel, program_.get(),
                                           workload.name);
    const auto buffer = [&](auto values) {
        return cl::create<cl::MemoryHandle>("making a buffer", clCreateBuffer, peer.context_.get(),
                                            CL_MEM_COPY_HOST_PTR, values.size() * sizeof values[0],
                                            values.data());
    };
    buffers_ = {buffer(random_floats(workload.reals, 1)), buffer(workload.make_indices()),
                buffer(std::vector<float>(workload.outputs))};
    cl::check(clSetKernelArg(kernel_.get(), 0, sizeof workload.n, &workload.n), "passing the size");
    for (cl_uint index = 0; index < buffers_.size(); ++index) {
        cl_mem memory = buffers_.at(index).get();
        cl::check(clSetKernelArg(kernel_.get(), 1 + index, sizeof(cl_mem),
                                 static_cast<const void *>(&memory)),
                  "passing a buffer");
    }
}

void Peer::Program::enqueue(const het::Range &group) const {
    cl::check(clEnqueueNDRangeKernel(queue_, kernel_.get(), workload_.range.dims, nullptr,
                                     workload_.range.sizes.data(),
                                     group.dims != 0 ? group.sizes.data() : nullptr, 0, nullptr,
                                     nullptr),
              "launching");
}

void Peer::Program::finish() const { cl::check(clFinish(queue_), "waiting"); }

void Peer::Program::run(const het::Range &group) const {
    enqueue(group);
    finish();
}

void Peer::Program::write(std::span<const float> input) const {
    cl::check(clEnqueueWriteBuffer(queue_, buffers_.front().get(), CL_TRUE, 0, input.size_bytes(),
                                   input.data(), 0, nullptr, nullptr),
              "writing");
}

void Peer::Program::read(std::span<float> output) const {
    cl::check(clEnqueueReadBuffer(queue_, buffers_.back().get(), CL_TRUE, 0, output.size_bytes(),
                                  output.data(), 0, nullptr, nullptr),
              "reading");
}

std::vector<float> Peer::Program::result() const {
    std::vector<float> values(workload_.outputs);
    read(values);
    return values;
}

} // namespace bench::source
