#include "proto/checksums.hpp"

#include <xxhash.h>

#include <optional>
#include <string>
#include <type_traits>
#include <vector>

#include "proto/bytes.hpp"
#include "reco/pid/matching/keys.hpp"
#include "reco/pid/rich/keys.hpp"
#include "reco/trigger/keys.hpp"

namespace fles::proto {
namespace {

/// The bindings below stop compiling when a struct gains a member, which must then be added.
class Checksum {
 public:
  template <class... Values>
  void operator()(const Values&... values) {
    (add(values), ...);
  }
  void add_bytes(Bytes bytes) { hash_ = XXH3_64bits_withSeed(bytes.data(), bytes.size(), hash_); }
  [[nodiscard]] std::uint64_t value() const { return hash_; }

 private:
  struct KeyAdder {
    Checksum& checksum;
    void operator()(const char* /*name*/, auto value, double /*low*/, double /*high*/) const { checksum.add(value); }
  };

  template <class Value>
  void add(const Value& value) {
    static_assert(std::is_trivially_copyable_v<Value>);
    add_bytes(std::as_bytes(std::span(&value, 1)));
  }
  template <class Value>
  void add(const std::vector<Value>& values) {
    add(values.size());
    for (const Value& value : values) add(value);
  }
  template <class Value>
  void add(const std::optional<Value>& value) {
    add(value.has_value());
    if (value) add(*value);
  }
  void add(const std::string& text) { add_bytes(bytes_of(text)); }

  void add(const Cut& cut) {
    const auto& [variable, min, max] = cut;
    (*this)(variable, min, max);
  }
  void add(const Daughter& daughter) {
    const auto& [particle, cuts, constrain_mass] = daughter;
    (*this)(particle, cuts, constrain_mass);
  }
  void add(const Channel& channel) {
    const auto& [name, pdg, mass, daughters, anti, collinear, meeting, cuts, final_cuts, vetoes, sigmas, ctau, beyond,
                 model, mother_cuts, rotated] = channel;
    (*this)(name, pdg, mass, daughters, anti, collinear, meeting, cuts, final_cuts, vetoes, sigmas, ctau, beyond, model,
            mother_cuts, rotated);
  }
  void add(const Line& line) {
    const auto& [name, event_cuts, channels, cuts, min_candidates, prescale, analysis] = line;
    (*this)(name, event_cuts, channels, cuts, min_candidates, prescale, analysis);
  }
  void add(const TreeModel& model) {
    const auto& [features, nodes, roots, base, is_logistic] = model;
    (*this)(features, nodes, roots, base, is_logistic);
  }
  void add(const AnalysisSettings& analysis) {
    const auto& [make, checksum, event_columns, track_columns, candidate_columns, histograms, parameters] = analysis;
    (*this)(checksum, event_columns, track_columns, candidate_columns);
    for (const auto& [name, bins, min, max] : histograms) (*this)(name, bins, min, max);
    for (const auto& [name, value] : parameters) (*this)(name, value);
  }
  void add(const EventSettings& settings) { for_each_event_key(settings, KeyAdder{*this}); }
  void add(const DownstreamSettings& settings) {
    const KeyAdder add_key{*this};
    add(settings.mode);
    for_each_downstream_key(settings, add_key,
                            [&](const char* /*name*/, const FollowCuts& cuts) { for_each_follow_cut(cuts, add_key); });
  }
  void add(const RingSettings& settings) { for_each_ring_key(settings, KeyAdder{*this}); }

  std::uint64_t hash_ = 0;
};

}  // namespace

std::uint64_t checksum_of(const Setup& setup) {
  Checksum add;
  add.add_bytes(bytes_of(setup.field.values));
  const auto& [position, beam_sigma, thickness, target_material] = setup.target;
  add(position, beam_sigma, thickness, target_material, setup.field.scale);
  for (const auto& [first, step, nodes] : setup.field.axes) add(first, step, nodes);
  for (const Station& station : setup.stations) {
    const auto& [sensor, z, half_size, hole, material, angles, max_dt, masked, masked_areas, readout, map] = station;
    add(sensor, z, half_size, hole, material, angles, station.largest_dt(), masked);
    for (const auto& [x, y] : masked_areas) add(x, y);
    const auto& [pitch, frame_ns, sensor_thickness, overlap, stagger, lengths, slopes, time_sigma, threshold, gain,
                 numbering] = readout;
    add(station.pitch(), frame_ns, sensor_thickness, overlap, stagger, lengths, slopes, time_sigma, threshold, gain);
    if (numbering != StripNumbering::kCentre) add(numbering);
    if (map.values.empty()) continue;
    add(map.axes);
    add.add_bytes(bytes_of(map.values));
  }
  for (const DownstreamLayer& layer : setup.downstream.layers) {
    const auto& [detector, z, half_size, hole, material, max_dt, masked, response, signal, optics] = layer;
    add(detector, z, half_size, hole, material, layer.largest_dt(), masked, response, signal, optics);
  }
  for (const Absorber& absorber : setup.downstream.absorbers) add(absorber);
  for (const auto& [address, placement, shift, rotation, time_offset, masked_channels] : setup.modules) {
    add(address, placement.has_value(), shift, rotation, time_offset, masked_channels);
    if (placement) add(placement->station, placement->centre, placement->strip_length);
  }
  for (const auto& [number, station, centre, half_size, u, v, address, lorentz_shift, numbering] : setup.sensors) {
    add(number, station, centre, half_size, u, v, address.has_value(), address.value_or(0), lorentz_shift);
    if (numbering != StripNumbering::kReadoutEdge) add(numbering);
  }
  for (const auto& [station, sensor, shift, rotation, time_offset] : setup.alignment)
    add(station, sensor, shift, rotation, time_offset);
  if (!setup.has_target) add(setup.has_target);
  if (setup.momentum) add(*setup.momentum);
  return add.value();
}

std::uint64_t checksum_of(const Menu& menu) {
  Checksum add;
  const auto& [events, channels, lines, keep, downstream, rings, species, classes, analysis] = menu;
  add(species, events, channels, lines, downstream, rings, classes, analysis);
  return add.value();
}

}  // namespace fles::proto
