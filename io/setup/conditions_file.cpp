#include "io/setup/conditions_file.hpp"

#include <xxhash.h>

#include <algorithm>
#include <sstream>

#include "io/files/file_error.hpp"
#include "io/setup/setup_file.hpp"
#include "io/setup/setup_writer.hpp"
#include "io/text/toml_table.hpp"

namespace fles::io {
namespace {

/// It leaves room for the rest of a farm's message.
constexpr std::size_t kMostConditionsBytes = std::size_t{12} << 20;

bool have_one_map(const FieldMap& one, const FieldMap& other) {
  const auto are_equal = [](const FieldMap::Axis& a, const FieldMap::Axis& b) {
    // A map that was written out has its nodes rounded.
    constexpr double kToleranceCm = 1e-6;
    return a.nodes == b.nodes && std::abs(a.first - b.first) < kToleranceCm && std::abs(a.step - b.step) < kToleranceCm;
  };
  return one.values == other.values && std::ranges::equal(one.axes, other.axes, are_equal);
}

/// A file's name, or a table with its text.
std::filesystem::path file_under(const TomlTable& table, std::string_view key, const std::filesystem::path& path) {
  if (table.at(key).is_table()) return {};
  if (table.text(key).empty()) table.fail(key, "expected the name of a file");
  return path.parent_path() / table.text(key);
}

Conditions conditions_in(const TomlTable& table, const std::filesystem::path& path, const Setup& of_run,
                         const WindowGrid& grid) {
  Conditions conditions;
  for (const auto& [key, ns] :
       {std::pair{"from_ns", &conditions.valid.begin_ns}, {"until_ns", &conditions.valid.end_ns}}) {
    if (table.has(key)) *ns = std::min(grid.start_from(table.integer(key, -kMaxTimeNs, kMaxTimeNs)), kMaxTimeNs);
  }
  if (conditions.valid.begin_ns >= conditions.valid.end_ns)
    table.fail(table.has("until_ns") ? "until_ns" : "from_ns", "the range holds the start of no window");
  if (const std::filesystem::path file = file_under(table, "setup", path); file.empty()) {
    conditions.setup = table.table("setup", {"text"}).text("text");
  } else {
    const Setup setup = read_setup(file);
    if (!have_one_map(setup.field, of_run.field))
      table.fail("setup", "it has another field map than the run; only the scale may change");
    conditions.name = table.text("setup");
    conditions.setup = conditions_setup_text(setup);
  }
  if (table.has("mapping")) {
    const std::filesystem::path file = file_under(table, "mapping", path);
    conditions.mapping = file.empty() ? table.table("mapping", {"text"}).text("text") : read_toml_text(file);
  }
  if (table.has("name")) conditions.name = table.text("name");
  if (conditions.name.size() + conditions.setup.size() + conditions.mapping.size() > kMostConditionsBytes)
    table.fail("setup", "a setup and its mapping may have at most 12 MiB here");
  return conditions;
}

}  // namespace

std::uint64_t Conditions::checksum() const {
  std::uint64_t sum = XXH3_64bits(&valid, sizeof valid);
  for (const std::string* text : {&name, &setup, &mapping}) sum = XXH3_64bits_withSeed(text->data(), text->size(), sum);
  return sum | 1U;
}

std::string conditions_setup_text(const Setup& setup) { return setup_text(setup, "that of the run"); }

Setup setup_under(const Conditions& conditions, const Setup& of_run) {
  return parse_setup(conditions.setup, "the conditions " + conditions.name, of_run.field);
}

std::vector<Conditions> read_conditions(const std::filesystem::path& path, const Setup& of_run,
                                        const WindowGrid& grid) {
  const toml::table document = read_toml(path);
  TomlTable(document, "").check_version(kConditionsFormatVersion);
  const TomlTable root(document, "", {"format_version", "conditions"});
  std::vector<std::pair<Conditions, TomlTable>> entries;
  for (const TomlTable& table : root.tables("conditions", {"name", "from_ns", "until_ns", "setup", "mapping"}))
    entries.emplace_back(conditions_in(table, path, of_run, grid), table);
  std::ranges::stable_sort(entries, {}, [](const auto& entry) { return entry.first.valid.begin_ns; });
  std::vector<Conditions> all;
  for (auto& [conditions, table] : entries) {
    if (!all.empty()) {
      TimeRange& last = all.back().valid;
      const bool is_open = last.end_ns == kMaxTimeNs && last.begin_ns < conditions.valid.begin_ns;
      if (is_open) last.end_ns = conditions.valid.begin_ns;
      if (last.end_ns > conditions.valid.begin_ns)
        table.fail(table.has("from_ns") ? "from_ns" : "setup",
                   "the conditions " + all.back().name + " hold at that time too");
    }
    all.push_back(std::move(conditions));
  }
  return all;
}

std::string conditions_text(std::span<const Conditions> all) {
  const auto quoted = [](const std::string& words) {
    std::ostringstream text;
    text << toml::toml_formatter(toml::value(words), toml::format_flags::allow_unicode_strings |
                                                         toml::format_flags::allow_literal_strings |
                                                         toml::format_flags::allow_multi_line_strings);
    return text.str();
  };
  std::string text = "format_version = " + std::to_string(kConditionsFormatVersion) + '\n';
  for (std::size_t index = 0; index < all.size(); ++index) {
    const auto& [name, valid, setup, mapping] = all[index];
    const std::int64_t until_ns =
        std::min(valid.end_ns, index + 1 < all.size() ? all[index + 1].valid.begin_ns : kMaxTimeNs);
    if (until_ns <= valid.begin_ns) continue;
    text += "\n[[conditions]]\nname = " + quoted(name) + '\n';
    if (valid.begin_ns > -kMaxTimeNs) text += "from_ns = " + std::to_string(valid.begin_ns) + '\n';
    if (until_ns < kMaxTimeNs) text += "until_ns = " + std::to_string(until_ns) + '\n';
    text += "setup.text = " + quoted(setup) + '\n';
    if (!mapping.empty()) text += "mapping.text = " + quoted(mapping) + '\n';
  }
  return text;
}

const Conditions* conditions_at(std::span<const Conditions> all, std::int64_t ns) {
  const auto next = std::ranges::upper_bound(all, ns, {}, [](const Conditions& each) { return each.valid.begin_ns; });
  return next != all.begin() && ns < std::prev(next)->valid.end_ns ? &*std::prev(next) : nullptr;
}

std::vector<std::int64_t> borders_of(std::span<const Conditions> all) {
  std::vector<std::int64_t> borders;
  for (const Conditions& each : all) {
    if (each.valid.begin_ns > -kMaxTimeNs) borders.push_back(each.valid.begin_ns);
    if (each.valid.end_ns < kMaxTimeNs) borders.push_back(each.valid.end_ns);
  }
  return borders;
}

}  // namespace fles::io
