#pragma once

#include <vector>

#include "calib/geometry.hpp"
#include "calib/recording.hpp"
#include "calib/residuals.hpp"
#include "calib/widening.hpp"
#include "reco/hit_finder.hpp"
#include "reco/pipeline.hpp"

namespace fles::calib {

/// A chunk of hits, and all that was found in it.
struct Sample {
  Chunk chunk;
  SliceOutput found;  ///< Its hit ids are rows of the chunk.

  [[nodiscard]] bool is_timed() const { return !chunk.input_events.in_use(); }
  [[nodiscard]] std::vector<Hit> hits_of(const Track& track) const;
  /// For each event, the rows of its tracks.
  [[nodiscard]] std::vector<std::vector<std::size_t>> tracks_by_event() const;
  [[nodiscard]] std::size_t row_of_track(std::int64_t window, std::uint32_t index) const;
  [[nodiscard]] std::size_t row_of_event(std::int64_t window, std::uint32_t index) const;
};

/// Adds its hits and its suitable tracks. `take`, if set, gets each such track's residuals.
void add_to_survey(const Sample& sample, ResidualSurvey& survey,
                   const std::function<void(const Track&, std::span<const Hit>, std::span<const Residual>)>& take = {});

/// Replaces a chunk's digis by their hits.
[[nodiscard]] Chunk with_hits_found(Chunk chunk, HitFinder& finder);

/// Reconstructs chunks of hits as if their errors were wider.
class Sampler {
 public:
  /// `geometry` is that of `setup`, and must outlive it. `settings` has the length of the chunks' windows.
  Sampler(const Setup& setup, const Geometry& geometry, Menu menu, const Settings& settings, Widening widening,
          int threads);

  [[nodiscard]] Sample run(Chunk chunk);

 private:
  const Geometry& geometry_;
  Widening widening_;
  Pipeline pipeline_;
};

}  // namespace fles::calib
