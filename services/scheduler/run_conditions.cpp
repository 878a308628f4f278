#include "services/scheduler/run_conditions.hpp"

#include <fmt/core.h>

#include "io/files/file_error.hpp"
#include "io/files/output_file.hpp"
#include "io/flesnet/mapping.hpp"
#include "reco/data/hash.hpp"
#include "services/runtime/conditions.hpp"
#include "services/service/run_files.hpp"

namespace fles::farm {
namespace {

constexpr const char* kProposalFile = "proposal.toml";

}  // namespace

RunConditions::RunConditions(const Config& config, const Setup& setup)
    : config_(config), setup_(setup), grid_(window_grid(setup)), folder_(config.output.folder / "calibration") {
  for (const io::Conditions& each : conditions_of(config.input, setup)) add(each);
  for (const io::Conditions& each : all_)
    first_halo_ns_ = std::max(first_halo_ns_, halos_under(each, setup, {}, false).of_windows_ns);
  for (const std::uint64_t checksum : checksums_) first_checksum_ = mixed(first_checksum_ + checksum);
  for (; config.calibration.is_on() && io::is_taken(applied_file(applied_)); ++applied_) {
    last_applied_ = io::read_conditions(applied_file(applied_), setup, grid_).at(0);
    add(*last_applied_);
  }
}

std::filesystem::path RunConditions::applied_file(std::size_t index) const {
  return folder_ / fmt::format("applied-{}.toml", index + 1);
}

void RunConditions::add(const io::Conditions& conditions) {
  const auto begin_of = [](const io::Conditions& each) { return each.valid.begin_ns; };
  const auto place = std::ranges::upper_bound(all_, conditions.valid.begin_ns, {}, begin_of);
  checksums_.insert(checksums_.begin() + (place - all_.begin()), conditions.checksum());
  all_.insert(place, conditions);
}

void RunConditions::describe(proto::Opening& opening) const {
  if (all_.empty() && !config_.calibration.is_on()) return;
  opening.set_conditions_checksum(first_checksum_);
  std::int64_t halo_ns = first_halo_ns_;
  // A beam spot or a station that moves changes the flight times.
  constexpr std::int64_t kSpareFlightNs = 32;
  if (config_.calibration.is_on()) halo_ns += kSpareFlightNs;
  opening.mutable_windows()->set_halo_ns(halo_ns);
  opening.set_aligned(true);
  opening.set_sensors(true);
}

void RunConditions::check(const proto::Opening& opening) const {
  for (const io::Conditions& each : all_) check(each, opening);
}

void RunConditions::check(const io::Conditions& conditions, const proto::Opening& opening) const {
  const Mapping mapping =
      opening.mapping().empty() ? Mapping() : io::flesnet::parse_mapping(opening.mapping(), "the run's mapping");
  const auto [of_windows_ns, of_digis_ns] = halos_under(conditions, setup_, mapping, opening.has_digi_halo_ns());
  if (of_windows_ns <= opening.windows().halo_ns() && of_digis_ns <= opening.digi_halo_ns()) return;
  throw io::FileError(
      "the conditions " + conditions.name,
      "their clock offsets or flight times need a wider halo than the run's slices have; start a run with them");
}

std::uint64_t RunConditions::checksum_at(std::int64_t ns) const {
  const io::Conditions* const conditions = at(ns);
  return conditions == nullptr ? 0 : checksums_[conditions - all_.data()];
}

const io::Conditions* RunConditions::find(std::uint64_t checksum) const {
  const auto place = std::ranges::find(checksums_, checksum);
  return place == checksums_.end() ? nullptr : &all_[place - checksums_.begin()];
}

void RunConditions::propose(const proto::CalibrationQuery::Proposal& proposal) const {
  const io::Conditions conditions{
      .name = fmt::format("calibration {} of run {}", applied_ + 1, config_.farm.run_number.value()),
      .setup = proposal.conditions().setup(),
      .mapping = proposal.conditions().mapping()};
  std::filesystem::create_directories(folder_);
  io::sync_folder(config_.output.folder);
  write_whole(folder_ / "report.html", proposal.report());
  write_whole(folder_ / kProposalFile, io::conditions_text({&conditions, 1}));
}

std::int64_t RunConditions::apply(std::optional<std::int64_t> from_ns, const proto::Opening& opening,
                                  scheduler::Policy& policy) {
  if (!io::is_taken(folder_ / kProposalFile)) throw std::runtime_error("there is no proposal yet");
  const std::vector<io::Conditions> proposed = io::read_conditions(folder_ / kProposalFile, setup_, grid_);
  if (proposed.size() != 1) throw io::FileError(folder_ / kProposalFile, "a proposal has one table [[conditions]]");
  io::Conditions conditions = proposed.front();
  // The command may have come twice.
  if (last_applied_ && last_applied_->setup == conditions.setup && last_applied_->mapping == conditions.mapping &&
      last_applied_->name == conditions.name)
    return last_applied_->valid.begin_ns;
  check(conditions, opening);

  std::int64_t earliest_ns = grid_.start_from(std::max(policy.slicer().first_free_ns(), 1 - kMaxTimeNs));
  if (last_applied_) earliest_ns = std::max(earliest_ns, last_applied_->valid.begin_ns + grid_.length_ns);
  const std::int64_t begin_ns = from_ns ? grid_.start_from(std::clamp(*from_ns, -kMaxTimeNs, kMaxTimeNs)) : earliest_ns;
  if (begin_ns < earliest_ns || begin_ns >= kMaxTimeNs)
    throw std::runtime_error(
        fmt::format("the earliest time from which conditions can still change is {} ns", earliest_ns));
  conditions.valid = {begin_ns, kMaxTimeNs};
  for (const io::Conditions& each : all_) {
    if (each.valid.begin_ns == begin_ns)
      throw std::runtime_error("the conditions " + each.name + " begin at that time");
    if (each.valid.begin_ns > begin_ns)
      conditions.valid.end_ns = std::min(conditions.valid.end_ns, each.valid.begin_ns);
  }
  write_whole(applied_file(applied_), io::conditions_text({&conditions, 1}));
  // From here on a later scheduler may have them, so this one must.
  ++applied_;
  last_applied_ = conditions;
  add(conditions);
  policy.add_border(begin_ns);
  io::sync_folder(folder_);
  return begin_ns;
}

}  // namespace fles::farm
