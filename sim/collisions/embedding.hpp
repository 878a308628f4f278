#pragma once

#include <vector>

#include "sim/collisions/generated.hpp"
#include "sim/options.hpp"
#include "sim/random.hpp"

namespace fles::sim {

/// Adds signal decays to collisions. They are the channels of a menu.
class Embedder {
 public:
  /// Throws std::invalid_argument for a channel that neither the options' menu nor the default one has, and FileError.
  explicit Embedder(const CollisionOptions& options);

  /// The particles that it adds refer to this object.
  void add_to(Collision& collision, Random& random) const;

 private:
  struct Signal {
    ForcedDecay decay;
    double rate;
  };

  double beam_energy_;
  std::vector<Signal> signals_;
};

}  // namespace fles::sim
