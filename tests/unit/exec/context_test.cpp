// SPDX-License-Identifier: MIT
// The classes that need the dispatcher or threads, each reached as a member of a Runtime.
#include "base/descriptor.hpp"
#include "exec/running_job.hpp"
#include "sharing/pages.hpp"
#include "unit/board/scratch.hpp"
#include "unit/exec/fixture.hpp"

#include <sys/eventfd.h>
#include <sys/socket.h>

#include <latch>

namespace het::core {
namespace {

/// Far longer than anything takes. A wait with a limit runs no jobs itself.
Clock::time_point ages_hence() { return Clock::now() + std::chrono::seconds(20); }

/// A Runtime with two cores and a modelled device. It looks for het-schedd in `dir`.
class InRuntime : public test::Scratch {
protected:
    InRuntime() {
        setenv("HET_RUNTIME_DIR", dir.c_str(), 1);
        options.more_devices = [this](Devices &devices) {
            devices.push_back(test::make_model_device(model, 1));
        };
    }
    ~InRuntime() override { close(); }

    /// The first call creates it. Its devices keep their nominal profiles.
    Runtime &runtime() {
        if (!runtime_) {
            runtime_ = std::make_unique<Runtime>(options);
            for (DeviceHandle *handle : runtime_->devices.list()) {
                const Locked locked(runtime_->lock);
                handle->backend->calibration = Stage::done;
            }
        }
        return *runtime_;
    }

    void close() {
        if (runtime_) {
            runtime_->close();
            runtime_.reset();
        }
    }

    JobDesc on(const char *device, JobDesc desc) {
        desc.affinity = runtime().devices.find(device).affinity();
        return desc;
    }

    /// Returns its errno.
    int run(const JobDesc &desc) {
        const JobRef job = runtime().submitter.submit(desc);
        runtime().waiter.wait(*job);
        runtime().submitter.take_failure();
        return code_of(job->failure);
    }

    /// A job for the cores, with a template of its own that is known to take `seconds`.
    JobRef enter(JobDesc desc, float seconds, const Jobs &after = {}) HET_LOCKED {
        desc.planned = runtime_->cores->id;
        const auto templ = std::make_shared<PlacedTemplate>(desc);
        templ->core_time.observe(seconds, false);
        JobRef job = templ->make_job(values_of(desc.args));
        runtime_->intake.enter(*job, after);
        return job;
    }

    static constexpr float tiny = 1e-7F, too_long_to_batch = 1;
    const std::shared_ptr<test::Model> model = std::make_shared<test::Model>();
    RuntimeOptions options{.engines = {"cpu"}, .cpu_threads = 2};

private:
    std::unique_ptr<Runtime> runtime_;
};

/// Deferred work that notes whether the lock was free each time.
struct LockProbe final : Executor {
    explicit LockProbe(Mutex &probed) : mutex(probed) {}
    void push(Command & /*command*/, Deferred & /*deferred*/) override {}
    void wake(Deferred & /*deferred*/) override {
        const auto limit = std::chrono::seconds(5); // another thread may have it for a moment
        if (spin_until(limit, [this] { return mutex.try_lock(); })) {
            ++found_free;
            mutex.unlock();
        }
    }

