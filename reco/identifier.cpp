#include "reco/identifier.hpp"

namespace fles {

class Identifier::Engine {};

Identifier::Identifier(const Setup& /*setup*/, const Menu& /*menu*/, const Settings& /*settings*/,
                       const Resources& /*resources*/)
    : engine_(std::make_unique<Engine>()) {}
Identifier::~Identifier() = default;
Identifier::Identifier(Identifier&& other) noexcept = default;
Identifier& Identifier::operator=(Identifier&& other) noexcept = default;

Identities Identifier::run(const Hits& hits, const Tracks& tracks) {
  Identities result;
  run(hits, {-kMaxTimeNs, kMaxTimeNs}, tracks, result);
  return result;
}

void Identifier::run(const Hits& /*hits*/, TimeRange /*core*/, const Tracks& tracks, Identities& result) {
  Identity none{};
  none.ring = kNoRing;
  result = {};
  result.identities.assign(tracks.tracks.size(), none);
}

}  // namespace fles
