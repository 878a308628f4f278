#include "io/menu_file.hpp"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <concepts>
#include <limits>
#include <utility>
#include <vector>

#include "io/file_error.hpp"
#include "io/toml_table.hpp"
#include "reco/downstream/keys.hpp"
#include "reco/rich/keys.hpp"

namespace fles::io {
namespace {

constexpr const char* kDefaultOrigin = "the default menu";
/// A farm sends the text in one control message.
constexpr std::size_t kMaxMenuBytes = std::size_t{1} << 20;

void read(const TomlTable& table, std::string_view key, bool& value) { value = table.flag(key); }

void read(const TomlTable& table, std::string_view key, std::vector<std::string>& names) { names = table.texts(key); }

template <std::integral Integer>
void read(const TomlTable& table, std::string_view key, Integer& value) {
  using Limits = std::numeric_limits<Integer>;
  value = static_cast<Integer>(table.integer(key, Limits::min(), Limits::max()));
}

void read(const TomlTable& table, std::string_view key, float& value) {
  const double number = table.number(key);
  if (std::isnan(number)) table.fail(key, "expected a number");
  if (std::isfinite(number) && std::abs(number) > std::numeric_limits<float>::max()) {
    table.fail(key, "the number is too large for single precision");
  }
  value = static_cast<float>(number);
}

void read(const TomlTable& table, std::string_view key, std::vector<Cut>& cuts);

/// A key that is left out keeps its default.
template <class Value>
void read_optional(const TomlTable& table, std::string_view key, Value& value) {
  if (table.has(key)) read(table, key, value);
}

void read(const TomlTable& table, std::string_view key, std::vector<Cut>& cuts) {
  const TomlTable variables = table.open_table(key);
  for (const std::string& variable : variables.keys()) {
    if (!variables.at(variable).is_table() || variables.open_table(variable).keys().empty()) {
      variables.fail(variable, "expected { min = ..., max = ... }, with one bound or both");
    }
    const TomlTable bounds = variables.table(variable, {"min", "max"});
    Cut& cut = cuts.emplace_back(Cut{variable});
    read_optional(bounds, "min", cut.min);
    read_optional(bounds, "max", cut.max);
  }
}

std::vector<Daughter> read_daughters(const TomlTable& channel) {
  const std::string expected = R"(expected a list of daughters, each like "pi+" or { particle = "pi+", cuts = ... })";
  const toml::array* list = channel.at("daughters").as_array();
  if (list == nullptr) channel.fail("daughters", expected);
  std::vector<Daughter> daughters;
  for (const toml::node& node : *list) {
    if (node.is_string()) {
      daughters.push_back({node.as_string()->get()});
      continue;
    }
    if (!node.is_table()) channel.fail("daughters", expected);
    const TomlTable table = channel.element("daughters", daughters.size(), {"particle", "cuts", "constrain_mass"});
    Daughter& daughter = daughters.emplace_back(Daughter{table.text("particle")});
    read_optional(table, "cuts", daughter.cuts);
    read_optional(table, "constrain_mass", daughter.constrain_mass);
  }
  return daughters;
}

std::vector<Channel> read_channels(const TomlTable& root) {
  std::vector<Channel> channels;
  for (const TomlTable& table :
       root.tables("channel", {"name", "pdg", "mass", "daughters", "antiparticle", "collinear", "meeting_chi2", "cuts",
                               "final_cuts", "vetoes", "veto_sigmas"})) {
    Channel& channel = channels.emplace_back(Channel{table.text("name")});
    read(table, "pdg", channel.pdg);
    read(table, "mass", channel.mass);
    channel.daughters = read_daughters(table);
    read_optional(table, "antiparticle", channel.antiparticle);
    read_optional(table, "collinear", channel.collinear);
    read_optional(table, "meeting_chi2", channel.meeting_chi2);
    read_optional(table, "cuts", channel.cuts);
    read_optional(table, "final_cuts", channel.final_cuts);
    read_optional(table, "vetoes", channel.vetoes);
    read_optional(table, "veto_sigmas", channel.veto_sigmas);
  }
  return channels;
}

std::vector<Line> read_lines(const TomlTable& root) {
  std::vector<Line> lines;
  for (const TomlTable& table :
       root.tables("line", {"name", "event_cuts", "channels", "cuts", "min_candidates", "prescale"})) {
    Line& line = lines.emplace_back(Line{table.text("name")});
    read_optional(table, "event_cuts", line.event_cuts);
    read_optional(table, "channels", line.channels);
    read_optional(table, "cuts", line.cuts);
    read_optional(table, "min_candidates", line.min_candidates);
    read_optional(table, "prescale", line.prescale);
  }
  return lines;
}

EventSettings read_events(const TomlTable& root) {
  const TomlTable table =
      root.table("events", {"beam_spot_constraint", "target_constraint", "min_primaries", "split_gain", "time_sigmas",
                            "max_overlapping", "max_combinations", "max_fits"});
  EventSettings events;
  read_optional(table, "beam_spot_constraint", events.beam_spot_constraint);
  read_optional(table, "target_constraint", events.target_constraint);
  read_optional(table, "min_primaries", events.min_primaries);
  read_optional(table, "split_gain", events.split_gain);
  read_optional(table, "time_sigmas", events.time_sigmas);
  read_optional(table, "max_overlapping", events.max_overlapping);
  read_optional(table, "max_combinations", events.max_combinations);
  read_optional(table, "max_fits", events.max_fits);
  return events;
}

DownstreamSettings read_downstream(const TomlTable& root) {
  const TomlTable table =
      root.table("downstream", {"mode", "max_branches", "score_margin", "give_up", "hit_cost", "stray_angle",
                                "time_sigmas", "heaviest_mass", "max_shared", "shared_penalty", "unseen_penalty",
                                "hits_per_search", "max_pairs", "much", "trd", "tof"});
  DownstreamSettings settings;
  if (table.has("mode")) {
    const std::string mode = table.text("mode");
    if (mode != "branching" && mode != "nearest")
      table.fail("mode", '"' + mode + R"(" is neither "branching" nor "nearest")");
    settings.mode = mode == "nearest" ? FollowMode::kNearest : FollowMode::kBranching;
  }
  const auto reader = [](const TomlTable& from) {
    return [from](const char* key, auto& value, double /*low*/, double /*high*/) { read_optional(from, key, value); };
  };
  for_each_downstream_key(settings, reader(table), [&](const char* name, FollowCuts& cuts) {
    if (!table.has(name)) return;
    for_each_follow_cut(
        cuts, reader(table.table(name, {"chi2_max", "hole_penalty", "max_holes", "max_holes_in_a_row", "min_score",
                                        "retry_widening", "retry_radiation", "retry_penalty"})));
  });
  return settings;
}

SpeciesSettings read_species(const TomlTable& root) {
  const TomlTable table =
      root.table("species", {"tof_sigmas", "muon_share", "hadron_share", "ring_chi2", "trd_electron", "trd_hadron"});
  SpeciesSettings species;
  read_optional(table, "tof_sigmas", species.tof_sigmas);
  read_optional(table, "muon_share", species.muon_share);
  read_optional(table, "hadron_share", species.hadron_share);
  read_optional(table, "ring_chi2", species.ring_chi2);
  read_optional(table, "trd_electron", species.trd_electron);
  read_optional(table, "trd_hadron", species.trd_hadron);
  return species;
}

RingSettings read_rings(const TomlTable& root) {
  const TomlTable table = root.table(
      "rings", {"min_radius", "max_radius", "blur", "flattening", "time_spread_ns", "hit_sigmas", "min_probability",
                "min_hits", "min_score", "passes", "match_chi2", "optics_error", "max_tile_hits"});
  RingSettings settings;
  for_each_ring_key(settings, [&](const char* key, auto& value, double /*low*/, double /*high*/) {
    read_optional(table, key, value);
  });
  return settings;
}

void check_version(const TomlTable& root) {
  if (!root.has("format_version")) return;
  const std::int64_t version = root.integer("format_version", 1, std::numeric_limits<int>::max());
  if (version > kMenuFormatVersion) {
    root.fail("format_version", "the menu has version " + std::to_string(version) +
                                    ", and this program knows version " + std::to_string(kMenuFormatVersion));
  }
}

}  // namespace

std::optional<Keep> keep_named(std::string_view name) {
  const auto lower_case = [](unsigned char c) { return static_cast<char>(std::tolower(c)); };
  for (const Keep keep : {Keep::kAll, Keep::kSelected}) {
    if (std::ranges::equal(name, name_of(keep), {}, lower_case)) return keep;
  }
  return std::nullopt;
}

Keep read_keep(const TomlTable& table) {
  const std::string name = table.text("keep");
  const std::optional<Keep> keep = keep_named(name);
  if (!keep) table.fail("keep", '"' + name + R"(" is neither "all" nor "selected")");
  return *keep;
}

Menu parse_menu(std::string_view text, const std::filesystem::path& origin) {
  if (text.size() > kMaxMenuBytes) throw FileError(origin, "a menu may have at most 1 MiB");
  const toml::table document = parse_toml(text, origin);
  // Ahead of the keys, of which a newer version may have more.
  check_version(TomlTable(document, ""));
  const TomlTable root(document, "",
                       {"format_version", "keep", "species", "events", "downstream", "rings", "channel", "line"});
  Menu menu;
  if (root.has("keep")) menu.keep = read_keep(root);
  if (root.has("events")) menu.events = read_events(root);
  if (root.has("downstream")) menu.downstream = read_downstream(root);
  if (root.has("species")) menu.species = read_species(root);
  if (root.has("rings")) menu.rings = read_rings(root);
  if (root.has("channel")) menu.channels = read_channels(root);
  if (root.has("line")) menu.lines = read_lines(root);
  try {
    validate(menu);
  } catch (const MenuError& error) {
    throw FileError(origin, line_of(document, error.place()), error.what());
  }
  return menu;
}

Menu default_menu() { return parse_menu(default_menu_text(), kDefaultOrigin); }

MenuFile read_menu(const MenuChoice& choice) {
  std::string text = choice.file ? read_toml_text(*choice.file) : std::string(default_menu_text());
  Menu menu = parse_menu(text, choice.file.value_or(kDefaultOrigin));
  if (choice.keep) menu.keep = *choice.keep;
  return {std::move(menu), std::move(text)};
}

}  // namespace fles::io