    Mutex &mutex;
    int found_free = 0;
};

using TransactionTest = InRuntime;

TEST_F(TransactionTest, AdvancesAndUnlocksBeforeDeferredWorkEvenIfAnExceptionPasses) {
    LockProbe probe(runtime().lock.mutex);
    JobRef job;
    EXPECT_EQ(code_thrown_by([&] {
                  Transaction transaction(runtime().dispatcher);
                  job = enter({}, tiny);
                  transaction.deferred().to_wake.push_back(&probe);
                  EXPECT_EQ(job->state, JobState::ready);
                  throw Error(EDOM, "passing");
              }),
              EDOM);
    EXPECT_TRUE(job->done());
    EXPECT_EQ(probe.found_free, 1);
}

TEST_F(TransactionTest, CanSkipTheAdvanceOrLeaveTheDeferredWorkToItsCaller) {
    JobRef job;
    {
        Transaction transaction(runtime().dispatcher);
        job = enter({}, tiny);
        transaction.skip_advance();
    }
    EXPECT_FALSE(job->finished());
    Deferred outer;
    {
        const Transaction transaction(runtime().dispatcher, &outer);
    }
    EXPECT_TRUE(job->finished() && !job->done());
    runtime().dispatcher.run_deferred(outer);
    EXPECT_TRUE(job->done());
}

using DispatcherTest = InRuntime;

TEST_F(DispatcherTest, ResumesPostponedJobsWhenSetupIsCommitted) {
    Runtime &context = runtime();
    JobRef job;
    {
        Transaction transaction(context.dispatcher);
        job = enter(call_of([] {}), too_long_to_batch);
        context.jobs.ready.clear();
        sched::JobView view{.id = id_of(*job)};
        context.view.find_candidates(view, {});
        context.view.postpone();
        transaction.advance();
        EXPECT_EQ(job->state, JobState::ready);
    }
    context.dispatcher.commit_setup([&]() HET_LOCKED { job->failure = to_failure({EDOM, "no"}); });
    EXPECT_TRUE(job->done());
    context.submitter.take_failure();
}

using JobIntakeTest = InRuntime;

TEST_F(JobIntakeTest, CountsAndLinksJobsAndGivesThemTheContextsDeadline) {
    options.deadline = Seconds(2);
    options.now = [] { return Clock::time_point(std::chrono::seconds(5)); };
    const auto data = buffer_of(ascending(0));
    const Transaction transaction(runtime().dispatcher);
    const JobRef writer = enter(add_one(data), tiny);
    const JobRef reader = enter(host_read(data), tiny);
    EXPECT_EQ(runtime().jobs.ready, Jobs{writer.get()});
    EXPECT_EQ(reader->blockers, 1U);
    EXPECT_EQ(runtime().events.pending(), 2U);
    EXPECT_EQ(writer->due, Clock::time_point(std::chrono::seconds(7)));
    EXPECT_TRUE(template_of(*writer).batchable);
}

using ContextViewTest = InRuntime;

TEST_F(ContextViewTest, ShowsAJobsCandidatesAndForbidsSplittingOneWithADeadline) {
    options.weights = {3, 4};
    Runtime &context = runtime();
    const JobRef gate = context.submitter.promise();
    JobDesc desc = add_one(buffer_of(ascending(0)));
    const JobRef free = context.submitter.submit(desc, Jobs{gate.get()});
    desc.deadline = Seconds(100);
    desc.weights = {5, 6};
    const JobRef urgent = context.submitter.submit(on("model0", desc), Jobs{gate.get()});
    {
        const Locked locked(context.lock);
        const auto seen = [&](Job &job) HET_LOCKED {
            expand(job);
            sched::JobView view{.id = id_of(job)};
            context.view.find_candidates(view, {});
            return std::tuple(view.candidates.size(), view.candidates.at(0).discrete, view.groups,
                              view.may_split, context.view.objective(view.id).weights.time);
        };
        EXPECT_EQ(seen(*free), std::tuple(2U, false, length, true, 3.0));
        EXPECT_EQ(seen(*urgent), std::tuple(1U, true, length, false, 5.0));
    }
    context.submitter.fulfil(*gate, nullptr);
}

using BatchExecutorTest = InRuntime;

TEST_F(BatchExecutorTest, FreesAJobFromOneThatBlocksTheirBatch) {
    std::latch second_ran(1);
    {
        const Transaction transaction(runtime().dispatcher);
        enter(call_of([&] {
                  EXPECT_NE(RunningJob::innermost()->batch, nullptr);
                  second_ran.wait();
              }),
              tiny);
        enter(call_of([&] { second_ran.count_down(); }), tiny);
    }
    EXPECT_TRUE(runtime().waiter.wait_all(ages_hence()));
}

// The destructor of what a kernel has captured runs as deferred work, and may wait for a job.
TEST_F(BatchExecutorTest, FreesABatchFromAWaitInTheDeferredWorkBeforeIt) {
    Runtime &context = runtime();
    JobRef second;
    bool waited = false;
    {
        const Transaction transaction(context.dispatcher);
        std::shared_ptr<void> captured(nullptr, [&](void *) {
            waited = context.waiter.wait(*second, Clock::now() + std::chrono::seconds(2));
        });
        const JobRef first = enter(call_of([held = std::move(captured)] {}), tuning::batch_time);
        second = enter(call_of([] {}), tiny, {first.get()});
    }
    EXPECT_TRUE(context.waiter.wait_all(ages_hence()));
    EXPECT_TRUE(waited);
}

using CpuExecutorTest = InRuntime;

TEST_F(CpuExecutorTest, RunsALaunchAsTheRunningJobAndReportsItsError) {
    const Job *running = nullptr;
    JobRef job;
    {
        const Transaction transaction(runtime().dispatcher);
        job = enter(call_of([&] {
                        running = RunningJob::innermost()->job;
                        throw Error(EDOM, "failed");
                    }),
                    too_long_to_batch);
    }
    ASSERT_TRUE(runtime().waiter.wait(*job, ages_hence()));
    EXPECT_EQ(running, job.get());
    EXPECT_EQ(code_of(job->failure), EDOM);
    EXPECT_EQ(runtime().pools[0].launches, 0U);
    runtime().submitter.take_failure();
}

using DeviceQueuesTest = InRuntime;

TEST_F(DeviceQueuesTest, IsBusyWhileAPolledDeviceHasACommand) {
    model->polled = true;
    const auto data = buffer_of(ascending(0));
    ASSERT_EQ(run(on("model0", add_one(data))), 0);
    EXPECT_FALSE(runtime().queues.any_polled_busy());
    model->stalled = true;
    const JobRef download = runtime().submitter.submit(host_read(data));
    EXPECT_TRUE(runtime().queues.any_polled_busy());
    model->stalled = false;
    ASSERT_TRUE(runtime().waiter.wait(*download, ages_hence()));
    EXPECT_FALSE(runtime().queues.any_polled_busy() || runtime().queues.help());
    EXPECT_EQ(on_host(*data), ascending(1));
}

// Freeing a device's memory calls its queue of uploads. Only a sanitizer sees this fail.
TEST_F(DeviceQueuesTest, OutlivesTheBuffersOfAnUnfinishedRecording) {
    const auto record_last_use = [&](const JobDesc &desc) {
        EXPECT_EQ(run(desc), 0);
        runtime().recorder.begin();
        runtime().recorder.add(desc, {});
    };
    record_last_use(on("model0", add_one(buffer_of(ascending(0)))));
    close();
    EXPECT_EQ(model->held, 0U);
}

/// It plays het-schedd for one client, and leases it everything.
class LeaseDemandTest : public InRuntime {
protected:
    void SetUp() override {
        const Descriptor listener(socket(AF_UNIX, SOCK_SEQPACKET, 0));
        const Descriptor folder(dir, O_PATH);
        const sockaddr_un address = board::socket_address(folder.get());
        ASSERT_EQ(
            bind(listener.get(), reinterpret_cast<const sockaddr *>(&address), sizeof address), 0);
        ASSERT_EQ(listen(listener.get(), 1), 0);
        Runtime &context = runtime();
        {
            const Locked locked(context.lock);
            context.leases.start();
        }
        connection_ = Descriptor(accept(listener.get(), nullptr, nullptr));
        welcome();
        while (!context.cores->processor->gate.joined()) {
            std::this_thread::yield();
        }
    }

