#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "reco/data/time.hpp"
#include "sim/vector.hpp"

// What really happened. Ids count from 0 through the whole stream.
namespace fles::sim {

struct TrueEvent {
  std::int64_t id;
  Time time;
  Vector vertex;
  double impact_parameter = 0;  ///< In fm, or NaN if the generator does not tell.
  double reaction_plane = 0;    ///< Its azimuth, from -pi to pi.
};

enum class Origin { kPrimary, kDecay, kOther };

/// A charged particle's passage through the mid-plane of a sensor.
struct Crossing {
  std::int64_t id;
  std::int64_t particle;
  std::uint32_t module;  ///< Index into lay_out_modules().
  Vector position;       ///< In the laboratory.
  Vector momentum;       ///< On arrival.
  Time time;             ///< By the true clock.
};

/// A particle that was generated, was embedded or crossed a sensor, or an ancestor of one. It comes after its parent.
struct TrueParticle {
  std::int64_t id;
  std::int64_t event;
  std::int64_t parent;  ///< -1: none.
  int pdg;
  int charge;
  Origin origin;
  Vector vertex, momentum;  ///< At birth.
  std::optional<Crossing> first{};
  bool embedded = false;  ///< Whether it or an ancestor was added to the collision.
};

/// A crossing gave charge to a digi. Noise has no link.
struct DigiLink {
  std::uint64_t digi;  ///< Its row in the whole stream.
  std::int64_t crossing;
  std::int64_t particle;
  float electrons;

  friend bool operator==(const DigiLink&, const DigiLink&) = default;
};

/// Each list is in order of id, and the links in order of digi.
struct Truth {
  std::vector<TrueEvent> events;
  std::vector<TrueParticle> particles;
  std::vector<Crossing> crossings;
  std::vector<DigiLink> links;
};

}  // namespace fles::sim
