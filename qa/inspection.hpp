#pragma once

#include "calib/beam_spot.hpp"
#include "calib/channels.hpp"
#include "calib/sample.hpp"
#include "qa/display.hpp"
#include "qa/report.hpp"

namespace fles::qa {

/// Judges a detector and a reconstruction by their hits, tracks and events alone.
class Inspection {
 public:
  /// The display keeps what lies in `range`, or the first hits.
  Inspection(const Setup& setup, const Menu& menu, bool has_digis, const std::optional<DisplayRange>& range);

  /// Before its digis become hits.
  void add_digis(const calib::Chunk& chunk) { channels_.value().add(chunk); }
  /// `take`, if set, gets the residuals of each track that has any.
  void add(const calib::Sample& sample,
           const std::function<void(const Track&, std::span<const Hit>, std::span<const calib::Residual>)>& take);

  [[nodiscard]] const calib::Geometry& geometry() const { return geometry_; }
  [[nodiscard]] const calib::ResidualSurvey& survey() const { return survey_; }
  [[nodiscard]] std::uint64_t tracks() const { return tracks_; }
  [[nodiscard]] Report report(const std::filesystem::path& result) const;
  /// Throws std::invalid_argument if a chosen range holds no hit.
  [[nodiscard]] Display display() const;

 private:
  void keep_for_display(const calib::Sample& sample);
  void add_events(Report& report) const;

  calib::Geometry geometry_;
  const Menu& menu_;
  calib::ResidualSurvey survey_;
  std::optional<calib::ChannelCounts> channels_;
  calib::VertexList vertices_;
  std::vector<List<double>> masses_;  ///< By channel.
  std::uint64_t hits_ = 0, tracks_ = 0, events_ = 0;

  std::optional<DisplayRange> range_;
  std::optional<std::int64_t> epoch_ns_;
  List<Hit> shown_hits_;
  List<bool> on_track_;
  List<Scene::Path> paths_;
  List<Scene::Collision> collisions_;
  TimeRange times_{kMaxTimeNs, -kMaxTimeNs};
};

}  // namespace fles::qa
