#include "io/flesnet/coverage.hpp"

#include <algorithm>

#include "io/flesnet/components.hpp"
#include "io/flesnet/sts_words.hpp"

namespace fles::io::flesnet {
namespace {

using Effect = Loss::Effect;

double duration_of(TimeRange range) { return static_cast<double>(range.end_ns - range.begin_ns); }

std::uint64_t words_in(TimeRange range, double words_per_ns) {
  // Sums of such estimates must not overflow.
  constexpr double kMostWords = 1e16;
  return static_cast<std::uint64_t>(std::min(duration_of(range) * words_per_ns, kMostWords));
}

/// Without those that open and end each microslice.
double words_per_ns_of(const Timeslice& timeslice) {
  constexpr std::uint64_t kFramingWords = 3;
  std::uint64_t words = 0;
  for (const Component& component : timeslice.components) {
    for (const Microslice& microslice : component.microslices) {
      if (is_sts(microslice.descriptor) && timeslice.core.contains(as_time(microslice.descriptor.idx)))
        words += std::max(microslice.descriptor.size / sizeof(Word), kFramingWords) - kFramingWords;
    }
  }
  return static_cast<double>(words) / duration_of(timeslice.core);
}

}  // namespace

void Coverage::enter(const Timeslice& timeslice, Losses& counts) {
  components_.clear();
  if (timeslice.core.begin_ns == timeslice.core.end_ns) return;
  for (const Component& component : timeslice.components) {
    if (!component.microslices.empty() && component.microslices[0].descriptor.sys_id == kStsSystem)
      components_.emplace(component.microslices[0].descriptor.eq_id, &component);
  }
  const Seen now{timeslice.index, timeslice.core, timeslice.has_exact_core, words_per_ns_of(timeslice)};
  if (last_) {
    book_gap(timeslice, now, counts);
  } else if (now.has_exact_core) {
    losses_.push_back({{-kMaxTimeNs, now.core.begin_ns}, Effect::kNotOffered, kNoInput});
  }
  last_ = now;
  book_links(timeslice, now, counts);
}

void Coverage::book_gap(const Timeslice& timeslice, const Seen& now, Losses& counts) {
  const Seen& last = last_.value();
  const TimeRange gap{last.core.end_ns, now.core.begin_ns};
  if (gap.begin_ns >= gap.end_ns) return;
  const double words_per_ns = (last.words_per_ns + now.words_per_ns) / 2;
  if (!timeslice.has_index) {
    counts.microslices_missing +=
        components_.size() * static_cast<std::uint64_t>(duration_of(gap) / duration_of(now.core));
    losses_.push_back({gap, Effect::kMissing, "microslices_missing", kNoLink, words_in(gap, words_per_ns)});
    return;
  }
  // Time that the indices do not explain is a jump of the clock, or a break between two runs.
  const std::uint64_t absent = now.index > last.index ? now.index - last.index - 1 : 0;
  const std::int64_t length_ns = std::max(last.core.end_ns - last.core.begin_ns, now.core.end_ns - now.core.begin_ns);
  const bool explains_all = absent > static_cast<std::uint64_t>((gap.end_ns - gap.begin_ns) / length_ns);
  const TimeRange missing{gap.begin_ns,
                          explains_all ? gap.end_ns : gap.begin_ns + static_cast<std::int64_t>(absent) * length_ns};
  if (absent > 0)
    losses_.push_back({missing, Effect::kMissing, "timeslices_missing", kNoLink, words_in(missing, words_per_ns)});
  if (missing.end_ns < gap.end_ns && !timeslice.omits_pauses)
    losses_.push_back({{missing.end_ns, gap.end_ns}, Effect::kNotOffered, kNoInput});
}

void Coverage::book_links(const Timeslice& timeslice, const Seen& now, Losses& counts) {
  const bool has_dropped = timeslice.components_dropped > 0;
  const char* const reason = has_dropped ? "components_dropped" : "components_missing";
  const auto is_there = [&](std::uint16_t link) { return components_.contains(link); };
  if (timeslice.omits_empty_components) {
    if (has_dropped) losses_.push_back({now.core, Effect::kIncomplete, reason});
  } else if (!expected_.empty() && std::ranges::none_of(expected_, is_there)) {
    // Its own words tell nothing of the rate.
    last_.value().words_per_ns = words_per_ns_before_;
    losses_.push_back({now.core, Effect::kMissing, reason, kNoLink, words_in(now.core, words_per_ns_before_)});
    if (!has_dropped) counts.components_missing += expected_.size();
    return;
  }
  words_per_ns_before_ = now.words_per_ns;
  const double link_words_per_ns = now.words_per_ns / static_cast<double>(std::max<std::size_t>(components_.size(), 1));
  for (const std::uint16_t link : expected_) {
    if (is_there(link)) {
      book_holes(*components_.at(link), now.core, link_words_per_ns, counts);
    } else if (!timeslice.omits_empty_components) {
      counts.components_missing += has_dropped ? 0 : 1;
      book(link, now.core, reason, words_in(now.core, link_words_per_ns));
    }
  }
}

void Coverage::book_holes(const Component& component, TimeRange core, double words_per_ns, Losses& counts) {
  const std::uint16_t link = component.microslices[0].descriptor.eq_id;
  const std::int64_t length_ns =
      component.microslices.size() > 1 ? microslice_ns(component) : core.end_ns - core.begin_ns;
  std::int64_t covered_ns = core.begin_ns;
  const auto pass = [&](std::int64_t start_ns) {
    const TimeRange hole{covered_ns, std::min(start_ns, core.end_ns)};
    // The times of microslices may be rounded.
    if (hole.end_ns - hole.begin_ns <= length_ns / 2) return;
    counts.microslices_missing += static_cast<std::uint64_t>((hole.end_ns - hole.begin_ns + length_ns / 2) / length_ns);
    book(link, hole, "microslices_missing", words_in(hole, words_per_ns));
  };
  bool has_flag = false;
  for (const Microslice& microslice : component.microslices) {
    pass(as_time(microslice.descriptor.idx));
    covered_ns =
        std::max(covered_ns, as_time(static_cast<std::uint64_t>(as_time(microslice.descriptor.idx)) + length_ns));
    has_flag |= (microslice.descriptor.flags & MicrosliceDescriptor::kCutOrFaulty) != 0;
  }
  pass(core.end_ns);
  if (component.flags != 0 && !has_flag) book(link, core, "components_flagged", 0);
}

void Coverage::book(const MicrosliceDescriptor& microslice, const char* reason, std::uint64_t words) {
  const auto component = components_.find(microslice.eq_id);
  if (component == components_.end()) return;
  const std::int64_t start_ns = as_time(microslice.idx);
  const std::int64_t length_ns = microslice_ns(*component->second);
  const std::int64_t end_ns =
      length_ns > 0 ? as_time(static_cast<std::uint64_t>(start_ns) + length_ns) : last_.value().core.end_ns;
  book(microslice.eq_id, {start_ns, end_ns}, reason, words);
}

void Coverage::book(std::uint16_t link, TimeRange time, const char* reason, std::uint64_t words) {
  if (takes(link) && std::ranges::binary_search(expected_, link))
    losses_.push_back({time, Effect::kIncomplete, reason, link, words});
}

void Coverage::book_cut(std::int64_t ns) {
  if (!last_) return;
  const TimeRange rest{std::max(ns, last_->core.begin_ns), last_->core.end_ns};
  if (rest.begin_ns < rest.end_ns)
    losses_.push_back({rest, Effect::kMissing, "input_cut_off", kNoLink, words_in(rest, last_->words_per_ns)});
}

void Coverage::finish() {
  if (last_ && last_->has_exact_core)
    losses_.push_back({{last_->core.end_ns, kMaxTimeNs}, Effect::kNotOffered, kNoInput});
}

}  // namespace fles::io::flesnet
