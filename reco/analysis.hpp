#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "reco/data/slice_output.hpp"
#include "reco/detector/setup.hpp"
#include "reco/menu.hpp"

// A user's own code in the pipeline. docs/how-to/write-an-analysis.md has an example.
namespace fles {

// What a Booking hands out.
enum class EventColumn : std::size_t {};
enum class TrackColumn : std::size_t {};
enum class CandidateColumn : std::size_t {};
enum class HistogramId : std::size_t {};
enum class LineId : std::size_t {};

/// Looks up what the menu has declared. A name that it lacks throws std::invalid_argument, and the run does not start.
/// The setup and the menu outlive the analysis.
class Booking {
 public:
  Booking(const Setup& setup, const Menu& menu) : setup_(setup), menu_(menu), own_(menu.analysis.value()) {}

  [[nodiscard]] const Setup& setup() const { return setup_; }
  [[nodiscard]] const Menu& menu() const { return menu_; }

  [[nodiscard]] EventColumn event_column(std::string_view name) const {
    return EventColumn{find("event column", own_.event_columns, name)};
  }
  [[nodiscard]] TrackColumn track_column(std::string_view name) const {
    return TrackColumn{find("track column", own_.track_columns, name)};
  }
  [[nodiscard]] CandidateColumn candidate_column(std::string_view name) const {
    return CandidateColumn{find("candidate column", own_.candidate_columns, name)};
  }
  [[nodiscard]] HistogramId histogram(std::string_view name) const {
    return HistogramId{find("histogram", own_.histograms, name, &AnalysisSettings::Histogram::name)};
  }
  /// The line needs `analysis = true`.
  [[nodiscard]] LineId line(std::string_view name) const {
    const auto name_if_open = [](const Line& one) { return one.analysis ? one.name : ""; };
    return LineId{find("line with analysis = true named", menu_.lines, name, name_if_open)};
  }
  /// As in Decay::channel.
  [[nodiscard]] std::size_t channel(std::string_view name) const {
    return find("channel", menu_.channels, name, &Channel::name);
  }
  [[nodiscard]] double parameter(const std::string& name) const {
    if (!own_.parameters.contains(name)) refuse("parameter", name);
    return own_.parameters.at(name);
  }

 private:
  [[noreturn]] static void refuse(const char* kind, std::string_view name) {
    throw std::invalid_argument(std::string("the menu has no ").append(kind).append(" '").append(name).append("'"));
  }

  template <class List, class NameOf = std::identity>
  [[nodiscard]] static std::size_t find(const char* kind, const List& list, std::string_view name,
                                        NameOf name_of = {}) {
    const auto found = std::ranges::find(list, name, name_of);
    if (found == list.end() || name.empty()) refuse(kind, name);
    return static_cast<std::size_t>(found - list.begin());
  }

  const Setup& setup_;
  const Menu& menu_;
  const AnalysisSettings& own_;
};

struct EventTrack {
  const Track& fit;
  const TrackAtVertex& at_vertex;
  const Identity* identity;  ///< Null without detectors behind the tracker.
  std::span<double> columns;

  void set(TrackColumn column, double value) const { columns[static_cast<std::size_t>(column)] = value; }
};

struct EventCandidate {
  const Decay& fit;
  std::span<const DecayDaughter> daughters;
  std::vector<const EventTrack*> tracks;  ///< Its final ones, in the order of the daughters.
  std::span<double> columns;

  void set(CandidateColumn column, double value) const { columns[static_cast<std::size_t>(column)] = value; }
};

/// One event. All of it lasts only during Analysis::process(). A column that is not set is NaN.
struct AnalysedEvent {
  const Event& event;  ///< Its `triggers` have the lines that need no analysis.
  std::span<const EventTrack> tracks;
  std::span<const EventCandidate> candidates;  ///< The stored ones.
  std::span<double> columns;
  std::span<const AnalysisSettings::Histogram> binnings;
  std::span<Histogram> histograms;
  std::uint64_t lines = 0;

  void set(EventColumn column, double value) const { columns[static_cast<std::size_t>(column)] = value; }

  /// A NaN counts as above the range.
  void fill(HistogramId histogram, double value) const {
    const auto& [name, bins, min, max] = binnings[static_cast<std::size_t>(histogram)];
    int bin = value < min ? 0 : bins + 1;
    if (value >= min && value < max) bin = std::min(1 + static_cast<int>((value - min) * bins / (max - min)), bins);
    ++histograms[static_cast<std::size_t>(histogram)].counts[static_cast<std::size_t>(bin)];
  }

  /// The line's other conditions and its prescale still apply.
  void accept(LineId line) { lines |= std::uint64_t{1} << static_cast<std::size_t>(line); }
};

/// Each thread of a pipeline makes one from a Booking. Any of them may get any event, and a slice that is tried again
/// gives its events again, so the result must depend on the event alone.
class Analysis {
 public:
  virtual ~Analysis() = default;
  /// If it throws, the slice fails with an AnalysisError.
  virtual void process(AnalysedEvent& event) = 0;
};

class AnalysisError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A library is loaded only if it was built for the same. Raise the first number when a layout changes within its size.
inline constexpr std::uint64_t kAnalysisLayout = [] {
  std::uint64_t layout = 1;
  for (const std::size_t size :
       {sizeof(Track), sizeof(TrackAtVertex), sizeof(Identity), sizeof(Decay), sizeof(DecayDaughter), sizeof(Event),
        sizeof(AnalysedEvent), sizeof(Setup), sizeof(Station), sizeof(Menu), sizeof(Channel), sizeof(Line)})
    layout = layout * 1009 + size;
  return layout;
}();

}  // namespace fles

/// Makes a shared library of this class, which derives from fles::Analysis and is constructed from a fles::Booking.
#define FLES_ANALYSIS(Class)                                                                                       \
  extern "C" [[gnu::visibility("default")]] std::uint64_t fles_analysis_layout() { return fles::kAnalysisLayout; } \
  extern "C" [[gnu::visibility("default")]] fles::Analysis* fles_make_analysis(const fles::Booking& booking) {     \
    return new Class(booking); /* NOLINT(bugprone-macro-parentheses) */                                            \
  }
