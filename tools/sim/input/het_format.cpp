// SPDX-License-Identifier: MIT
// het's own format, in TOML or JSON. Documentation/workloads.md describes it.
#include "input/builder.hpp"
#include "model/device_file.hpp"

namespace het::sim {
namespace {

model::Work work_of(const Field &table) {
    model::Work work;
    const auto kernel = table.find("kernel");
    work.kernel = core::lower_case((kernel ? *kernel : table["name"]).name());
    if (const auto type = table.find("type")) {
        work.precision = static_cast<model::Precision>(type->choice(model::precision_words));
    }
    std::size_t sides = 0;
    for (const Field side : table.items("shape")) {
        work.shape.at(std::min(sides++, work.shape.size() - 1)) = side.whole(1, UINT32_MAX);
    }
    if (sides != 0 && sides != work.shape.size()) {
        table["shape"].refuse("must be the three sides of a matrix product: m, n and k");
    }
    work.ops = table.quantity("ops", Unit::ops, 2 * work.shape[0] * work.shape[1] * work.shape[2]);
    work.bytes = table.quantity("bytes", Unit::bytes);
    const bool timed = table.find("time") || table.find("cost");
    work.counted = table.find("ops") || sides != 0 || (table.find("bytes") && !timed);
    if (const auto items = table.find("items")) {
        work.items = std::max(items->number(), 1.0);
    }
    work.wide = table.flag("wide", work.counted);
    work.exact = table.flag("exact", true);
    if (const auto profile = table.find("profile")) {
        work.profile = model::read_fingerprint(*profile);
        work.size = std::max(table["size"].number(), 1.0);
    }
    if (!work.counted && !timed && work.profile == 0) {
        table.refuse("its cost is missing: give 'time', 'cost', 'ops', 'shape' or 'bytes'");
    }
    return work;
}

class Reader {
public:
    explicit Reader(const Platform &platform) : platform_(platform), builder_(platform) {}

    Workload read(const Field &root) && {
        root.only("name planned task data");
        for (const Field table : root["task"].items()) {
            read_task(table);
        }
        for (const Field table : root.items("data")) {
            read_datum(table);
        }
        for (Id task = 0; const Field table : root["task"].items()) {
            read_needs(table, task++);
        }
        builder_.workload.planned = root.flag("planned", !real_time_);
        return std::move(builder_).finish();
    }

private:
    /// Where a task's repeats and their outputs start.
    struct Firsts {
        Id job, output;
    };

    [[nodiscard]] Selector selector(std::string_view name, const Field &where) const {
        const auto &devices = platform_.devices;
        const auto device =
            std::ranges::find(devices, core::lower_case(name), &model::Device::name);
        if (device != devices.end()) {
            return static_cast<Selector>(device - devices.begin());
        }
        if (const auto kind = core::document::index_among(name, model::kind_words)) {
            return selector_of(static_cast<model::Kind>(*kind));
        }
        std::string known = "cpu, gpu, npu, pipeline";
        for (const model::Device &each : devices) {
            core::append_item(known, each.name);
        }
        where.refuse(fmt::format("unknown device or kind; {} has {}", platform_.name, known));
    }

    /// A table by name or kind, or a list with a figure for each device.
    [[nodiscard]] std::vector<Task::Stated> by_device(const std::optional<Field> &field,
                                                      Unit unit) const {
        std::vector<Task::Stated> figures;
        if (field && field->is(Field::Kind::list)) {
            for (const Field item : field->items()) {
                figures.push_back({static_cast<Selector>(figures.size()), item.quantity(unit)});
            }
            if (figures.size() != platform_.devices.size()) {
                field->refuse(fmt::format("has {} figures, but {} has {} devices", figures.size(),
                                          platform_.name, platform_.devices.size()));
            }
        } else if (field) {
            for (const Field member : field->members()) {
                figures.push_back({selector(member.key(), member), member.quantity(unit)});
            }
            std::ranges::sort(figures, {}, &Task::Stated::where);
            if (std::ranges::adjacent_find(figures, {}, &Task::Stated::where) != figures.end()) {
                field->refuse("names a device twice");
            }
        }
        return figures;
    }