    Mapped<board::Report> report;

private:
    void welcome() {
        const Descriptor reports(memfd_create("report", 0));
        const Descriptor leases(memfd_create("leases", 0));
        const Descriptor doorbell(eventfd(0, 0));
        ASSERT_EQ(ftruncate(reports.get(), sizeof(board::Report)), 0);
        ASSERT_EQ(ftruncate(leases.get(), sizeof(board::Leases)), 0);
        report = map<board::Report>(reports, "the report");
        map<board::Leases>(leases, "the leases")->bell = 1;

        const std::array numbers{reports.get(), leases.get(), doorbell.get()};
        alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof numbers)> control{};
        board::Welcome text{.version = board::layout::version};
        iovec data{&text, sizeof text};
        const msghdr message{.msg_iov = &data,
                             .msg_iovlen = 1,
                             .msg_control = control.data(),
                             .msg_controllen = control.size()};
        auto *const header =
            new (control.data()) cmsghdr{CMSG_LEN(sizeof numbers), SOL_SOCKET, SCM_RIGHTS};
        std::memcpy(CMSG_DATA(header), numbers.data(), sizeof numbers);
        ASSERT_GT(sendmsg(connection_.get(), &message, 0), 0);
    }

    Descriptor connection_;
};

TEST_F(LeaseDemandTest, WantsCoresWhileAJobRunsButNotWhileItWaits) {
    const board::Backlog &page = report->backlogs.front();
    std::vector<bool> wanted;
    {
        const Transaction transaction(runtime().dispatcher);
        enter(call_of([&] {
                  const RunningJob &self = *RunningJob::innermost();
                  wanted.push_back(page.wanted.get() != 0);
                  for (const int change : {1, -1}) {
                      self.demand.count_waiting(self.gate, change);
                      wanted.push_back(page.wanted.get() != 0);
                  }
              }),
              too_long_to_batch);
    }
    ASSERT_TRUE(runtime().waiter.wait_all(ages_hence()));
    EXPECT_EQ(wanted, (std::vector{true, false, true}));
    EXPECT_EQ(page.wanted.get(), 0U);
    EXPECT_EQ(page.launches.get(), 1U);
}

using WaiterTest = InRuntime;

TEST_F(WaiterTest, GivesUpAtItsLimitAndRefusesWaitsThatCouldNeverEnd) {
    Runtime &context = runtime();
    Waiter &waiter = context.waiter;
    const JobRef gate = context.submitter.promise();
    JobRef later;
    Ints codes;
    const JobDesc waits = call_of([&] {
        codes = {code_thrown_by([&] { waiter.wait(*later); }),
                 code_thrown_by([&] { waiter.wait_all(); }),
                 code_thrown_by([&] { waiter.wait(*later, Clock::now()); })};
    });
    const JobRef job = context.submitter.submit(on("cpu0", waits), Jobs{gate.get()});
    later = context.submitter.submit({}, Jobs{job.get()});
    EXPECT_FALSE(waiter.wait(*job, Clock::now()) || waiter.wait_all(Clock::now()));
    context.submitter.fulfil(*gate, nullptr);
    EXPECT_TRUE(waiter.wait_all());
    EXPECT_EQ(codes, (Ints{EDEADLK, EDEADLK, 0}));
}

using SubmitterTest = InRuntime;

TEST_F(SubmitterTest, RepeatsAKeptTemplateWithOtherBuffersAndCancelsOnlyWhatIsNotPlaced) {
    Submitter &submitter = runtime().submitter;
    const auto data = buffer_of(ascending(0));
    const auto other = buffer_of(ascending(100));
    const JobDesc desc = on("cpu0", add_one(data));
    const auto values = values_of(add_one(other).args);
    const JobRef gate = submitter.promise();
    EXPECT_FALSE(submitter.submit_like("key", values, {}));
    const JobRef held = submitter.submit_and_keep(desc, Jobs{gate.get()}, "key", desc.kernel);
    const JobRef like = submitter.submit_like("key", values, {});
    runtime().waiter.wait(*like);
    EXPECT_FALSE(submitter.cancel(*like));
    EXPECT_EQ(submitter.shares_of(*like).at(0).fraction, 1);

    EXPECT_TRUE(submitter.cancel(*held));
    EXPECT_TRUE(held->done());
    EXPECT_EQ(code_of(held->failure), ECANCELED);
    submitter.fulfil(*gate, nullptr);
    runtime().waiter.wait_all();
    EXPECT_EQ(on_host(*data), ascending(0));
    EXPECT_EQ(on_host(*other), ascending(101));
}

using ExplainerTest = InRuntime;

TEST_F(ExplainerTest, PricesEachProcessorWithoutRunningTheJob) {
    const auto data = buffer_of(ascending(0));
    const auto free = runtime().explainer.explain(add_one(data));
    EXPECT_TRUE(free.at(0).chosen && free.at(1).eligible && !free.at(1).chosen);
    EXPECT_GT(free.at(1).estimate.transfer, Seconds{});
    EXPECT_TRUE(free.at(1).reason.starts_with("it costs")) << free.at(1).reason;

    const auto bound = runtime().explainer.explain(on("model0", add_one(data)));
    EXPECT_EQ(bound.at(0).reason, "the job asks for another device");
    EXPECT_EQ(bound.at(1).reason, "it is the only device that is eligible");
    EXPECT_EQ(on_host(*data), ascending(0));
    EXPECT_EQ(model->launches, 0U);
}

using DeviceDirectoryTest = InRuntime;

TEST_F(DeviceDirectoryTest, FindsAndDescribesADeviceWithoutOpeningIt) {
    model->memory_bytes = 4096;
    model->fails_to_open = true;
    DeviceDirectory &devices = runtime().devices;
    const DeviceHandle &found = devices.find("MODEL0");
    EXPECT_EQ(&found, devices.list().at(1));
    EXPECT_EQ(devices.describe(found).memory_bytes, 4096U);
    EXPECT_EQ(code_thrown_by([&] { devices.find("gpu0"); }), ENOENT);
    EXPECT_EQ(code_thrown_by([&] { devices.open(found); }), ENODEV);
}

class ObserversTest : public InRuntime {
protected:
    /// The files in `dir`, once the runtime has written them.
    Lines files() {
        close();
        Lines texts;
        for (const auto &entry : std::filesystem::directory_iterator(dir)) {
            texts.push_back(get(entry.path().filename()));
        }
        return texts;
    }
};

TEST_F(ObserversTest, TracesEachCommandOnItsQueue) {
    options.trace_dir = dir;
    run(on("model0", add_one(buffer_of(ascending(0)))));
    const std::string trace = files().at(0);
    EXPECT_TRUE(trace.find("upload") != trace.npos && trace.find("add_one") != trace.npos) << trace;
    EXPECT_EQ(trace.find("download"), trace.npos);
}

TEST_F(ObserversTest, WritesTheProgramsJobsAsAWorkloadWithTheDataBetweenThem) {
    options.record_dir = dir;
    const auto record = [&](const JobDesc &desc) {
        run(desc);
        runtime().submitter.run(on("cpu0", call_of([] {}, "internal")));
        run(desc);
    };
    record(on("cpu0", add_one(buffer_of(ascending(0)))));
    const std::string workload = files().at(0);
    EXPECT_NE(workload.find(R"("size": 256, "from": 0)"), workload.npos) << workload;
    EXPECT_EQ(workload.find("internal"), workload.npos);
}

TEST_F(ObserversTest, NotesWhenAJobIsReadyOnlyWhileTheMonitorIsAttached) {
    Runtime &context = runtime();
    const Transaction transaction(context.dispatcher);
    const JobRef job = enter({}, tiny);
    for (const bool attached : {false, true}) {
        __atomic_store_n(&het_batch_semaphore, attached ? 1 : 0, __ATOMIC_RELAXED);
        context.observers.on_ready(*job);
        EXPECT_EQ(context.observers.active(), attached);
        EXPECT_EQ(expand(*job).ready != Clock::time_point{}, attached);
    }
    __atomic_store_n(&het_batch_semaphore, 0, __ATOMIC_RELAXED);
}

TEST(RecorderTest, KeepsEachThreadsRecordingApartAndRefusesEventsOfAnother) {
    Recorder recorder;
    recorder.begin();
    EXPECT_EQ(code_thrown_by([&] { recorder.begin(); }), EBUSY);
    std::thread([&] { EXPECT_FALSE(recorder.active()); }).join();
    recorder.add(call_of([] {}), {});
    const JobRef second = recorder.add(call_of([] {}), {});
    recorder.add(call_of([] {}), Jobs{second.get()});
    EXPECT_EQ(recorder.end().nodes().at(2).after, std::vector<std::size_t>{1});
    EXPECT_EQ(code_thrown_by([&] { recorder.end(); }), EINVAL);

    recorder.begin();
    EXPECT_EQ(code_thrown_by([&] { recorder.add(call_of([] {}), Jobs{second.get()}); }), EINVAL);
}

using ReplayerTest = InRuntime;

TEST_F(ReplayerTest, RunsAllJobsOnTheGivenBuffersOnceThoseThatItFollowsAreDone) {
    Runtime &context = runtime();
    const auto recorded = buffer_of(ascending(0));
    const auto swapped = buffer_of(ascending(100));
    context.recorder.begin();
    context.recorder.add(on("model0", add_one(recorded)), {});
    context.recorder.add(on("cpu0", add_one(recorded)), {});
    Graph graph(context.recorder.end());
    const JobRef gate = context.submitter.promise();
    const JobRef end =
        context.replayer.replay(graph, std::vector<Buffer *>{swapped.get()}, Jobs{gate.get()});
    {
        const Locked locked(context.lock);
        EXPECT_EQ(end->detail->members.at(0)->state, JobState::blocked);
    }
    context.submitter.fulfil(*gate, nullptr);
    context.waiter.wait(*end);
    EXPECT_EQ(on_host(*swapped), ascending(102));
    EXPECT_EQ(on_host(*recorded), ascending(0));
    EXPECT_EQ(graph.plan.backends().size(), 2U);
}

} // namespace
} // namespace het::core
