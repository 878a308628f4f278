#pragma once

#include <vector>

#include "reco/detector/model.hpp"

// The way from the first station to the last layer, as planes of constant z that hold all the material.
namespace fles::downstream {

/// A share of an absorber, with the constants of Bethe's formula.
struct AbsorberSlice {
  float loss_factor;   ///< K Z/A times its mass per area; GeV. Zero: the waypoint is in no absorber.
  float log_at_rest;   ///< ln(2 m_e / I)
  float polarisation;  ///< The density effect sets in where this times (beta gamma)^2 is one.
  float hole_radius;
};

struct Waypoint {
  FieldPlane<float> field;
  FieldPlane<float> field_behind;  ///< Halfway to the next waypoint.
  bool bends;                      ///< Whether there is any field up to that one.
  float scattering;                ///< As in StationModel.
  float radiation_lengths;         ///< Of a station or layer.
  AbsorberSlice absorber;

  [[nodiscard]] FLES_INLINE float z() const { return field.z; }
};

struct RouteView {
  const Waypoint* waypoints;  ///< The tracker's stations come first.
  DetectorView tables;        ///< Only its field and target are set.
  float mass;                 ///< For scattering and energy loss.
};

/// A layer that is not masked.
struct LiveLayer {
  int number;  ///< In Downstream::layers.
  int waypoint;
  float z;
  Vec2<float> half_size, hole_half_size;
  float loss_before;  ///< About what a muon along z loses in all absorbers up to here; GeV.

  /// Whether a point is on the layer, and further than `margin` from its edges.
  template <class T>
  [[nodiscard]] FLES_INLINE auto holds(const Vec2<T>& point, const Vec2<T>& margin) const {
    const Vec2<T> far{abs(point.x), abs(point.y)};
    const float hole_area = hole_half_size.x * hole_half_size.y;
    return far.x + margin.x < half_size.x && far.y + margin.y < half_size.y &&
           (far.x - margin.x > hole_half_size.x || far.y - margin.y > hole_half_size.y || T(hole_area) == 0.0F);
  }
};

/// Live layers of one detector, with none of another between them. Tracks compete for the hits of each section.
struct Section {
  Detector detector;
  std::vector<LiveLayer> layers;
  bool absorbs;  ///< Whether an absorber lies between the previous section and the end of this one.
};

class Route {
 public:
  /// Particles are muons if the setup has absorbers, and otherwise have `mass`.
  Route(const Setup& setup, float mass);
  Route(const Route&) = delete;
  Route& operator=(const Route&) = delete;

  [[nodiscard]] const RouteView& view() const { return view_; }
  [[nodiscard]] const std::vector<Section>& sections() const { return sections_; }
  [[nodiscard]] std::size_t size() const { return waypoints_.size(); }
  /// The waypoint of the tracker's station that is nearest to `z`.
  [[nodiscard]] int station_at(float z) const;

 private:
  void tabulate(const Setup& setup);
  void find_sections(const Setup& setup);

  int stations_;
  std::vector<Waypoint> waypoints_;
  std::vector<FieldNode<float>> field_;
  std::vector<Section> sections_;
  RouteView view_{};
};

}  // namespace fles::downstream