    void read_task(const Field &table) {
        table.only("name time cost after energy kernel type ops bytes items shape wide exact "
                   "profile size on "
                   "divisible host repeat serial period offset deadline output result reads");
        tasks_.add(table["name"]);
        Task task{.name = std::string(table["name"].name()),
                  .seconds = by_device(table.find("cost"), Unit::seconds),
                  .joules = by_device(table.find("energy"), Unit::joules),
                  .repeats = table.whole("repeat", 1, max_jobs, 1),
                  .divisible = table.flag("divisible", false),
                  .host_access = table.flag("host", false)};
        task.work = task.host_access ? model::Work{.wide = false} : work_of(table);
        task.cores = task.host_access ? 0 : 1;
        if (const auto time = table.find("time")) {
            task.time = Seconds(time->quantity(Unit::seconds));
        }
        for (const Field device : table.items("on")) {
            task.only_on.push_back(selector(device.name(), device));
        }
        const Id first = builder_.add_task(std::move(task), table);
        const Seconds offset(table.quantity("offset", Unit::seconds));
        const Seconds period(table.quantity("period", Unit::seconds));
        const Seconds deadline(table.positive("deadline", Unit::seconds, model::unlimited));
        real_time_ = real_time_ || period > Seconds{} || deadline.count() != model::unlimited;
        const auto output = table.find("output");
        const Datum made{.bytes = table.quantity("output", Unit::bytes),
                         .result = table.flag("result", false)};
        firsts_.push_back({first, output ? static_cast<Id>(builder_.workload.data.size()) : none});
        const bool serial = table.flag("serial", true);
        for (Id index = first; index < builder_.workload.size(); ++index) {
            Job &job = builder_.workload.jobs[index];
            job.release = offset + (period * job.repeat);
            job.due = job.release + deadline;
            if (output) {
                builder_.workload.data[builder_.add_datum(made)].producer = index;
            }
            if (serial && index != first) {
                builder_.add_need(index, {index - 1});
            }
        }
    }

    void read_datum(const Field &table) {
        table.only("name size from memory pageable result shared");
        data_.add(table["name"]);
        Datum datum{.bytes = table["size"].quantity(Unit::bytes),
                    .pageable = table.flag("pageable", false),
                    .result = table.flag("result", false),
                    .shared = table.flag("shared", false)};
        if (const auto from = table.find("from")) {
            const Id task = tasks_.find(*from);
            datum.producer = firsts_[task].job + repeats(task) - 1;
        } else if (const auto memory = table.find("memory")) {
            datum.home =
                static_cast<Id>(model::Entry{table, 0}.index_in(platform_.memories, *memory));
        }
        first_datum_ = std::min(first_datum_, builder_.add_datum(datum));
    }

    void read_needs(const Field &table, Id task) {
        for (const Field name : table.items("reads")) {
            const Id datum = first_datum_ + data_.find(name);
            for (Id repeat = 0; repeat < repeats(task); ++repeat) {
                builder_.add_need(firsts_[task].job + repeat,
                                  {builder_.workload.data[datum].producer, datum});
            }
        }
        for (const Field edge : table.items("after")) {
            if (!edge.is(Field::Kind::table)) {
                connect(tasks_.find(edge), task, {});
                continue;
            }
            edge.only("task size buffer lag");
            const auto size = edge.find("size");
            connect(tasks_.find(edge["task"]), task,
                    {size ? std::optional(size->quantity(Unit::bytes)) : std::nullopt,
                     edge.whole("buffer", 1, max_jobs, none), edge.whole("lag", 0, max_jobs, 0)});
        }
    }

    struct Channel {
        std::optional<double> bytes; ///< of each item, in place of the producer's output
        Id places = none;
        Id lag = 0;
    };

    /// Each repeat of the consumer takes its even share of the producer's.
    void connect(Id from, Id to, const Channel &channel) {
        const std::uint64_t made = repeats(from);
        const std::uint64_t taken = repeats(to);
        for (Id item = 0; item + channel.lag < made; ++item) {
            const Id producer = firsts_[from].job + item;
            Id datum = firsts_[from].output != none ? firsts_[from].output + item : none;
            if (channel.bytes) {
                datum = builder_.add_datum({.bytes = *channel.bytes, .producer = producer});
            }
            const std::uint64_t turn = item + channel.lag;
            const auto first = static_cast<Id>(turn * taken / made);
            const auto last = static_cast<Id>((((turn + 1) * taken) - 1) / made);
            for (Id repeat = first; repeat <= last; ++repeat) {
                builder_.add_need(firsts_[to].job + repeat, {producer, datum});
            }
            if (std::uint64_t{item} + channel.places < made) {
                builder_.add_need(producer + channel.places, {firsts_[to].job + last, none, true});
            }
        }
    }

    [[nodiscard]] Id repeats(Id task) const { return builder_.workload.tasks[task].repeats; }

    const Platform &platform_;
    WorkloadBuilder builder_;
    Names tasks_{"task"}, data_{"piece of data"};
    std::vector<Firsts> firsts_;
    Id first_datum_ = none;
    bool real_time_ = false;
};

} // namespace

Workload read_het_format(const Field &root, const Platform &platform) {
    return Reader(platform).read(root);
}

} // namespace het::sim
