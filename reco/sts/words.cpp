#include "reco/sts/words.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "reco/pipeline.hpp"

namespace fles {
namespace {

/// An epoch this far from the start of its microslice is damaged.
constexpr std::int64_t kMistimedNs = 1'000'000'000;

Word word_at(const std::byte* words, std::size_t place) {
  Word word{};
  std::memcpy(&word, words + place * sizeof(Word), sizeof(Word));
  return word;
}

/// Nearly all words are hits, so it passes over them a cache line at a time.
std::size_t skip_hits(const std::byte* words, std::size_t place, std::size_t end) {
  constexpr std::size_t kWordsAtOnce = 16;
  for (; place + kWordsAtOnce <= end; place += kWordsAtOnce) {
    Word any{};
    for (std::size_t i = 0; i < kWordsAtOnce; ++i) any.bits |= word_at(words, place + i).bits;
    if (!any.is_hit()) break;
  }
  while (place < end && word_at(words, place).is_hit()) ++place;
  return place;
}

}  // namespace

MicrosliceFaults split_into_epochs(std::span<const std::byte> payload, std::uint64_t start_ns, std::uint16_t eq_id,
                                   std::vector<EpochWords>& epochs) {
  const std::byte* const words = payload.data();
  const std::size_t count = payload.size() / sizeof(Word);
  if (start_ns >= kMaxTimeNs - 2 * kMistimedNs || payload.size() % sizeof(Word) != 0 || count < 2 ||
      !word_at(words, 0).is(Word::kEpoch) || !word_at(words, 1).is(Word::kTsMsb)) {
    return {.malformed = true};
  }
  MicrosliceFaults faults;
  const auto start = static_cast<std::int64_t>(start_ns);
  std::int64_t cycle_ns = start / kCycleNs * kCycleNs;
  std::uint32_t epoch = 0;
  for (std::size_t place = 1; place < count;) {
    // All later cycles are mistimed alike, and counting them could overflow.
    if (word_at(words, place).epoch() < epoch && cycle_ns <= start + kMistimedNs) cycle_ns += kCycleNs;
    epoch = word_at(words, place).epoch();
    const std::size_t begin = ++place;
    std::size_t end = begin;  // Behind the last hit.
    for (; place < count && !word_at(words, place).is(Word::kTsMsb);) {
      const Word word = word_at(words, place);
      faults.ends_with_error |= word.ends_with_error();
      place = word.is_hit() ? end = skip_hits(words, place, count) : place + 1;
    }
    const std::int64_t time_ns = cycle_ns + epoch * kEpochNs;
    if (std::abs(time_ns - start) > kMistimedNs) {
      for (std::size_t i = begin; i < end; ++i) faults.digis_mistimed += word_at(words, i).is_digi() ? 1 : 0;
    } else if (end > begin) {
      epochs.push_back({time_ns, words + begin * sizeof(Word), static_cast<std::uint32_t>(end - begin), eq_id});
    }
  }
  return faults;
}

}  // namespace fles
