// SPDX-License-Identifier: MIT
#include "graph/job.hpp"

#include "graph/job_desc.hpp"

namespace het::core {

void Edges::push_far(Edge edge) {
    if (size_ == near_.size()) {
        auto all = std::make_unique<std::vector<Edge>>(near_.begin(), near_.end());
        all->push_back(edge);
        far_ = all.release();
    } else {
        far_->push_back(edge);
    }
    ++size_;
}

Job::Job() = default;
Job::~Job() = default;

JobRef JobRef::make(std::size_t payload) {
    const std::size_t bytes = sizeof(Job) + payload;
    Job *const job = new (recycler::take(bytes)) Job;
    job->bytes = static_cast<std::uint32_t>(bytes);
    return adopt(job);
}

void JobRef::destroy(Job *job) {
    const std::size_t bytes = job->bytes;
    job->~Job();
    recycler::give(job, bytes);
}

} // namespace het::core
