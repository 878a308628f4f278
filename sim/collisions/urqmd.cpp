#include <algorithm>
#include <cmath>
#include <map>

#include "sim/collisions/formats.hpp"
#include "sim/physics/species.hpp"

namespace fles::sim {
namespace {

// Columns of a particle's line.
constexpr std::size_t kEnergy = 4;
constexpr std::size_t kMomentum = 5;
constexpr std::size_t kMass = 8;
constexpr std::size_t kType = 9;
constexpr std::size_t kCharge = 11;

/// From UrQMD's type and the charge. A negative type is an antiparticle.
std::optional<int> code_of(int type, int charge, double mass) {
  constexpr int kLargestOwnType = 1000;  // Beyond it, the type is that plus the code.
  if (std::abs(type) > kLargestOwnType) return type < 0 ? type + kLargestOwnType : type - kLargestOwnType;
  // UrQMD's versions differ in which of 136 and 137 is the psi', so the mass decides.
  static const std::map<int, std::vector<int>> kFamilies{{1, {2212, 2112}},
                                                         {17, {2224, 2214, 2114, 1114}},
                                                         {27, {3122}},
                                                         {40, {3222, 3212, 3112}},
                                                         {41, {3224, 3214, 3114}},
                                                         {49, {3322, 3312}},
                                                         {50, {3324, 3314}},
                                                         {55, {3334}},
                                                         {100, {22}},
                                                         {101, {211, 111, -211}},
                                                         {102, {221}},
                                                         {103, {223}},
                                                         {104, {213, 113, -213}},
                                                         {106, {321, 311}},
                                                         {107, {331}},
                                                         {108, {323, 313}},
                                                         {109, {333}},
                                                         {133, {411, 421}},
                                                         {134, {413, 423}},
                                                         {135, {443}},
                                                         {136, {10441, 20443, 100443}},
                                                         {137, {10441, 20443, 100443}},
                                                         {138, {431}},
                                                         {139, {433}}};
  const auto family = kFamilies.find(std::abs(type));
  if (family == kFamilies.end()) return std::nullopt;
  std::optional<Species> nearest;
  for (const int member : family->second) {
    const Species species = species_of(type < 0 ? conjugate_code(member) : member);
    if (species.charge == charge && (!nearest || std::abs(species.mass - mass) < std::abs(nearest->mass - mass)))
      nearest = species;
  }
  return nearest ? std::optional(nearest->pdg) : std::nullopt;
}

/// The second of the three numbers that follow "transformation betas (NN,lab,pro)". Counting words from the start of
/// the line would take another of them after a stray space.
double laboratory_beta(const WordReader& reader) {
  const std::vector<std::string_view>& words = reader.words();
  const auto label_end = std::ranges::find_if(words, [](std::string_view word) { return word.ends_with(')'); });
  if (words.end() - label_end != 4)
    reader.fail("'transformation betas (NN,lab,pro)' must be followed by just three numbers");
  static_cast<void>(reader.number(words.size() - 3, "the first beta"));
  static_cast<void>(reader.number(words.size() - 1, "the projectile's beta"));
  return reader.number(words.size() - 2, "the laboratory's beta");
}

struct Header {
  double beta;  ///< Of the file's frame in the laboratory.
  double impact_parameter;
};

Header read_header(WordReader& reader) {
  const std::uint64_t first = reader.line();
  std::optional<double> beta;
  double impact_parameter = Collision().impact_parameter;
  for (; !reader.starts_with("pvec"); reader.advance()) {
    if (reader.ended()) reader.fail(first, "the event's header does not end in a line 'pvec:'; is the file cut off?");
    if (reader.line() > first && reader.starts_with("uqmd"))
      reader.fail(first, "the event's header does not end in a line 'pvec:'");
    if (reader.starts_with("impact_parameter")) impact_parameter = reader.number(1, "the impact parameter");
    if (!reader.starts_with("transformation")) continue;
    if (beta) reader.fail(first, "the event's header has two lines 'transformation betas'");
    beta = laboratory_beta(reader);
    if (!(std::abs(*beta) < 1)) reader.fail("the laboratory's beta is not below 1");
  }
  if (!beta) reader.fail(first, "the event's header has no line 'transformation betas'");
  reader.advance();
  return {*beta, impact_parameter};
}

/// The particles at one moment of the collision.
Collision read_time_step(WordReader& reader, double beta) {
  const std::uint64_t first = reader.line();
  const int count = reader.integer(0, "the number of particles", 0, WordReader::kMostParticles);
  if (reader.words().size() != 2) reader.fail("a line with the number of particles and the time should be here");
  reader.advance();  // Onto the counts of collisions.
  const double gamma = 1 / std::sqrt(1 - beta * beta);
  Collision collision;
  for (int i = 0; i < count; ++i) {
    reader.advance();
    if (reader.ended() || reader.starts_with("uqmd")) {
      reader.fail(first, "the event announces " + std::to_string(count) + " particles but has " + std::to_string(i) +
                             "; is the file cut off?");
    }
    const int type = reader.integer(kType, "ityp", -10'000'000, 10'000'000);
    const int charge = reader.integer(kCharge, "chg", -2, 2);
    const std::optional<int> pdg = code_of(type, charge, reader.number(kMass, "m"));
    if (!pdg) {
      reader.fail("ityp " + std::to_string(type) + " with charge " + std::to_string(charge) +
                  " is not known; let UrQMD decay its resonances");
    }
    collision.push_back({*pdg,
                         {reader.number(kMomentum, "px"), reader.number(kMomentum + 1, "py"),
                          gamma * (reader.number(kMomentum + 2, "pz") + beta * reader.number(kEnergy, "p0"))}});
    reader.check(collision.back(), reader.line());
  }
  reader.advance();
  return collision;
}

}  // namespace

Collision read_urqmd(WordReader& reader) {
  const auto [beta, impact_parameter] = read_header(reader);
  // Of several time steps, the last is the final state.
  Collision collision = read_time_step(reader, beta);
  while (!reader.ended() && !reader.starts_with("uqmd")) collision = read_time_step(reader, beta);
  collision.impact_parameter = impact_parameter;
  return collision;
}

}  // namespace fles::sim
