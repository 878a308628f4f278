#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "reco/data/time.hpp"

namespace fles {

inline constexpr std::int32_t kNoLink = -1;
/// The reason of time that was not offered.
inline constexpr const char* kNoInput = "no_input";
/// That of time in which a farm went on without a source.
inline constexpr const char* kSourceMissing = "source_missing";

/// A range of time that is not live, or a count of things that were left out.
struct Loss {
  /// Where losses overlap, the later effect of this list holds. The numbers are stored in files.
  enum class Effect : std::uint8_t {
    kCount,       ///< It is only a count, booked at the start of `time`.
    kIncomplete,  ///< The data of a link are absent or damaged.
    kUnsearched,  ///< The data came, but were not searched in full.
    kNotOffered,  ///< The time is no part of the input, such as that before its first timeslice.
    kMissing,     ///< The data did not come.
  };

  TimeRange time;
  Effect effect;
  std::string reason;           ///< One word, such as "timeslices_missing".
  std::int32_t link = kNoLink;  ///< The eq_id, if it is known.
  /// For kCount, the count. Otherwise an estimate of the raw words, digis or hits that did not come.
  std::uint64_t amount = 0;

  /// Any data of such a time come from the overlaps of timeslices, and are another consumer's to answer for.
  [[nodiscard]] bool is_skipped() const { return effect >= Effect::kNotOffered; }
  /// Whether it may be taken from a file or a peer.
  [[nodiscard]] bool is_valid() const;
  /// Its part in `range`, if any. The amount stays with the part that has the start.
  [[nodiscard]] std::optional<Loss> within(TimeRange range) const;

  friend bool operator==(const Loss&, const Loss&) = default;
};

/// Joins the losses of one kind that touch or overlap, and all counts of one reason.
void coalesce(std::vector<Loss>& losses);

/// The time of the losses with at least this effect, as ranges in order that do not touch.
[[nodiscard]] std::vector<TimeRange> time_lost(const std::vector<Loss>& losses, Loss::Effect least);

/// The same for the windows that lie wholly in time that is skipped.
[[nodiscard]] std::vector<TimeRange> skipped_windows(const std::vector<Loss>& losses, const WindowGrid& grid);

}  // namespace fles
