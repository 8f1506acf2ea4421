// SPDX-License-Identifier: MIT
// Images, samplers, native kernels, sharing with graphics and later versions of OpenCL. The loader
// calls an entry without a look at it, so none may be null.
#include "api/entry.hpp"

namespace het::icd {
namespace {

template <cl_int code, class Result, class... Args> Result refuse([[maybe_unused]] Args... args) {
    using Last = std::tuple_element_t<sizeof...(Args) - 1, std::tuple<Args...>>;
    if constexpr (std::is_same_v<Result, cl_int>) {
        return code;
    } else {
        if constexpr (std::is_same_v<Last, cl_int *>) {
            if (cl_int *const error = std::get<sizeof...(Args) - 1>(std::tuple(args...))) {
                *error = code;
            }
        }
        return Result();
    }
}

template <cl_int code> void refuse_all(auto &...entries) { ((entries = refuse<code>), ...); }

void list_image_formats(cl_context context, cl_mem_flags /*flags*/, cl_mem_object_type /*type*/,
                        cl_uint capacity, cl_image_format *formats, cl_uint *count) {
    Context::of(context);
    require(capacity != 0 || formats == nullptr, CL_INVALID_VALUE);
    if (count != nullptr) {
        *count = 0;
    }
}

} // namespace

void add_unsupported_calls(cl_icd_dispatch &table) {
    table.clGetSupportedImageFormats = entry<list_image_formats>;
    refuse_all<CL_INVALID_SAMPLER>(table.clRetainSampler, table.clReleaseSampler,
                                   table.clGetSamplerInfo);
    refuse_all<CL_INVALID_MEM_OBJECT>(table.clGetImageInfo, table.clGetPipeInfo);
    refuse_all<CL_INVALID_OPERATION>(
        table.clCreateImage, table.clCreateImage2D, table.clCreateImage3D, table.clCreateSampler,
        table.clEnqueueReadImage, table.clEnqueueWriteImage, table.clEnqueueCopyImage,
        table.clEnqueueCopyImageToBuffer, table.clEnqueueCopyBufferToImage, table.clEnqueueMapImage,
        table.clEnqueueFillImage, table.clEnqueueNativeKernel, table.clSetCommandQueueProperty,
        table.clCreateSubDevicesEXT, table.clRetainDeviceEXT, table.clReleaseDeviceEXT);
    refuse_all<CL_INVALID_OPERATION>(
        table.clCreateFromGLBuffer, table.clCreateFromGLTexture, table.clCreateFromGLTexture2D,
        table.clCreateFromGLTexture3D, table.clCreateFromGLRenderbuffer, table.clGetGLObjectInfo,
        table.clGetGLTextureInfo, table.clEnqueueAcquireGLObjects, table.clEnqueueReleaseGLObjects,
        table.clGetGLContextInfoKHR, table.clCreateEventFromGLsyncKHR,
        table.clCreateFromEGLImageKHR, table.clEnqueueAcquireEGLObjectsKHR,
        table.clEnqueueReleaseEGLObjectsKHR, table.clCreateEventFromEGLSyncKHR);
    refuse_all<CL_INVALID_OPERATION>(
        table.clCreatePipe, table.clSVMAlloc, table.clSVMFree, table.clEnqueueSVMFree,
        table.clEnqueueSVMMemcpy, table.clEnqueueSVMMemFill, table.clEnqueueSVMMap,
        table.clEnqueueSVMUnmap, table.clCreateSamplerWithProperties,
        table.clSetKernelArgSVMPointer, table.clSetKernelExecInfo, table.clGetKernelSubGroupInfoKHR,
        table.clCloneKernel, table.clCreateProgramWithIL, table.clEnqueueSVMMigrateMem,
        table.clGetDeviceAndHostTimer, table.clGetHostTimer, table.clGetKernelSubGroupInfo,
        table.clSetDefaultDeviceCommandQueue, table.clSetProgramReleaseCallback,
        table.clSetProgramSpecializationConstant, table.clCreateBufferWithProperties,
        table.clCreateImageWithProperties, table.clSetContextDestructorCallback);
}

} // namespace het::icd
