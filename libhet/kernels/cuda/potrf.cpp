// SPDX-License-Identifier: MIT
#include "engines/cuda/status_pool.hpp"
#include "kernels/cuda/blas.hpp"
#include "kernels/cuda/own_kernels.hpp"
#include "kernels/cuda/programs.hpp"

#include <cusolverDn.h>

#include <mutex>

namespace het::core::cuda {
namespace {

void check(cusolverStatus_t status, const char *what) {
    if (status != CUSOLVER_STATUS_SUCCESS) {
        throw Error(status == CUSOLVER_STATUS_ALLOC_FAILED ? ENOMEM : EIO,
                    "cuSOLVER: {}: status {}", what, static_cast<int>(status));
    }
}

using cuda::check;

constexpr std::string_view source =
#include "potrf.cuh.inc"
    ;

/// Our lower triangle is cuSOLVER's upper one, which it factors three times as slowly as its lower
/// one. So the matrix is transposed before and after.
template <class T> class Potrf final : public CudaProgram {
public:
    explicit Potrf(const Target &target)
        : kernels_("transpose", source, by_type<T>(HET_F32, HET_F64), target) {
        warm_up(sizeof(T), [&](const Matrix &m, CUstream stream) {
            const int elements = workspace_size(m);
            const DeviceBytes workspace(bytes_for(elements), nullptr, stream);
            factor(m, workspace.data<T>(), elements, stream);
        });
    }

    [[nodiscard]] bool has_result_check() const override { return true; }

    ResultCheck enqueue(const Launch &job, CUstream stream) override {
        const Matrix a = Matrix::of(job.args[0]);
        const int elements = workspace_size(a);
        T *const workspace = workspace_of(elements, stream);
        const std::shared_ptr<int> status = statuses_->take();
        const std::uint64_t tiles = ceil_div(a.rows(), 32);

        launch(transpose_, {tiles, tiles}, stream, data<T>(a), a.pitch(), count(a.rows()));
        const int *const info = factor(a, workspace, elements, stream);
        launch(transpose_, {tiles, tiles}, stream, data<T>(a), a.pitch(), count(a.rows()));
        launch(find_failure_, {1, 1}, stream, data<T>(a), a.pitch(), count(a.rows()), info,
               status.get());
        return [status] {
            if (*status != 0) {
                throw not_positive_definite(static_cast<std::size_t>(*status));
            }
        };
    }

private:
    static std::size_t bytes_for(int elements) {
        return (static_cast<std::size_t>(elements) + 1) * sizeof(T);
    }

    T *workspace_of(int elements, CUstream stream) {
        if (!workspace_ || elements > capacity_) {
            try {
                workspace_.emplace(bytes_for(elements), nullptr, stream);
            } catch (const Error &error) {
                fail_launch(error, /*started=*/false);
            }
            capacity_ = elements;
        }
        return workspace_->data<T>();
    }

    [[nodiscard]] int workspace_size(const Matrix &a) const {
        int elements = 0;
        check(by_type<T>(cusolverDnSpotrf_bufferSize, cusolverDnDpotrf_bufferSize)(
                  handle_.get(), CUBLAS_FILL_MODE_LOWER, count(a.rows()), data<T>(a), lead(a),
                  &elements),
              "potrf");
        return elements;
    }

    /// Returns where cuSOLVER's `info` will be: in one more element after the workspace.
    int *factor(const Matrix &a, T *workspace, int elements, CUstream stream) const {
        int *const info = reinterpret_cast<int *>(workspace + elements);
        check(cusolverDnSetStream(handle_.get(), stream), "choosing a stream");
        check(by_type<T>(cusolverDnSpotrf, cusolverDnDpotrf)(handle_.get(), CUBLAS_FILL_MODE_LOWER,
                                                             count(a.rows()), data<T>(a), lead(a),
                                                             workspace, elements, info),
              "potrf");
        return info;
    }

    OwnKernels kernels_;
    CUfunction transpose_ = kernels_.find("transpose");
    CUfunction find_failure_ = kernels_.find("find_failure");
    PooledHandle<cusolverDnHandle_t> handle_{
        [](cusolverDnHandle_t *made) { check(cusolverDnCreate(made), "starting"); }};
    std::optional<DeviceBytes> workspace_;
    int capacity_ = 0;
    std::shared_ptr<StatusPool<int>> statuses_ = std::make_shared<StatusPool<int>>();
};

} // namespace

std::unique_ptr<CudaProgram> make_potrf(Type type, const Target &target) {
    return make_typed<Potrf>(type, target);
}

} // namespace het::core::cuda
