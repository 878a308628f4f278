#include "reco/data/losses.hpp"

#include <algorithm>
#include <limits>
#include <tuple>
#include <utility>

namespace fles {

bool Loss::is_valid() const {
  constexpr std::size_t kLongestReason = 64;
  constexpr std::int64_t kFurthestNs = kMaxTimeNs + kMaxTimeNs / 2;
  const bool is_word = !reason.empty() && reason.size() <= kLongestReason &&
                       reason.find_first_not_of("abcdefghijklmnopqrstuvwxyz_") == std::string::npos;
  return is_word && effect <= Effect::kMissing && link >= kNoLink &&
         link <= std::numeric_limits<std::uint16_t>::max() && time.begin_ns < time.end_ns &&
         time.begin_ns >= -kFurthestNs && time.end_ns <= kFurthestNs;
}

std::optional<Loss> Loss::within(TimeRange range) const {
  const TimeRange part{std::max(time.begin_ns, range.begin_ns), std::min(time.end_ns, range.end_ns)};
  if (part.begin_ns >= part.end_ns) return std::nullopt;
  return Loss{part, effect, reason, link, part.begin_ns == time.begin_ns ? amount : 0};
}

void coalesce(std::vector<Loss>& losses) {
  const auto kind_of = [](const Loss& loss) { return std::tie(loss.effect, loss.reason, loss.link); };
  std::ranges::sort(losses, {}, [&](const Loss& loss) { return std::pair(kind_of(loss), loss.time.begin_ns); });
  std::vector<Loss> joined;
  for (Loss& loss : losses) {
    const bool is_count = loss.effect == Loss::Effect::kCount;
    if (joined.empty() || kind_of(joined.back()) != kind_of(loss) ||
        (!is_count && joined.back().time.end_ns < loss.time.begin_ns)) {
      joined.push_back(std::move(loss));
      continue;
    }
    joined.back().amount += loss.amount;
    if (!is_count) joined.back().time.end_ns = std::max(joined.back().time.end_ns, loss.time.end_ns);
  }
  losses = std::move(joined);
}

std::vector<TimeRange> time_lost(const std::vector<Loss>& losses, Loss::Effect least) {
  std::vector<TimeRange> all;
  for (const Loss& loss : losses) {
    if (loss.effect >= least) all.push_back(loss.time);
  }
  return union_of(std::move(all));
}

std::vector<TimeRange> skipped_windows(const std::vector<Loss>& losses, const WindowGrid& grid) {
  std::vector<TimeRange> ranges;
  for (const TimeRange range : time_lost(losses, Loss::Effect::kNotOffered)) {
    const TimeRange whole{grid.start_from(range.begin_ns), grid.core(grid.window_at(range.end_ns)).begin_ns};
    if (whole.begin_ns < whole.end_ns) ranges.push_back(whole);
  }
  return ranges;
}

}  // namespace fles
