#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <random>

#include "reco/data/units.hpp"
#include "reco/math/lanes.hpp"
#include "reco/pid/leptons.hpp"
#include "reco/pid/tof/flight_times.hpp"
#include "reco/selector.hpp"

namespace fles {
namespace {

constexpr std::int64_t kStartNs = 1'717'986'918'400'003'544;

Identity unseen() {
  Identity identity{};
  identity.ring = kNoRing;
  identity.species = kUnidentified;
  return identity;
}

/// Collisions at kStartNs whose particles fly 7 m to a TOF of 80 ps.
struct Flights {
  /// The tracker takes the collision to be `error_ns` late.
  void collide(double error_ns, float sigma_ns) {
    Event& event = events.emplace_back();
    event.time_ns = kStartNs + static_cast<std::int64_t>(std::floor(error_ns));
    event.time_fraction = static_cast<float>(error_ns - std::floor(error_ns));
    event.sigma_t = sigma_ns;
  }

  void fly(double mass, double p, double delay_ns, double charge = 1) {
    Track& track = tracks.emplace_back();
    track.momentum_measured = 1;
    track.last.qp = track.first.qp = static_cast<float>(charge / p);
    event_of_track.push_back(static_cast<int>(events.size()) - 1);
    Identity& identity = identities.emplace_back(unseen());
    identity.length = 700;
    const double t = identity.length / kLightSpeed * std::hypot(1, mass / p) + delay_ns;
    identity.tof_hits = 1;
    identity.tof_ns = kStartNs + static_cast<std::int64_t>(std::floor(t));
    identity.tof_fraction = static_cast<float>(t - std::floor(t));
    identity.sigma_tof = 0.08F;
  }

  void measure() { FlightTimes(4, 0).measure(tracks, event_of_track, events, identities); }

