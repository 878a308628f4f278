#include <HepMC3/GenEvent.h>
#include <HepMC3/GenParticle.h>
#include <HepMC3/GenVertex.h>
#include <HepMC3/ReaderAscii.h>
#include <HepMC3/Setup.h>

#include <algorithm>
#include <charconv>
#include <limits>
#include <set>
#include <sstream>

#include "reco/data/units.hpp"
#include "sim/collisions/formats.hpp"
#include "sim/physics/species.hpp"

namespace fles::sim {
namespace {

constexpr int kFinal = 1;
constexpr int kDecayed = 2;

bool is_record(const WordReader& reader, std::string_view letter) {
  return !reader.ended() && reader.words().front() == letter;
}

/// The library reads what is no number as zero, and trusts counts and references.
class EventCheck {
 public:
  explicit EventCheck(const WordReader& reader)
      : reader_(reader),
        vertices_(reader.integer(2, "the number of vertices", 0, WordReader::kMostParticles)),
        particles_(reader.integer(3, "the number of particles", 0, WordReader::kMostParticles)) {
    check_position(4);
  }

  /// Returns the id of its mother if she is a later particle, and otherwise 0.
  [[nodiscard]] int check_particle() {
    if (seen_ == particles_) reader_.fail("the event announced only " + std::to_string(particles_) + " particles");
    ++seen_;
    if (reader_.words().size() != 10) reader_.fail("a particle's line is 'P id mother pdg px py pz e m status'");
    (void)reader_.integer(1, "the particle's id", seen_, seen_);
    const int mother = reader_.integer(2, "its mother", -vertices_, particles_);
    if (mother == seen_) reader_.fail("the particle is its own mother");
    (void)reader_.integer(3, "its code", -std::numeric_limits<int>::max(), std::numeric_limits<int>::max());
    for (std::size_t word = 4; word < 9; ++word) (void)reader_.number(word, "its momentum, energy or mass");
    (void)reader_.integer(9, "its status", -10'000, 10'000);
    return mother > seen_ ? mother : 0;
  }

  void check_vertex() {
    if (++vertices_seen_ > vertices_)
      reader_.fail("the event announced only " + std::to_string(vertices_) + " vertices");
    (void)reader_.integer(1, "the vertex's id", -vertices_, -1);
    (void)reader_.integer(2, "its status", -10'000, 10'000);
    check_incoming();
    check_position(4);
  }

  void check_units() const {
    const auto& words = reader_.words();
    if (words.size() != 3 || (words[1] != "GEV" && words[1] != "MEV") || (words[2] != "MM" && words[2] != "CM")) {
      reader_.fail("the units must be GEV or MEV, and MM or CM");
    }
  }

  void check_end(std::uint64_t line) const {
    if (seen_ == particles_) return;
    reader_.fail(line, "the event announces " + std::to_string(particles_) + " particles but has " +
                           std::to_string(seen_) + "; is the file cut off?");
  }

 private:
  void check_incoming() const {
    const std::string_view list = reader_.words().size() > 3 ? reader_.words()[3] : "";
    bool sound = list.starts_with('[') && list.ends_with(']');
    for (std::size_t begin = 1, end = 0; sound && begin < list.size(); begin = end + 1) {
      end = std::min(list.find(',', begin), list.size() - 1);
      std::int64_t id = 0;
      sound = std::from_chars(&list[begin], &list[end], id).ptr == &list[end] && id >= 1 && id <= particles_;
    }
    if (!sound) reader_.fail("a vertex needs a list of the event's particles that go in, such as [1,2]");
  }

  void check_position(std::size_t at) const {
    if (reader_.words().size() <= at || reader_.words()[at] != "@") return;
    for (std::size_t word = at + 1; word < at + 5; ++word) (void)reader_.number(word, "the position");
  }

