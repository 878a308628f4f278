#include "services/monitor/link_board.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <span>
#include <tuple>
#include <utility>
#include <vector>

#include "proto/bytes.hpp"
#include "reco/data/slice_input.hpp"

namespace fles::farm {
namespace {

using NamedLink = proto::LinkHealth::Link;

constexpr double kSecondsBetweenMarks = 10;
constexpr double kLeastSeconds = 1e-3;  ///< Of a rate.
/// A source reports every second. After so long it is dead or stuck, and the age of its links' data grows by itself.
constexpr double kSecondsUntilReportIsLate = 3;
/// When the average link has sent so many, one that has sent nothing is silent, however young the run.
constexpr std::uint64_t kWordsToJudgeLinks = 1000;

void check_whole(const proto::LinkReport& report) {
  const auto is_link = [](std::uint32_t id) { return id <= std::numeric_limits<std::uint16_t>::max(); };
  const auto is_duration = [](double seconds) { return std::isfinite(seconds) && seconds >= 0; };
  if (report.words_size() != report.links_size() || report.age_seconds_size() != report.links_size() ||
      !std::ranges::all_of(report.links(), is_link) || !std::ranges::all_of(report.age_seconds(), is_duration) ||
      !is_duration(report.seconds())) {
    throw proto::FormatError("a report of links is damaged");
  }
}

proto::LinkHealth::Spread spread_of_links(const google::protobuf::RepeatedField<float>& column) {
  std::vector<float> values(column.begin(), column.end());
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::ranges::nth_element(values, middle);
  proto::LinkHealth::Spread spread;
  spread.set_least(std::ranges::min(values));
  spread.set_median(*middle);
  spread.set_most(std::ranges::max(values));
  return spread;
}

/// Nothing in it varies by chance, so that the same links stay named.
bool is_worse(const NamedLink& one, const NamedLink& other) {
  return std::tuple(state_of(other), other.errors(), one.id()) < std::tuple(state_of(one), one.errors(), other.id());
}

}  // namespace

proto::LinkTable::State state_of(const NamedLink& link) {
  if (link.silent()) return proto::LinkTable::STATE_SILENT;
  return link.failing() ? proto::LinkTable::STATE_FAILING : proto::LinkTable::STATE_GOOD;
}

double LinkBoard::Link::age_at(double seconds) const {
  const double unreported = seconds - reported_seconds;
  return age_seconds + (unreported < kSecondsUntilReportIsLate ? 0 : unreported);
}

void LinkBoard::add(const proto::LinkReport& report, double seconds) {
  check_whole(report);
  if (links_.empty()) older_mark_seconds_ = newer_mark_seconds_ = seconds - std::max(report.seconds(), kLeastSeconds);
  last_report_seconds_ = seconds;
  for (int row = 0; row < report.links_size(); ++row) {
    Link& link = links_.try_emplace(report.links(row), Link{.reported_seconds = seconds - report.age_seconds(row)})
                     .first->second;
    link.words += report.words(row);
    words_ += report.words(row);
    // Another source may have had data later than this one. One that has restarted knows of no earlier silence.
    const double age = std::min<double>(report.age_seconds(row), link.age_seconds + seconds - link.reported_seconds);
    link.age_seconds = report.words(row) > 0 ? age : std::max(age, link.age_at(seconds));
    link.reported_seconds = seconds;
  }
  for (const proto::LinkReport::Errors& errors : report.errors()) {
    const auto link = links_.find(errors.link());
    if (link == links_.end()) continue;
    link->second.errors += errors.count();
    link->second.failed_seconds = seconds;
    link->second.reason = errors.reason();
  }
}

void LinkBoard::fill(proto::Status& status, double seconds) {
  if (links_.empty()) return;
  const bool is_last = status.state() == proto::Status::STATE_DONE || status.state() == proto::Status::STATE_FAILED;
  if (!summed_seconds_ || seconds >= *summed_seconds_ + 1 || is_last) {
    summed_seconds_ = seconds;
    if (!is_last) move_marks(seconds);
    // No link is to blame for the silence after a run.
    sum_up(*status.mutable_link_table(), is_last ? last_report_seconds_ : seconds);
  }
  *status.mutable_links() = health_;
}

void LinkBoard::move_marks(double seconds) {
  if (seconds < newer_mark_seconds_ + kSecondsBetweenMarks) return;
  older_mark_seconds_ = std::exchange(newer_mark_seconds_, seconds);
  for (auto& [id, link] : links_) link.words_at_older_mark = std::exchange(link.words_at_newer_mark, link.words);
}

NamedLink LinkBoard::describe(std::uint32_t id, const Link& link, double seconds) const {
  NamedLink row;
  row.set_id(id);
  row.set_bytes(link.words * kBytesPerWord);
  row.set_bytes_per_second(static_cast<double>((link.words - link.words_at_older_mark) * kBytesPerWord) /
                           std::max(seconds - older_mark_seconds_, kLeastSeconds));
  row.set_age_seconds(link.age_at(seconds));
  row.set_errors(link.errors);
  row.set_silent(row.age_seconds() >= kSecondsUntilSilent ||
                 (link.words == 0 && words_ >= kWordsToJudgeLinks * links_.size()));
  row.set_failing(link.failed_seconds && seconds < *link.failed_seconds + kSecondsOfFailing);
  return row;
}

void LinkBoard::sum_up(proto::LinkTable& table, double seconds) {
  health_.Clear();
  std::vector<NamedLink> named;
  for (const auto& [id, link] : links_) {
    NamedLink row = describe(id, link, seconds);
    table.add_links(id);
    table.add_bytes_per_second(static_cast<float>(row.bytes_per_second()));
    table.add_age_seconds(static_cast<float>(row.age_seconds()));
    table.add_errors(row.errors());
    table.add_states(state_of(row));
    health_.set_errors(health_.errors() + row.errors());
    if (links_.size() <= kMostNamed || row.silent() || row.errors() > 0) named.push_back(std::move(row));
  }
  const auto count = [&](proto::LinkTable::State state) {
    return static_cast<std::uint32_t>(std::ranges::count(table.states(), state));
  };
  health_.set_links(static_cast<std::uint32_t>(links_.size()));
  health_.set_silent(count(proto::LinkTable::STATE_SILENT));
  health_.set_failing(count(proto::LinkTable::STATE_FAILING));
  health_.set_bytes(words_ * kBytesPerWord);
  *health_.mutable_bytes_per_second() = spread_of_links(table.bytes_per_second());
  *health_.mutable_age_seconds() = spread_of_links(table.age_seconds());

  const std::span worst = std::span(named).first(std::min(named.size(), kMostNamed));
  std::ranges::partial_sort(named, named.begin() + std::ssize(worst), is_worse);
  for (NamedLink& row : worst) {
    row.set_reason(links_.at(row.id()).reason);
    *health_.add_named() = std::move(row);
  }
}

void keep_worst_links(proto::Times& times) {
  auto& seconds_by_link = *times.mutable_incomplete_seconds_by_link();
  if (seconds_by_link.size() <= kMostNamed) return;
  std::vector<std::pair<double, std::uint32_t>> links;
  for (const auto& [link, seconds] : seconds_by_link) links.emplace_back(-seconds, link);
  std::ranges::nth_element(links, links.begin() + kMostNamed);
  seconds_by_link.clear();
  for (const auto& [negated, link] : std::span(links).first(kMostNamed)) seconds_by_link[link] = -negated;
}

}  // namespace fles::farm
