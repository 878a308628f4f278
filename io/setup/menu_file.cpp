#include "io/setup/menu_file.hpp"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <concepts>
#include <limits>
#include <stdexcept>
#include <utility>
#include <vector>

#include "io/files/file_error.hpp"
#include "io/setup/menu_attachments.hpp"
#include "io/text/toml_table.hpp"
#include "reco/pid/matching/keys.hpp"
#include "reco/pid/rich/keys.hpp"
#include "reco/trigger/keys.hpp"

namespace fles::io {
namespace {

constexpr const char* kDefaultOrigin = "the default menu";
/// A farm sends the text in one control message.
constexpr std::size_t kMaxMenuBytes = std::size_t{3} << 20;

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
void read_if_given(const TomlTable& table, std::string_view key, Value& value) {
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
    read_if_given(bounds, "min", cut.min);
    read_if_given(bounds, "max", cut.max);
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
    read_if_given(table, "cuts", daughter.cuts);
    read_if_given(table, "constrain_mass", daughter.constrain_mass);
  }
  return daughters;
}

/// Those that the table of the last of the `channels` asks for.
void add_backgrounds(const TomlTable& table, const std::vector<Channel>& channels, std::vector<Channel>& backgrounds) {
  std::vector<Channel> earlier = channels;
  earlier.insert(earlier.end(), backgrounds.begin(), backgrounds.end());
  const std::vector<std::string> kinds =
      table.at("background").is_string() ? std::vector{table.text("background")} : table.texts("background");
  for (const std::string& kind : kinds) {
    if (kind != "like_sign" && kind != "rotated")
      table.fail("background", '"' + kind + R"(" is neither "like_sign" nor "rotated")");
    if (std::ranges::count(kinds, kind) > 1) table.fail("background", '"' + kind + "\" is given twice");
    try {
      backgrounds.push_back(
          background_of(channels.back(), kind == "rotated" ? Background::kRotated : Background::kLikeSign, earlier));
    } catch (const std::invalid_argument& error) {
      table.fail("background", error.what());
    }
  }
}

std::vector<Channel> read_channels(const TomlTable& root, MenuAttachments& attachments) {
  std::vector<Channel> channels;
  std::vector<Channel> backgrounds;
  for (const TomlTable& table :
       root.tables("channel", {"name", "pdg", "mass", "daughters", "antiparticle", "collinear", "meeting_chi2", "ctau",
                               "beyond_first_hit", "cuts", "final_cuts", "vetoes", "veto_sigmas", "model",
                               "mother_cuts", "background"})) {
    Channel& channel = channels.emplace_back(Channel{table.text("name")});
    read(table, "pdg", channel.pdg);
    read(table, "mass", channel.mass);
    channel.daughters = read_daughters(table);
    read_if_given(table, "antiparticle", channel.antiparticle);
    read_if_given(table, "collinear", channel.collinear);
    read_if_given(table, "meeting_chi2", channel.meeting_chi2);
    read_if_given(table, "ctau", channel.ctau);
    read_if_given(table, "beyond_first_hit", channel.beyond_first_hit);
    read_if_given(table, "cuts", channel.cuts);
    read_if_given(table, "final_cuts", channel.final_cuts);
    read_if_given(table, "vetoes", channel.vetoes);
    read_if_given(table, "veto_sigmas", channel.veto_sigmas);
    read_if_given(table, "mother_cuts", channel.mother_cuts);
    if (table.has("model")) channel.model = attachments.model_of(table);
    if (table.has("background")) add_backgrounds(table, channels, backgrounds);
  }
  // Last, so that the others keep the numbers that the file gives them.
  channels.insert(channels.end(), backgrounds.begin(), backgrounds.end());
  return channels;
}

std::vector<Line> read_lines(const TomlTable& root) {
  std::vector<Line> lines;
  for (const TomlTable& table :
       root.tables("line", {"name", "event_cuts", "channels", "cuts", "min_candidates", "prescale", "analysis"})) {
    Line& line = lines.emplace_back(Line{table.text("name")});
    read_if_given(table, "event_cuts", line.event_cuts);
    read_if_given(table, "channels", line.channels);
    read_if_given(table, "cuts", line.cuts);
    read_if_given(table, "min_candidates", line.min_candidates);
    read_if_given(table, "prescale", line.prescale);
    read_if_given(table, "analysis", line.analysis);
  }
  return lines;
}

/// Reads the table `name`, whose keys are those that `for_each_key` visits and `others`, which are left to the caller.
template <class ForEachKey>
TomlTable read_keys(const TomlTable& parent, const char* name, const ForEachKey& for_each_key,
                    TomlTable::Keys others = {}) {
  for_each_key([&](const char* key, const auto&... /*value and bounds*/) { others.emplace_back(key); });
  TomlTable table = parent.table(name, others);
  for_each_key(
      [&](const char* key, auto& value, double /*low*/, double /*high*/) { read_if_given(table, key, value); });
  return table;
}

void read_downstream(const TomlTable& root, DownstreamSettings& settings) {
  const auto skip = [](const auto&... /*anything*/) {};
  TomlTable::Keys others{"mode"};
  for_each_downstream_key(settings, skip,
                          [&](const char* name, const FollowCuts& /*cuts*/) { others.emplace_back(name); });
  const TomlTable table = read_keys(
      root, "downstream", [&](const auto& visit) { for_each_downstream_key(settings, visit, skip); }, others);
  if (table.has("mode")) {
    const std::string mode = table.text("mode");
    if (mode != "branching" && mode != "nearest")
      table.fail("mode", '"' + mode + R"(" is neither "branching" nor "nearest")");
    settings.mode = mode == "nearest" ? FollowMode::kNearest : FollowMode::kBranching;
  }
  for_each_downstream_key(settings, skip, [&](const char* name, FollowCuts& cuts) {
    if (table.has(name)) read_keys(table, name, [&](const auto& visit) { for_each_follow_cut(cuts, visit); });
  });
}

MenuFile menu_in(std::string_view text, const std::filesystem::path& origin) {
  if (text.size() > kMaxMenuBytes) throw FileError(origin, "a menu may have at most 3 MiB");
  const toml::table document = parse_toml(text, origin);
  // Ahead of the keys, of which a newer version may have more.
  TomlTable(document, "").check_version(kMenuFormatVersion);
  const TomlTable root(
      document, "",
      {"format_version", "keep", "species", "events", "downstream", "rings", "channel", "line", "analysis"});
  Menu menu;
  MenuAttachments attachments(origin);
  if (root.has("keep")) menu.keep = read_keep(root);
  if (root.has("events")) {
    const TomlTable events = read_keys(
        root, "events", [&](const auto& visit) { for_each_event_key(menu.events, visit); }, {"multiplicity_classes"});
    if (events.has("multiplicity_classes"))
      menu.multiplicity_classes = events.integers("multiplicity_classes", 1, std::numeric_limits<int>::max());
  }
  if (root.has("analysis")) menu.analysis = attachments.analysis_of(root);
  if (root.has("downstream")) read_downstream(root, menu.downstream);
  if (root.has("species"))
    read_keys(root, "species", [&](const auto& visit) { for_each_species_key(menu.species, visit); });
  if (root.has("rings")) read_keys(root, "rings", [&](const auto& visit) { for_each_ring_key(menu.rings, visit); });
  if (root.has("channel")) menu.channels = read_channels(root, attachments);
  if (root.has("line")) menu.lines = read_lines(root);
  try {
    validate(menu);
  } catch (const MenuError& error) {
    throw FileError(origin, line_of(document, error.place()), error.what());
  }
  std::string portable = attachments.portable(text);
  if (portable.size() > kMaxMenuBytes)
    throw FileError(origin, "with its models, a menu may have at most 3 MiB, or about 130,000 nodes");
  return {std::move(menu), std::move(portable)};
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

Menu parse_menu(std::string_view text, const std::filesystem::path& origin) { return menu_in(text, origin).menu; }

Menu default_menu() { return parse_menu(default_menu_text(), kDefaultOrigin); }

MenuFile read_menu(const MenuChoice& choice) {
  const std::string text = choice.file ? read_toml_text(*choice.file) : std::string(default_menu_text());
  MenuFile file = menu_in(text, choice.file.value_or(kDefaultOrigin));
  if (choice.keep) file.menu.keep = *choice.keep;
  return file;
}

}  // namespace fles::io
