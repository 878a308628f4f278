#include "qa/true_decays.hpp"

#include <algorithm>
#include <bit>

#include "qa/result.hpp"
#include "reco/data/identities.hpp"

namespace fles::qa {
namespace {

constexpr std::int64_t kPhotonCode = 22;

bool is_lepton_pair(const Search& search) {
  const auto are = [&](Species species) {
    return std::ranges::all_of(search.slots,
                               [&](const Slot& slot) { return slot.channel == kNone && slot.species == species; });
  };
  return search.pdg != kPhotonCode && search.slots.size() == 2 && (are(kElectron) || are(kMuon));
}

/// Whether it is findable in a detector that tells such leptons from hadrons, or the setup has none.
bool is_identifiable(const Truth& truth, const Particle& lepton) {
  const auto in = [&](Detector detector) { return truth.is_findable_in(detector, lepton); };
  if (lepton.is(kMuonCode)) return in(Detector::kMuch) || !truth.has(Detector::kMuch);
  return in(Detector::kRich) || in(Detector::kTrd) || !(truth.has(Detector::kRich) || truth.has(Detector::kTrd));
}

/// The codes of a channel's final particles, and of those that decay in between.
struct Chain {
  std::vector<std::int64_t> ends, links;

  void add(const Program& program, const Search& search, int sign) {
    for (const Slot& slot : search.slots) {
      const int conjugate = slot.sign == 0 ? 1 : sign * slot.sign;
      if (slot.channel == kNone) {
        ends.push_back(sign > 0 ? slot.pdg : slot.anti_pdg);
      } else {
        links.push_back(conjugate * program.searches[slot.channel].pdg);
        add(program, program.searches[slot.channel], conjugate);
      }
    }
  }
};

class Family {
 public:
  explicit Family(const Truth& truth) : particles_(truth.particles), children_(truth.particles.size()) {
    // Sets often leave out the photon itself, so a conversion is known by two particles born at one point.
    std::pmr::map<std::pair<Index, Triple>, List<Index>> births;
    for (Index i = 0; i < std::ssize(particles_); ++i) {
      const Particle& particle = particles_[i];
      const bool from_photon = particle.parent != kNobody && particles_[particle.parent].pdg == kPhotonCode;
      if (particle.is(kElectronCode) && (from_photon || particle.origin == Origin::kOther)) {
        births[{particle.collision, particle.birth}].push_back(i);
      }
      if (particle.parent != kNobody && (from_photon || particle.origin == Origin::kDecay)) {
        children_[particle.parent].push_back(i);
      }
    }
    for (auto& [place, born] : births) conversions_.push_back(std::move(born));
  }

  [[nodiscard]] TrueDecays decays(const Program& program, const Search& search, int sign) const {
    Chain chain;
    chain.add(program, search, sign);
    TrueDecays found;
    if (std::ranges::count(search.slots, kRotated, &Slot::use) > 0) return found;
    if (search.pdg == kPhotonCode) {
      for (const List<Index>& pair : conversions_) add_if_whole(particles_[pair[0]].parent, pair, chain, found);
      return found;
    }
    for (Index i = 0; i < std::ssize(particles_); ++i) {
      if (particles_[i].pdg == sign * search.pdg) add_if_whole(i, ends_of(i, chain), chain, found);
    }
    return found;
  }

 private:
  /// It follows no more links than the channel has, so that it ends whatever the parents are.
  [[nodiscard]] List<Index> ends_of(Index mother, const Chain& chain) const {
    List<Index> ends = children_[mother];
    for (const std::int64_t code : chain.links) {
      const auto link = std::ranges::find(ends, code, [&](Index i) { return particles_[i].pdg; });
      if (link == ends.end()) return {};
      const List<Index>& products = children_[*link];
      ends.erase(link);
      ends.insert(ends.end(), products.begin(), products.end());
    }
    return ends;
  }

  void add_if_whole(Index mother, List<Index> ends, const Chain& chain, TrueDecays& found) const {
    std::vector<std::int64_t> codes;
    codes.reserve(ends.size());
    for (const Index i : ends) codes.push_back(particles_[i].pdg);
    if (!std::ranges::is_permutation(codes, chain.ends)) return;
    bool findable = true;
    for (Index& end : ends) {
      // The mother's own track stands for a neutral daughter.
      constexpr int kLeastMotherStations = 3;
      const bool is_missing = particles_[end].charge == 0;
      if (is_missing) end = particles_[end].parent;
      findable &=
          is_missing ? std::popcount(particles_[end].stations) >= kLeastMotherStations : particles_[end].findable;
    }
    std::ranges::sort(ends);
    found[ends] = {particles_[ends.front()].collision, findable, findable, mother};
  }

  const List<Particle>& particles_;
  List<List<Index>> children_;
  List<List<Index>> conversions_;
};

}  // namespace

std::vector<TrueChannel> true_decays(const Truth& truth, const Program& program) {
  const Family family(truth);
  std::vector<TrueChannel> channels;
  for (const Search& search : program.searches) {
    channels.push_back({family.decays(program, search, 1),
                        search.antiparticle ? family.decays(program, search, -1) : TrueDecays{},
                        is_lepton_pair(search)});
    if (!channels.back().is_lepton_pair) continue;
    for (TrueDecays* const decays : {&channels.back().particle, &channels.back().antiparticle}) {
      for (auto& [ends, decay] : *decays) {
        for (const Index end : ends) decay.findable = decay.findable && is_identifiable(truth, truth.particles[end]);
      }
    }
  }
  return channels;
}

}  // namespace fles::qa
