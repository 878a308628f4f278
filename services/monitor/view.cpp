#include "services/monitor/view.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>

#include "io/flesnet/losses.hpp"
#include "io/results/result_rows.hpp"
#include "services/monitor/histogram.hpp"
#include "services/runtime/text.hpp"
#include "services/transport/roles.hpp"

namespace fles::farm {
namespace {

using proto::Status;
using Notices = std::vector<std::string>;

/// A station without hits is not to blame until the others have had so many.
constexpr std::uint64_t kHitsToJudgeStations = 10'000;
constexpr double kSilentInputSeconds = 10;

std::string counted(std::uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

/// Names the first few of `count` things.
std::string some_of(std::vector<std::string> names, std::size_t count) {
  constexpr std::size_t kMostInANotice = 8;
  names.resize(std::min(names.size(), kMostInANotice));
  return fmt::format("{}{}", fmt::join(names, ", "), count > names.size() ? " and others" : "");
}

void note_daemons(const Status& status, Notices& notices) {
  for (const Status::Crew& crew : status.crews()) {
    const std::string role = name_of(crew.role());
    const std::uint32_t present = count_daemons(status, crew.role());
    if (present < crew.configured() && !has_ended(status)) {
      notices.push_back(status.state() == Status::STATE_WAITING
                            ? fmt::format("Waiting for {}.", counted(crew.configured() - present, role))
                            : fmt::format("Present: {} of {}.", present, counted(crew.configured(), role)));
    }
    if (crew.lost() > 0) notices.push_back(fmt::format("{} died.", counted(crew.lost(), role)));
  }
}

void note_slices(const Status& status, Notices& notices) {
  for (const LedgerRow& row : ledger_of(status)) {
    if (row.reason.empty() || row.slices == 0) continue;
    std::string reason(row.reason);
    std::ranges::replace(reason, '_', ' ');
    notices.push_back(fmt::format("{} {}: {}.", counted(row.slices, "slice"), row.outcome, reason));
  }
  if (status.slices_incomplete() > 0) {
    notices.push_back(fmt::format("{} went without a source.", counted(status.slices_incomplete(), "slice")));
  }
}

void note_input(const Status& status, Notices& notices) {
  for (const Status::Daemon& daemon : status.daemons()) {
    if (daemon.report().input_silent_seconds() >= kSilentInputSeconds && !has_ended(status))
      notices.push_back(fmt::format("The input of source {} has been silent for {:.0f} s.", daemon.report().id(),
                                    daemon.report().input_silent_seconds()));
  }
  const std::vector<LedgerRow> of_slices = ledger_of(status);
  for (const auto& [reason, seconds] : lost_seconds_of(status)) {
    if (seconds == 0 || std::ranges::count(of_slices, reason, &LedgerRow::reason) > 0) continue;
    std::string words = printable(reason);
    std::ranges::replace(words, '_', ' ');
    notices.push_back(fmt::format("{:.3g} s of beam are not live: {}.", seconds, words));
  }
  std::vector<std::string> links;
  for (const auto& [link, seconds] : incomplete_seconds_of(status)) links.push_back(link);
  const std::size_t count = std::max<std::size_t>(links.size(), status.links_incomplete());
  if (count > 0)
    notices.push_back(fmt::format("Data are lost on {}: {}.", counted(count, "link"), some_of(links, count)));
}

void note_disks(const Status& status, Notices& notices) {
  for (const Status::Daemon& daemon : status.daemons()) {
    const proto::Report& report = daemon.report();
    if (!report.disk_is_low()) continue;
    notices.push_back(fmt::format("The disk of store {} is running out: {:.1f} GB are free.", report.id(),
                                  static_cast<double>(report.disk_free_bytes()) / 1e9));
  }
}

void note_links(const proto::LinkHealth& health, Notices& notices) {
  const auto note = [&](proto::LinkTable::State state, std::uint32_t count, std::string_view what) {
    if (count == 0) return;
    std::vector<std::string> names;
    for (const proto::LinkHealth::Link& link : health.named()) {
      if (state_of(link) == state) names.push_back(io::name_of_link(link.id()));
    }
    notices.push_back(
        fmt::format("{} {}{}.", what, counted(count, "link"), names.empty() ? "" : ": " + some_of(names, count)));
  };
  note(proto::LinkTable::STATE_SILENT, health.silent(), "No data from");
  note(proto::LinkTable::STATE_FAILING, health.failing(), "Errors in the last minute on");
}

void note_modules(const View& view, Notices& notices) {
  using enum ModuleOccupancy::State;
  if (!view.reference_fits.value_or(true))
    notices.emplace_back("The reference run is of a setup with other modules, so none is compared with it.");
  for (const ModuleOccupancy::State state : {kDead, kHot, kLow}) {
    std::vector<std::string> names;
    for (std::size_t row = 0; row < view.modules.size(); ++row) {
      if (view.modules[row].state == state) names.push_back(module_at(view, row).name);
    }
    if (names.empty()) continue;
    notices.push_back(fmt::format("{} {} {}: {}.", counted(names.size(), "module"), names.size() == 1 ? "is" : "are",
                                  name_of(state), some_of(names, names.size())));
  }
}

void note_stations(const Status& status, Notices& notices) {
  if (status.hits_done() < kHitsToJudgeStations) return;
  std::vector<int> silent;
  for (int station = 0; station < status.stations_masked_size(); ++station) {
    if (status.stations_masked(station)) continue;
    if (count_at(status.quality().hits_by_station(), station) == 0) silent.push_back(station);
  }
  if (silent.empty()) return;
  notices.push_back(fmt::format("No hits from station{} {}.", silent.size() == 1 ? "" : "s", fmt::join(silent, ", ")));
}

}  // namespace

std::string_view state_of(const Status& status) {
  if (is_standing_by(status)) return status.state() == Status::STATE_IDLE ? "idle" : "waiting";
  if (has_ended(status)) return status.state() == Status::STATE_DONE ? "done" : "failed";
  switch (status.course()) {
    case Status::COURSE_PAUSED:
      return "paused";
    case Status::COURSE_DRAINING:
      return "draining";
    case Status::COURSE_STOPPING:
      return "stopping";
    default:
      return "running";
  }
}

std::string run_of(const Status& status) { return status.run() == 0 ? "" : fmt::format("{:016x}", status.run()); }

std::string_view state_of(const Status::Daemon& daemon) {
  if (daemon.report().last()) return "finished";
  if (daemon.silent_seconds() >= kSilentSeconds) return "silent";
  return daemon.draining() ? "draining" : "up";
}

std::uint32_t count_daemons(const Status& status, proto::Role role) {
  return static_cast<std::uint32_t>(std::ranges::count_if(
      status.daemons(), [role](const Status::Daemon& daemon) { return daemon.report().role() == role; }));
}

std::uint64_t input_bytes(const Status& status) {
  std::uint64_t bytes = 0;
  for (const Status::Daemon& daemon : status.daemons()) {
    if (daemon.report().role() == proto::ROLE_SOURCE) bytes += daemon.report().bytes_sent();
  }
  return bytes;
}

std::vector<LedgerRow> ledger_of(const Status& status) {
  static_assert(proto::Reason_MAX == proto::REASON_WORKER_ERROR, "a new reason needs a row");
  const auto slices = [&](proto::Reason reason) { return count_at(status.slices_by_reason(), reason); };
  return {{"done", "", status.slices_done()},
          {"dropped", "overload", slices(proto::REASON_OVERLOAD)},
          {"dropped", "paused", slices(proto::REASON_PAUSED)},
          {"dropped", "source_loss", slices(proto::REASON_SOURCE_LOSS)},
          {"dropped", "stopped", slices(proto::REASON_STOPPED)},
          {"failed", "worker_died", slices(proto::REASON_WORKER_DIED)},
          {"failed", "worker_error", slices(proto::REASON_WORKER_ERROR)}};
}

std::map<std::string, double> lost_seconds_of(const Status& status) {
  std::map<std::string, double> seconds(status.times().lost_seconds_by_reason().begin(),
                                        status.times().lost_seconds_by_reason().end());
  for (const char* const reason :
       {"timeslices_missing", "components_missing", "components_dropped", "components_flagged", "microslices_missing",
        "microslices_bad_crc", "microslices_malformed", "microslices_flagged", "microslices_unknown_format",
        "digis_mistimed", "input_cut_off", kSourceMissing, "window_over_budget", "crossings_over_budget",
        "event_over_budget"})
    seconds.emplace(reason, 0);
  for (const LedgerRow& row : ledger_of(status)) {
    if (!row.reason.empty()) seconds.emplace(row.reason, 0);
  }
  return seconds;
}

std::map<std::string, std::uint64_t> loss_counts_of(const Status& status) {
  std::map<std::string, std::uint64_t> counts(status.times().loss_counts().begin(), status.times().loss_counts().end());
  for (const auto& [name, count] : io::flesnet::Losses::counts()) counts.emplace(name, 0);
  return counts;
}

std::map<std::string, double> incomplete_seconds_of(const Status& status) {
  std::map<std::string, double> by_name;
  for (const auto& [link, seconds] : status.times().incomplete_seconds_by_link())
    by_name[io::name_of_link(link)] = seconds;
  return by_name;
}

double live_beam_fraction(const Status& status) {
  const proto::Times& times = status.times();
  return times.rows_offered() > 0 ? times.rows_live() / times.rows_offered() : std::numeric_limits<double>::quiet_NaN();
}

std::string_view name_of(proto::LinkTable::State state) {
  if (state == proto::LinkTable::STATE_GOOD) return "good";
  return state == proto::LinkTable::STATE_SILENT ? "silent" : "failing";
}

NamedModule module_at(const View& view, std::size_t row) {
  const Status::Modules& list = view.status.modules();
  const auto index = static_cast<int>(row);
  return {fmt::format("{:#010x}", list.addresses(index)), list.stations(index), view.modules[row]};
}

std::vector<NamedModule> named_modules(const View& view) {
  std::vector<NamedModule> named;
  for (std::size_t row = 0; row < view.modules.size(); ++row) {
    if (view.modules.size() <= kMostNamed || view.modules[row].is_faulty()) named.push_back(module_at(view, row));
  }
  std::ranges::stable_sort(named, std::greater(), [](const NamedModule& module) { return module.occupancy.state; });
  named.resize(std::min(named.size(), kMostNamed));
  return named;
}

std::map<std::string_view, std::size_t> modules_by_state(const View& view) {
  std::map<std::string_view, std::size_t> counts;
  for (const std::string_view name : kModuleStateNames) counts[name] = 0;
  for (const ModuleOccupancy& module : view.modules) ++counts[name_of(module.state)];
  return counts;
}

std::vector<Queue> queues_of(const Status& status) {
  const Status::Queues& queues = status.queues();
  return {{"awaiting_builder", queues.builder()},
          {"building", queues.building()},
          {"awaiting_worker", queues.worker()},
          {"processing", queues.processing()},
          {"abandoned", queues.abandoned()}};
}

std::string fault_of(const View& view) {
  const Status& status = view.status;
  if (status.state() == Status::STATE_FAILED) return "The run has failed: " + printable(status.failure());
  const bool is_expected = status.state() == Status::STATE_RUNNING || status.state() == Status::STATE_IDLE;
  if (is_expected && view.silent_seconds >= kSilentSeconds) {
    return fmt::format("The scheduler has been silent for {:.0f} s.", view.silent_seconds);
  }
  return {};
}

const proto::Verdict& alignment_of(const Status& status) {
  const proto::Verdict* best = &proto::Verdict::default_instance();
  for (const Status::Daemon& daemon : status.daemons()) {
    const proto::Verdict& own = daemon.report().alignment();
    if (own.tracks() > best->tracks()) best = &own;
  }
  return *best;
}

std::vector<std::string> notices_of(const View& view) {
  const Status& status = view.status;
  Notices notices;
  if (std::string fault = fault_of(view); !fault.empty()) notices.push_back(std::move(fault));
  if (status.state() == Status::STATE_WAITING && view.silent_seconds >= kSilentSeconds) {
    notices.emplace_back("Waiting for the scheduler.");
  }
  note_daemons(status, notices);
  note_disks(status, notices);
  if (status.state() == Status::STATE_IDLE) {
    if (!status.failure().empty()) notices.push_back("The last run has failed: " + printable(status.failure()));
    return notices;
  }
  note_slices(status, notices);
  note_input(status, notices);
  note_links(status.links(), notices);
  note_stations(status, notices);
  note_modules(view, notices);
  if (const proto::Verdict& verdict = alignment_of(status); verdict.finds_fault())
    notices.push_back("Alignment: " + printable(verdict.text()) + ".");
  return notices;
}

}  // namespace fles::farm
