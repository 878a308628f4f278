#include "services/replay/repair.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>

#include <deque>

#include "io/files/file_error.hpp"
#include "io/results/summary.hpp"
#include "proto/losses.hpp"
#include "proto/result.hpp"
#include "reco/analysis.hpp"
#include "services/config/config.hpp"
#include "services/monitor/quality.hpp"
#include "services/replay/repair_plan.hpp"
#include "services/runtime/conditions.hpp"
#include "services/runtime/topology.hpp"
#include "services/store/earlier_runs.hpp"
#include "services/store/ledger_entry.hpp"
#include "services/store/manifest.hpp"
#include "services/store/series_writer.hpp"

namespace fles::farm {
namespace {

constexpr std::uint64_t kRepairFileBytes = Config::Store{}.file_mb * 1'000'000;

Descriptor lock_for_repair(const std::filesystem::path& folder) {
  const int number = ::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (number < 0) throw io::FileError::from_errno(folder, "open the folder");
  Descriptor lock(number, "open");
  if (::flock(number, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
    throw io::FileError(folder, "another repair is at work on this run");
  check_no_farm_writes(folder);
  return lock;
}

/// Closes the files of repairs that were killed, and returns the series of the next.
Series next_repair_in(const std::filesystem::path& folder, const proto::Opening& opening) {
  Series next{folder, 0, Series::Kind::kRepair};
  for (const auto& [series, present] : series_in(folder)) {
    if (series.kind != Series::Kind::kRepair) continue;
    if (count_listed_files(series, opening.run()) < present.end())
      SeriesWriter(series, read_earlier_files(series), opening, kRepairFileBytes).close();
    next.number = series.number + 1;
  }
  return next;
}

/// Takes pieces of slices through the pipeline, and into one series of files.
class PieceWriter {
 public:
  PieceWriter(Series series, const proto::Opening& opening, std::span<const io::Conditions> conditions,
              ConditionedPipeline& pipeline)
      : series_(std::move(series)), opening_(opening), conditions_(conditions), pipeline_(pipeline) {}

  void submit(const RepairPlan::Slice& slice, std::int64_t since_ns, SliceInput input) {
    for (const Loss& loss : slice.idle_time) {
      if (const std::optional<Loss> own = loss.within({since_ns, input.core.end_ns})) input.losses.push_back(*own);
    }
    coalesce(input.losses);
    proto::Record record;
    proto::SliceResult& header = *record.mutable_result();
    header.mutable_slice()->set_number(slice.number);
    header.mutable_slice()->set_since_ns(since_ns == slice.span.begin_ns ? slice.since_ns : since_ns);
    *header.mutable_slice()->mutable_core() = proto::encode(input.core);
    *header.mutable_slice()->mutable_input_events() = proto::encode(input.input_events);
    header.mutable_settled()->set_slices(slice.number);
    header.set_attempt(1);
    header.mutable_repair()->set_of(slice.fate);
    header.mutable_repair()->set_is_continued(input.core.end_ns < slice.span.end_ns);
    const io::Conditions* const conditions = io::conditions_at(conditions_, input.core.begin_ns);
    if (conditions != nullptr) header.mutable_slice()->set_conditions(conditions->checksum());
    under_way_.emplace_back(std::move(record), pipeline_.submit(conditions, std::move(input)));
    // Two keep the pipeline busy while one is read or written.
    if (under_way_.size() > 2) write_first();
  }

  void finish() {
    while (!under_way_.empty()) write_first();
    if (files_) files_->close();
  }

  [[nodiscard]] std::uint64_t repaired() const { return repaired_; }
  /// Of a slice that has failed again, if any.
  [[nodiscard]] const std::string& failure() const { return failure_; }

 private:
  void write_first() {
    auto [record, future] = std::move(under_way_.front());
    under_way_.pop_front();
    const std::uint64_t slice = record.result().slice().number();
    if (failed_slice_ == slice) return;
    const auto fail = [&](const std::exception& error) {
      failed_slice_ = slice;
      failure_ = fmt::format("slice {} has failed again: {}", slice, error.what());
    };
    try {
      write(record, future.get());
    } catch (const AnalysisError& error) {
      fail(error);
    } catch (const std::invalid_argument& error) {
      fail(error);
    }
  }

  void write(proto::Record& record, const SliceOutput& output) {
    proto::SliceResult& header = *record.mutable_result();
    header.mutable_slice()->set_hits(output.rows);
    proto::append(*header.mutable_slice()->mutable_losses(), output.losses);
    header.set_quality(quality_of(output).SerializeAsString());
    const proto::Frames frames = proto::write_result(output, header);
    if (!files_) files_.emplace(series_, EarlierFiles(), opening_, kRepairFileBytes);
    files_->append(record, frames, io::conditions_at(conditions_, output.core.begin_ns));
    files_->sync();
    if (!header.repair().is_continued()) ++repaired_;
  }

  Series series_;
  const proto::Opening& opening_;
  std::span<const io::Conditions> conditions_;
  ConditionedPipeline& pipeline_;
  std::deque<std::pair<proto::Record, std::future<SliceOutput>>> under_way_;
  std::optional<SeriesWriter> files_;
  std::optional<std::uint64_t> failed_slice_;
  std::string failure_;
  std::uint64_t repaired_ = 0;
};

void print_plan(const RepairPlan& plan, const StoredRun::End& end) {
  if (!end.fault.empty()) fmt::print("Partial:    {}; {} later slices are left out\n", end.fault, end.slices_left_out);
  fmt::print("Compared:   {} slices have as many rows in the raw data as in the run\n", plan.confirmed);
  if (plan.uncovered > 0) fmt::print("Left:       {} slices that the raw data do not cover\n", plan.uncovered);
  if (plan.unimproved > 0) fmt::print("Left:       {} slices of which the raw data lack the same\n", plan.unimproved);
  fmt::print("To redo:    {} slices\n", plan.slices.size());
  std::fflush(stdout);
}

}  // namespace

void repair_run(const RepairOptions& options) {
  const Descriptor lock = lock_for_repair(options.run);
  StoredRun run(options.run, false);
  const proto::Opening& opening = run.opening();
  const Resources resources = scheduler::take_place(options.resources);
  const RecordedJob job(options.run, opening, options.overrides);
  ConditionedPipeline pipeline(job.setup, job.form.mapping, [&](const Setup& setup, const Mapping& mapping) {
    return std::make_unique<Pipeline>(setup, job.menu, job.settings, resources, mapping);
  });
  const std::uint64_t rows = slice_rows(pipeline.present().preferred_hits(), job.form.bytes_per_row());

  std::optional<SpanReader> raw_data(std::in_place, job, pipeline.present(), rows);
  const RepairPlan plan = plan_repair(options.run, run, job, *raw_data);
  const std::string input_fault = job.has_own_input ? "" : raw_data->fault();
  print_plan(plan, run.finish());

  std::uint64_t repaired = 0;
  std::string failure;
  using Round = RepairPlan::Round;
  for (const Round round : {Round::kPlain, Round::kWithNewData, Round::kRisky}) {
    raw_data.reset();
    PieceWriter writer(next_repair_in(options.run, opening), opening, job.form.conditions, pipeline);
    for (const RepairPlan::Slice& slice : plan.slices) {
      if (slice.round != round) continue;
      if (!raw_data) raw_data.emplace(job, pipeline.present(), rows);
      const auto submit = [&](std::int64_t since_ns, SliceInput piece) {
        writer.submit(slice, since_ns, std::move(piece));
      };
      if (!raw_data->read(slice.span, submit))
        throw io::FileError(options.run, "its raw data have changed during the repair");
    }
    writer.finish();
    repaired += writer.repaired();
    if (failure.empty()) failure = writer.failure();
  }
  fmt::print("Repaired:   {} slices{}\n", repaired, repaired > 0 ? "; fles export writes the new tables" : "");
  if (!failure.empty()) throw std::runtime_error(failure);
  if (!input_fault.empty()) throw io::FileError(input_fault);
}

}  // namespace fles::farm