  std::vector<Event> events;
  std::vector<Track> tracks;
  std::vector<int> event_of_track;
  std::vector<Identity> identities;
};

TEST(FlightTimes, GiveTheMassAndRuleOutOtherSpecies) {
  Flights flights;
  flights.collide(0, 0.1F);
  for (const double mass : {kPionMass, kKaonMass, kProtonMass}) flights.fly(mass, 1, 0);
  flights.fly(kKaonMass, 20, 0);
  flights.fly(2.808392, 4, 0, 2);
  flights.measure();

  EXPECT_NEAR(flights.identities[1].mass2, kKaonMass * kKaonMass, 1e-3);
  EXPECT_NEAR(flights.identities[1].beta, 1 / std::hypot(1, kKaonMass), 3e-4);
  EXPECT_EQ(flights.identities[0].species, kPion | kMuon | kElectron);
  EXPECT_EQ(flights.identities[1].species, kKaon);
  EXPECT_EQ(flights.identities[2].species, kProton);
  EXPECT_EQ(flights.identities[3].species & (kPion | kKaon | kProton), kPion | kKaon | kProton);
  EXPECT_EQ(flights.identities[4].species, kHelium3);
}

TEST(FlightTimes, TellDeuteronsFromHeliumByTheirEnergyLoss) {
  Flights flights;
  flights.collide(0, 0.1F);
  flights.fly(kDeuteronMass, 2, 0);
  flights.fly(kHelium4Mass, 4, 0, 2);
  flights.tracks[0].species = kProton | kDeuteron | kTriton;
  flights.tracks[1].species = kHelium3 | kHelium4;
  flights.measure();
  EXPECT_EQ(flights.identities[0].species, kDeuteron);
  EXPECT_EQ(flights.identities[1].species, kHelium4);
}

TEST(FlightTimes, FindTheStartForAnyShareOfProtons) {
  for (const int pions : {0, 10, 90}) {
    std::mt19937 random(pions);
    std::normal_distribution<double> normal;
    Flights flights;
    flights.collide(0.4, 0.1F);
    for (int track = 0; track < 100; ++track) {
      const double mass = track < pions ? kPionMass : kProtonMass;
      flights.fly(track % 7 == 6 ? kDeuteronMass : mass, 1.5 + 0.05 * track, 0.08 * normal(random));
    }
    flights.fly(kProtonMass, 4, 0);
    flights.measure();
    EXPECT_NEAR(flights.identities.back().mass2, kProtonMass * kProtonMass, 0.03) << pions;
  }
}

TEST(FlightTimes, LeaveATrackUnidentifiedWithoutAFittingTime) {
  Flights flights;
  flights.collide(0, 0.1F);
  for (const double delay_ns : {-5.0, -40.0, 0.0, 0.0, 0.0}) flights.fly(kPionMass, 2, delay_ns);
  flights.event_of_track[2] = kNone;
  flights.identities[3].tof_hits = 0;
  flights.tracks[4].momentum_measured = 0;
  flights.measure();

  for (const Identity& identity : flights.identities) EXPECT_EQ(identity.species, kUnidentified);
  EXPECT_GT(flights.identities[0].beta, 1.2);
  for (const int track : {1, 2, 3}) EXPECT_EQ(flights.identities[track].beta, 0);
  EXPECT_NEAR(flights.identities[4].beta, 1, 0.01);
  EXPECT_EQ(flights.identities[4].sigma_mass2, 0);
}

TEST(FlightTimes, FindTheStartAndKnowTheirErrorsInCollisionsOfAnySize) {
  for (const int size : {5, 30, 300}) {
    std::mt19937 random(size);
    std::normal_distribution<double> normal;
    std::uniform_real_distribution<double> uniform;
    const double tracker_sigma = 2.5 / std::sqrt(size);
    Flights flights;
    std::vector<double> masses;  // Zero for a wrong hit.
    for (int collision = 0; collision < 3000 / size; ++collision) {
      flights.collide(tracker_sigma * normal(random), static_cast<float>(tracker_sigma));
      for (int track = 0; track < size; ++track) {
        const double mass = track % 5 == 0 ? kProtonMass : kPionMass;
        const bool wrong = uniform(random) < 0.05;
        const double p = 0.5 + 4 * uniform(random);
        flights.fly(mass, p, (wrong ? 3 : 0.08) * normal(random), track % 5 < 3 ? 1 : -1);
        masses.push_back(wrong ? 0 : mass);
      }
    }
    flights.measure();

    std::vector<double> pulls;
    double kept = 0;
    for (std::size_t track = 0; track < masses.size(); ++track) {
      const Identity& identity = flights.identities[track];
      if (masses[track] == 0) continue;
      pulls.push_back(std::abs(identity.mass2 - masses[track] * masses[track]) / identity.sigma_mass2);
      kept += (identity.species & (masses[track] == kPionMass ? kPion : kProton)) != 0 ? 1 : 0;
    }
    std::ranges::sort(pulls);
    EXPECT_NEAR(pulls[pulls.size() * 68 / 100], 0.95, 0.15) << size;
    EXPECT_GT(kept / static_cast<double>(pulls.size()), size > 5 ? 0.995 : 0.97) << size;
  }
}

Downstream layers_of(std::initializer_list<std::pair<Detector, std::size_t>> counts) {
  Downstream detectors;
  for (const auto& [detector, count] : counts) detectors.layers.resize(detectors.layers.size() + count, {detector});
  return detectors;
}

std::uint32_t species_of(const Downstream& detectors, Identity identity) {
  LeptonIdentification(detectors, {}).narrow_species(identity);
  return identity.species;
}

TEST(LeptonIdentification, TakesATrackThroughAllOfTheMuchForAMuon) {
  Downstream much = layers_of({{Detector::kMuch, 12}});
  const auto with = [&](int hits, int crossed) {
    Identity identity = unseen();
    identity.much_hits = hits;
    identity.much_layers = crossed;
    return species_of(much, identity);
  };
  EXPECT_EQ(with(10, 12), kMuon);
  EXPECT_EQ(with(9, 12), kUnidentified);
  EXPECT_EQ(with(5, 12), kUnidentified & ~kMuon);
  EXPECT_EQ(with(0, 0), kUnidentified);
  much.layers[0].masked = true;
  EXPECT_EQ(with(9, 11), kMuon);
}

TEST(LeptonIdentification, NeedsRingAndDepositsForAnElectron) {
  const Downstream both = layers_of({{Detector::kRich, 1}, {Detector::kTrd, 4}});
  Identity identity = unseen();
  identity.ring = 0;
  identity.ring_electron = 4;
  EXPECT_EQ(species_of(layers_of({{Detector::kRich, 1}}), identity), kElectron);
  EXPECT_EQ(species_of(both, identity), kUnidentified);
  identity.trd_hits = 4;
  identity.trd_electron = 0.001F;
  EXPECT_EQ(species_of(both, identity), kUnidentified & ~kElectron);
  identity.trd_electron = 0.9F;
  EXPECT_EQ(species_of(both, identity), kElectron);
  identity.species = kProton;
  EXPECT_EQ(species_of(both, identity), kProton);
}

TEST(LeptonIdentification, LetsNoCutPassOnWhatWasNotMeasured) {
  TrackValues values{};
  LeptonIdentification({}, {}).measure(unseen(), values);
  for (const Variable variable : {kMuchChi2, kTrdElectron, kMass2, kRingElectron}) {
    EXPECT_FALSE(passes(std::array{Bounds{variable, -1e9F, 1e9F}}, values)) << name_of(variable);
  }
  EXPECT_TRUE(passes(std::array{Bounds{kMuchShare, 0, 0}, Bounds{kTofHits, 0, 0}}, values));
}

TEST(KeepSelected, KeepsTheIdentitiesAndRingsOfSelectedEvents) {
  Tracks tracks;
  Identities identities;
  Events events;
  for (std::uint32_t i = 0; i < 2; ++i) {
    Event& event = events.events.emplace_back(Event{});
    event.index = event.triggers = i;
    event.hit_times = {100 * std::int64_t{i}, 100 * std::int64_t{i} + 50};
    tracks.tracks.emplace_back(Track{}).index = i;
    events.event_of_track.push_back(static_cast<std::int32_t>(i));
    Identity& identity = identities.identities.emplace_back(unseen());
    identity.first_hit = i;
    identity.tof_hits = 1;
    identity.ring = static_cast<std::int32_t>(i);
    identities.hit_ids.push_back(10 + i);
  }
  for (const std::int64_t time_ns : {20, 90, 120, 170}) {
    Ring ring{};
    ring.first_hit = ring.index = static_cast<std::uint32_t>(identities.rings.rings.size());
    ring.hit_count = 1;
    ring.time_ns = time_ns;
    identities.rings.rings.push_back(ring);
    identities.rings.hit_ids.push_back(20 + ring.index);
  }
  keep_selected(tracks, identities, events);

  ASSERT_EQ(identities.identities.size(), 1);
  EXPECT_EQ(identities.hits_of(identities.identities[0])[0], 11);
  EXPECT_EQ(identities.rings.hit_ids, (Column<std::uint64_t>{21, 22}));
  EXPECT_EQ(identities.rings.rings[1].first_hit, 1);
  identities.identities.clear();
  EXPECT_THROW(keep_selected(tracks, identities, events), std::invalid_argument);
}

}  // namespace
}  // namespace fles