  const WordReader& reader_;
  int vertices_, particles_;
  int seen_ = 0, vertices_seen_ = 0;
};

/// From a line "A 0 GenHeavyIon ...". Counts of nucleons and their collisions come first, and -1 stands for unknown.
void read_heavy_ion(const WordReader& reader, Collision& collision) {
  const std::vector<std::string_view>& words = reader.words();
  if (words.size() < 4 || words[2] != "GenHeavyIon") return;
  // Version 0 has two counts more than later ones, and so has the form without a version.
  std::size_t place = 12;
  if (words[3].starts_with('v')) place = words[3] == "v0" ? 13 : 11;
  if (const double fm = reader.number(place, "the impact parameter"); fm >= 0) collision.impact_parameter = fm;
  if (const double angle = reader.number(place + 1, "the event plane's angle"); angle != -1)
    collision.reaction_plane = angle;
}

/// The lines of one event that the simulation needs, with single spaces. Weights and attributes stay out. The library
/// writes mothers that come later but does not read them, so `later_mothers` gets those, one for each particle.
std::string event_text(WordReader& reader, std::vector<int>& later_mothers, Collision& collision) {
  const std::uint64_t first = reader.line();
  EventCheck check(reader);
  std::string text;
  const auto keep = [&] {
    std::vector<std::string_view> words = reader.words();
    if (words.front() == "P" && later_mothers.back() != 0) words[2] = "0";
    for (const std::string_view word : words) text.append(word).push_back(' ');
    text.back() = '\n';
  };
  keep();
  for (reader.advance(); !reader.ended() && !is_record(reader, "E") && !reader.starts_with("hepmc::");
       reader.advance()) {
    if (is_record(reader, "P")) {
      later_mothers.push_back(check.check_particle());
    } else if (is_record(reader, "V")) {
      check.check_vertex();
    } else if (is_record(reader, "U")) {
      check.check_units();
    } else {
      if (is_record(reader, "A")) read_heavy_ion(reader, collision);
      continue;
    }
    keep();
  }
  check.check_end(first);
  return text;
}

/// For each particle: the row of its first mother, or -1.
std::vector<int> mothers_of(const HepMC3::GenEvent& event, const std::vector<int>& later_mothers) {
  std::vector<int> mothers;
  for (const HepMC3::ConstGenParticlePtr& particle : event.particles()) {
    const HepMC3::ConstGenVertexPtr vertex = particle->production_vertex();
    const bool has_mother = vertex && !vertex->particles_in().empty();
    mothers.push_back((has_mother ? vertex->particles_in().front()->id() : later_mothers.at(mothers.size())) - 1);
  }
  return mothers;
}

/// The rows in the file's order, but for mothers, who move before their daughters. A loop is cut where it is entered.
std::vector<int> mothers_first(const std::vector<int>& mothers) {
  std::vector<int> order;
  std::vector<bool> listed(mothers.size());
  for (int row = 0; row < std::ssize(mothers); ++row) {
    const std::ptrdiff_t before = std::ssize(order);
    for (int one = row; one >= 0 && !listed[one]; one = mothers[one]) {
      listed[one] = true;
      order.push_back(one);
    }
    std::reverse(order.begin() + before, order.end());
  }
  return order;
}

/// Final particles, and their decayed ancestors as far as find_species() knows them.
void add_particles(const HepMC3::GenEvent& event, const std::vector<int>& mothers, Collision& collision) {
  struct Descent {
    int row;  ///< Of the particle, or else of its nearest recorded ancestor.
    HepMC3::FourVector start;
  };
  const double gev = event.momentum_unit() == HepMC3::Units::MEV ? 1e-3 : 1;
  const double cm = event.length_unit() == HepMC3::Units::MM ? 0.1 : 1;
  std::vector<Descent> descents(mothers.size(), {-1, event.event_pos()});
  const std::set<int> with_products(mothers.begin(), mothers.end());
  std::optional<HepMC3::FourVector> origin;
  for (const int row : mothers_first(mothers)) {
    const HepMC3::ConstGenParticlePtr& particle = event.particles()[row];
    const HepMC3::ConstGenVertexPtr vertex = particle->production_vertex();
    const bool has_mother = mothers[row] >= 0;
    Descent& descent = descents[row];
    if (has_mother) descent = descents[mothers[row]];
    // GenVertex::position() inherits too, but never returns from a loop of vertices.
    if (has_mother && vertex && vertex->has_set_position()) descent.start = vertex->data().position;
    if (!origin && (has_mother || particle->status() == kFinal)) origin = descent.start;
    const bool decayed =
        particle->status() == kDecayed && has_mother && with_products.contains(row) && find_species(particle->pid());
    if (particle->status() != kFinal && !decayed) continue;
    const HepMC3::FourVector& p = particle->momentum();
    const HepMC3::FourVector offset = descent.start - origin.value_or(descent.start);
    collision.push_back({.pdg = particle->pid(),
                         .momentum = scaled({p.px(), p.py(), p.pz()}, gev),
                         .parent = descent.row,
                         .decayed = decayed,
                         .offset = scaled({offset.x(), offset.y(), offset.z()}, cm),
                         .delay_ns = std::max(offset.t(), 0.0) * cm / kLightSpeed});
    descent.row = static_cast<int>(collision.size()) - 1;
  }
}

}  // namespace

void skip_hepmc_header(WordReader& reader) {
  for (; !reader.ended() && !is_record(reader, "E"); reader.advance()) {
    if (reader.starts_with("hepmc::io_genevent")) reader.fail("this is HepMC2; convert it to HepMC3's Asciiv3");
    if (is_record(reader, "P")) reader.fail("a particle stands outside any event");
  }
}

Collision read_hepmc(WordReader& reader) {
  // It would print to the standard output.
  HepMC3::Setup::set_print_errors(false);
  HepMC3::Setup::set_print_warnings(false);
  HepMC3::Setup::set_debug_level(0);
  const std::uint64_t first = reader.line();
  std::vector<int> later_mothers;
  Collision collision;
  std::istringstream text(event_text(reader, later_mothers, collision));
  HepMC3::GenEvent event;
  if (!HepMC3::ReaderAscii(text).read_event(event))
    reader.fail(first, "the event's particles and vertices do not fit together");
  add_particles(event, mothers_of(event, later_mothers), collision);
  for (const Generated& particle : collision) reader.check(particle, first);
  skip_hepmc_header(reader);
  return collision;
}

}  // namespace fles::sim
