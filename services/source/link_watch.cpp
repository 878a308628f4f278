#include "services/source/link_watch.hpp"

#include <algorithm>
#include <limits>
#include <set>
#include <utility>

namespace fles::farm {

LinkWatch::LinkWatch(std::span<const std::uint16_t> links) {
  for (const std::uint16_t id : std::set(links.begin(), links.end())) links_.push_back({id});
  if (!links_.empty()) words_.resize(std::numeric_limits<std::uint16_t>::max() + 1);
}

void LinkWatch::add(const io::Piece& piece, std::span<const Loss> losses, double seconds) {
  if (links_.empty()) return;
  has_read_ = true;
  if (!reported_seconds_) reported_seconds_ = seconds;
  SliceInput all;
  piece.add_components({-kMaxTimeNs, kMaxTimeNs}, all);
  for (const std::span<const EpochWords> epochs : all.raw) {
    for (const EpochWords& epoch : epochs) words_[epoch.eq_id] += epoch.count;
  }
  for (const Loss& loss : losses) {
    if (!std::ranges::binary_search(links_, loss.link, {}, &Link::id)) continue;
    proto::LinkReport::Errors& errors = errors_[static_cast<std::uint16_t>(loss.link)];
    errors.set_link(loss.link);
    errors.set_count(errors.count() + 1);
    errors.set_reason(loss.reason);
  }
}

std::optional<proto::LinkReport> LinkWatch::take_report(double seconds, bool input_has_ended) {
  if (!reported_seconds_) return std::nullopt;
  const double elapsed = seconds - *reported_seconds_;
  if (elapsed < 1 && !(input_has_ended && has_read_)) return std::nullopt;
  reported_seconds_ = seconds;
  // A link is not to blame while a source of files waits for the farm, or while any source is suspended.
  constexpr double kMostSecondsListened = 2;
  const double listened = std::exchange(has_read_, false) ? std::min(elapsed, kMostSecondsListened) : 0;
  proto::LinkReport report;
  report.set_seconds(elapsed);
  for (Link& link : links_) {
    const std::uint64_t words = std::exchange(words_[link.id], 0);
    link.age_seconds = words > 0 ? 0 : link.age_seconds + listened;
    report.add_links(link.id);
    report.add_words(words);
    report.add_age_seconds(static_cast<float>(link.age_seconds));
  }
  for (auto& [link, errors] : std::exchange(errors_, {})) *report.add_errors() = std::move(errors);
  return report;
}

}  // namespace fles::farm
