#include "reco/trigger/program.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "reco/data/bounds.hpp"
#include "reco/data/stable.hpp"
#include "reco/pid/matching/keys.hpp"
#include "reco/trigger/keys.hpp"
#include "reco/trigger/models.hpp"
#include "reco/trigger/names.hpp"

namespace fles {
namespace {

constexpr auto& require_between = require_within<MenuError>;

template <class Named>
void check_name(const std::string& list, const std::vector<Named>& all, std::size_t index) {
  const std::string& name = all[index].name;
  const std::string place = place_in(list, index) + ".name";
  check_spelling(place, name);
  if (std::ranges::count(std::span(all).first(index), name, &Named::name) > 0) {
    throw MenuError(place, "there is already a " + list + " '" + name + "'");
  }
}

std::vector<Bounds> look_up(const std::string& list, const std::vector<Cut>& cuts, const VariableRange& range) {
  std::vector<Bounds> found;
  for (const Cut& cut : cuts) {
    const std::string place = list + "." + cut.variable;
    const Variable variable = variable_named(place, cut.variable, range);
    if (!(cut.min <= cut.max)) throw MenuError(place, "nothing lies between this min and max");
    if (std::ranges::count(found, variable, &Bounds::variable) > 0) throw MenuError(place, "it is given twice");
    found.push_back({variable, cut.min, cut.max});
  }
  return found;
}

void check_has_model(const std::string& list, const std::vector<Bounds>& cuts, const Channel& channel) {
  if (!channel.model && std::ranges::count(cuts, kBdt, &Bounds::variable) > 0)
    throw MenuError(list + ".bdt", "the channel '" + channel.name + "' has no model");
}

int channel_named(std::span<const Channel> channels, std::string_view name) {
  const auto found = std::ranges::find(channels, name, &Channel::name);
  return found == channels.end() ? kNone : static_cast<int>(found - channels.begin());
}

std::vector<int> look_up(const std::string& list, const std::vector<std::string>& names,
                         std::span<const Channel> channels, const std::string& kind) {
  std::vector<int> found;
  for (const std::string& name : names) {
    const int channel = channel_named(channels, name);
    if (channel == kNone) throw MenuError(list, std::string("there is no ").append(kind).append(" '" + name + "'"));
    if (std::ranges::count(found, channel) > 0) throw MenuError(list, "'" + name + "' is given twice");
    found.push_back(channel);
  }
  return found;
}

std::optional<Slot> track_slot(std::string_view particle) {
  for (const Stable& stable : kStable) {
    for (const int sign : {1, -1}) {
      if (name_of(stable, sign) == particle)
        return Slot{kNone, sign,  {stable.mass, stable.units}, stable.species,
                    {},    kNone, sign * stable.pdg,           -sign * stable.pdg};
    }
  }
  return std::nullopt;
}

Slot slot_for(const std::string& place, const Daughter& daughter, std::span<const Channel> earlier) {
  if (std::optional<Slot> slot = track_slot(daughter.particle)) {
    if (!daughter.constrain_mass) throw MenuError(place + ".constrain_mass", "a track always has its particle's mass");
    slot->cuts = look_up(place + ".cuts", daughter.cuts, kOfTrack);
    return *slot;
  }
  const bool anti = daughter.particle.starts_with(kAnti);
  const int channel = channel_named(earlier, std::string_view(daughter.particle).substr(anti ? kAnti.size() : 0));
  if (channel == kNone) {
    std::string known;
    for (const Stable& stable : kStable) known += ", " + name_of(stable, 1) + ", " + name_of(stable, -1);
    for (const Neutral& neutral : kNeutrals) known.append(", ").append(neutral.name);
    throw MenuError(place, "'" + daughter.particle + "' is neither an earlier channel nor one of" + known.substr(1));
  }
  const Channel& mother = earlier[channel];
  if (anti && !mother.antiparticle) throw MenuError(place, "the channel '" + mother.name + "' has no antiparticle");
  std::vector<Bounds> cuts = look_up(place + ".cuts", daughter.cuts, kOfCandidate);
  check_has_model(place + ".cuts", cuts, mother);
  return {channel,
          mother.antiparticle ? (anti ? -1 : 1) : 0,
          {daughter.constrain_mass ? mother.mass : -1, 1},
          0,
          std::move(cuts),
          kNone,
          anti ? -mother.pdg : mother.pdg,
          anti || !mother.antiparticle ? mother.pdg : -mother.pdg};
}

/// The mother's own track takes the place of a neutral daughter.
void add_mother_slot(Search& search, const std::string& place, const Channel& channel, const Neutral& neutral) {
  if (channel.daughters.size() != 2 || search.slots.size() != 1 || search.slots[0].channel != kNone ||
      channel.collinear)
    throw MenuError(place + ".daughters",
                    "a neutral daughter must be the second of two, behind a track, and not collinear");
  if (!channel.daughters[1].cuts.empty())
    throw MenuError(place + ".daughters[1].cuts", "a neutral daughter has no track; mother_cuts are on the mother's");
  const Slot charged = search.slots[0];
  search.slots.push_back({kNone,
                          charged.sign,
                          {channel.mass, charged.hypothesis.units},
                          0,
                          look_up(place + ".mother_cuts", channel.mother_cuts, kOfTrack),
                          kNone,
                          neutral.pdg,
                          neutral.anti_pdg,
                          kAsMother});
  search.daughter_masses.push_back(neutral.mass);
  search.missing_mass = neutral.mass;
}

/// Whether the conjugate daughters are the same ones.
bool is_own_conjugate(const std::vector<Slot>& slots) {
  return std::ranges::all_of(slots, [&](const Slot& slot) {
    return std::accumulate(slots.begin(), slots.end(), 0, [&](int sum, const Slot& other) {
             return sum + (other.channel == slot.channel && other.species == slot.species ? other.sign : 0);
           }) == 0;
  });
}

void add_slots(Search& search, const std::string& place, const Channel& channel, std::span<const Channel> earlier,
               std::span<const Search> searches) {
  require_between(place + ".daughters", static_cast<double>(channel.daughters.size()), 2, kMaxDaughters);
  for (std::size_t d = 0; d < channel.daughters.size(); ++d) {
    const std::string& particle = channel.daughters[d].particle;
    const auto* const neutral = std::ranges::find(kNeutrals, particle, &Neutral::name);
    if (neutral != kNeutrals.end() && channel_named(earlier, particle) == kNone) {
      add_mother_slot(search, place, channel, *neutral);
      continue;
    }
    Slot slot = slot_for(place_in(place + ".daughters", d), channel.daughters[d], earlier);
    for (std::size_t other = 0; other < d; ++other) {
      if (channel.daughters[other].particle == channel.daughters[d].particle) slot.twin = static_cast<int>(other);
    }
    search.daughter_masses.push_back(slot.hypothesis.mass >= 0 ? slot.hypothesis.mass
                                                               : searches[slot.channel].least_mass);
    search.slots.push_back(std::move(slot));
  }
  if (channel.collinear && search.slots.size() != 2) throw MenuError(place + ".collinear", "it takes two daughters");
  if (search.missing_mass < 0 && !channel.mother_cuts.empty())
    throw MenuError(place + ".mother_cuts", "only a channel with a neutral daughter has them");
  if (channel.rotated) {
    const auto last = std::find_if(search.slots.rbegin(), search.slots.rend(),
                                   [](const Slot& slot) { return slot.channel == kNone && slot.use == kAsFitted; });
    if (last == search.slots.rend()) throw MenuError(place + ".background", "it has no track to rotate");
    last->use = kRotated;
  }
  if (channel.antiparticle && is_own_conjugate(search.slots)) {
    throw MenuError(place + ".antiparticle", "these daughters are their own conjugate, so each would be found twice");
  }
}

Search search_for(const std::string& place, const Channel& channel, std::span<const Channel> earlier,
                  std::span<const Search> searches) {
  constexpr double kLarge = 1e6;
  if (track_slot(channel.name) || channel.name.starts_with(kAnti)) {
    throw MenuError(place + ".name", "as a daughter, '" + channel.name + "' would mean another particle");
  }
  if (channel.pdg == 0 || channel.pdg == std::numeric_limits<std::int32_t>::min()) {
    throw MenuError(place + ".pdg", std::to_string(channel.pdg) + " names no particle");
  }
  require_between(place + ".mass", channel.mass, 0, kLarge);
  require_between(place + ".meeting_chi2", channel.meeting_chi2, 0, kLarge);
  require_between(place + ".veto_sigmas", channel.veto_sigmas, 0, kLarge);
  require_between(place + ".ctau", channel.ctau, 0, kLarge);
  require_between(place + ".beyond_first_hit", channel.beyond_first_hit, 0, kLarge);
  Search search{.pdg = channel.pdg,
                .mass = channel.mass,
                .slots = {},
                .antiparticle = channel.antiparticle,
                .collinear = channel.collinear,
                .meeting_chi2 = channel.meeting_chi2,
                .least_mass = 0,
                .most_mass = 0,
                .cuts = look_up(place + ".cuts", channel.cuts, kOfCandidate),
                .final_cuts = look_up(place + ".final_cuts", channel.final_cuts, kOfCandidate),
                .vetoes = look_up(place + ".vetoes", channel.vetoes, earlier, "earlier channel"),
                .veto_sigmas = channel.veto_sigmas,
                .ctau = channel.ctau,
                .beyond_first_hit = channel.beyond_first_hit,
                .longest = std::numeric_limits<float>::infinity(),
                .daughter_masses = {}};
  add_slots(search, place, channel, earlier, searches);
  if (channel.model) add_model(place + ".model", *channel.model, search);
  check_has_model(place + ".cuts", search.cuts, channel);
  check_has_model(place + ".final_cuts", search.final_cuts, channel);
  for (const Bounds& cut : search.cuts) {
    if (cut.variable == kDecayLength) search.longest = std::min(search.longest, cut.max);
  }

  const auto window = std::ranges::find(search.cuts, kMass, &Bounds::variable);
  if (window == search.cuts.end() || !std::isfinite(window->max)) {
    throw MenuError(place + ".cuts", "it needs a max for the mass, which keeps the search short");
  }
  const float threshold = std::accumulate(search.daughter_masses.begin(), search.daughter_masses.end(), 0.0F);
  if (window->max < threshold) {
    throw MenuError(place + ".cuts.mass", "the daughters alone weigh " + std::to_string(threshold) + " GeV");
  }
  // A rough mass errs by a few percent of the energy that the decay sets free.
  constexpr float kRoughShare = 0.1F;
  constexpr float kRoughMass = 0.005F;
  const float margin = kRoughShare * (window->max - threshold) + kRoughMass;
  search.least_mass = std::max(window->min - margin, 0.0F);
  search.most_mass = window->max + margin;
  return search;
}

Condition condition_for(const std::string& place, const Line& line, std::span<const Channel> channels) {
  require_between(place + ".min_candidates", line.min_candidates, 1, std::numeric_limits<int>::max());
  if (line.channels.empty() && (!line.cuts.empty() || line.min_candidates != 1)) {
    throw MenuError(place + (line.cuts.empty() ? ".min_candidates" : ".cuts"), "the line names no channels");
  }
  std::uint64_t salt = 0xCBF29CE484222325;  // FNV-1a
  for (const char c : line.name) salt = (salt ^ static_cast<unsigned char>(c)) * 0x100000001B3;
  Condition condition{look_up(place + ".event_cuts", line.event_cuts, kOfEvent),
                      look_up(place + ".cuts", line.cuts, kOfCandidate),
                      look_up(place + ".channels", line.channels, channels, "channel"),
                      line.min_candidates,
                      line.prescale,
                      salt,
                      line.analysis};
  for (const int channel : condition.channels) check_has_model(place + ".cuts", condition.cuts, channels[channel]);
  return condition;
}

auto checker(const std::string& table) {
  return [table](const char* key, double value, double low, double high) {
    require_between(table + key, value, low, high);
  };
}

void check(const DownstreamSettings& settings) {
  for_each_downstream_key(settings, checker("downstream."), [&](const std::string& name, const FollowCuts& cuts) {
    for_each_follow_cut(cuts, checker("downstream." + name + "."));
  });
}

void check(const AnalysisSettings& analysis) {
  constexpr int kMostColumns = 256, kMostHistograms = 64;
  for (const auto& [key, columns] : {std::pair{"event_columns", &analysis.event_columns},
                                     {"track_columns", &analysis.track_columns},
                                     {"candidate_columns", &analysis.candidate_columns}}) {
    const std::string place = std::string("analysis.") + key;
    if (columns->size() > kMostColumns) throw MenuError(place, "there may be at most 256");
    for (const std::string& name : *columns) check_spelling(place, name);
    if (std::set(columns->begin(), columns->end()).size() < columns->size())
      throw MenuError(place, "a name is given twice");
  }
  if (analysis.histograms.size() > kMostHistograms) throw MenuError("analysis.histogram", "there may be at most 64");
  for (std::size_t h = 0; h < analysis.histograms.size(); ++h) {
    const auto& [name, bins, min, max] = analysis.histograms[h];
    const std::string place = place_in("analysis.histogram", h);
    check_name("analysis.histogram", analysis.histograms, h);
    require_between(place + ".bins", bins, 1, AnalysisSettings::kMostBins);
    if (!(min < max) || !std::isfinite(max - min)) throw MenuError(place + ".max", "it must be finite, and above min");
  }
}

}  // namespace

Program::Program(const Menu& menu)
    : events(menu.events), species(menu.species), multiplicity_classes(menu.multiplicity_classes) {
  if (std::ranges::adjacent_find(multiplicity_classes, std::less_equal()) != multiplicity_classes.end())
    throw MenuError("events.multiplicity_classes", "each must be below the one before it");
  if (menu.analysis) check(*menu.analysis);
  for_each_event_key(events, checker("events."));
  for_each_species_key(species, checker("species."));
  check(menu.downstream);
  validate(menu.rings);
  require_between("channel", static_cast<double>(menu.channels.size()), 0, std::numeric_limits<std::uint16_t>::max());
  if (menu.lines.size() > kMaxLines) {
    throw MenuError(place_in("line", kMaxLines), "a menu has at most " + std::to_string(kMaxLines) + " lines");
  }
  for (std::size_t c = 0; c < menu.channels.size(); ++c) {
    check_name("channel", menu.channels, c);
    searches.push_back(
        search_for(place_in("channel", c), menu.channels[c], std::span(menu.channels).first(c), searches));
  }
  for (std::size_t l = 0; l < menu.lines.size(); ++l) {
    check_name("line", menu.lines, l);
    if (menu.lines[l].analysis && !menu.analysis)
      throw MenuError(place_in("line", l) + ".analysis", "the menu has no [analysis]");
    conditions.push_back(condition_for(place_in("line", l), menu.lines[l], menu.channels));
  }
}

SelectionCounts Program::no_counts() const {
  SelectionCounts counts;
  counts.lines.resize(conditions.size());
  for (const Search& search : searches) counts.cut_flows.emplace_back(search.steps());
  return counts;
}

void validate(const Menu& menu) { const Program checked(menu); }

std::vector<std::string> cut_flow_steps(const Channel& channel) {
  std::vector<std::string> steps{"combinations", "meetings", "fits"};
  for (const Cut& cut : channel.cuts) steps.push_back(cut.variable);
  for (const Cut& cut : channel.final_cuts) steps.push_back("final " + cut.variable);
  for (const std::string& veto : channel.vetoes) steps.push_back("veto " + veto);
  return steps;
}

}  // namespace fles
