#include "io/setup/settings_file.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <sstream>

#include "io/text/numbers.hpp"
#include "io/text/typed_toml.hpp"
#include "reco/reconstructor.hpp"
#include "reco/tracking/chain/keys.hpp"
#include "reco/tracking/chain/plan.hpp"
#include "reco/tracking/ckf/limits.hpp"

namespace fles::io {
namespace {

template <class Value>
std::string setting_text(Value value) {
  if constexpr (std::is_same_v<Value, bool>) {
    return value ? "true" : "false";
  } else {
    std::array<char, kMaxNumberLength> digits{};
    return {digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), value).ptr};
  }
}

template <class ForEachKey>
TomlTable::Keys setting_names(const ForEachKey& for_each_key) {
  TomlTable::Keys names;
  for_each_key([&](const char* name, auto&&...) { names.emplace_back(name); });
  return names;
}

template <class ForEachKey>
void read_setting_values(const TomlTable& table, const ForEachKey& for_each_key) {
  for_each_key([&]<class Value>(const char* name, Value& value, double low, double high, const char* /*meaning*/) {
    if (!table.has(name)) return;
    if constexpr (std::is_same_v<Value, bool>) {
      value = table.flag(name);
    } else if constexpr (std::is_same_v<Value, int>) {
      value = static_cast<int>(table.integer(name, static_cast<std::int64_t>(low), static_cast<std::int64_t>(high)));
    } else {
      const double number = table.number(name);
      value = static_cast<float>(std::clamp(number, -2 * kLargestCut, 2 * kLargestCut));
      if (!(value >= low && value <= high))
        table.fail(name, "expected a number from " + to_text(low) + " to " + to_text(high));
    }
  });
}

/// A line for each key.
template <class ForEachKey>
std::vector<std::string> setting_lines(const ForEachKey& for_each_key, bool with_meanings = false) {
  constexpr std::size_t kMeaningColumn = 28;
  std::vector<std::string> lines;
  for_each_key([&](const char* name, auto value, double /*low*/, double /*high*/, const char* meaning) {
    std::string& line = lines.emplace_back(name + (" = " + setting_text(value)));
    if (with_meanings)
      line.append(std::max(kMeaningColumn, line.size() + 1) - line.size(), ' ').append("# ") += meaning;
    line += '\n';
  });
  return lines;
}

std::string passes_text(const Settings& settings) {
  std::string text;
  for (const Pass& pass : settings.passes) {
    const bool is_first = text.empty();
    text += "\n[[pass]]\n";
    for (const std::string& line : setting_lines([&](const auto& key) { for_each_pass_key(pass, key); }, is_first))
      text += line;
  }
  return text;
}

void describe_values(const toml::node& node, const std::string& place,
                     std::string& text) {  // NOLINT(misc-no-recursion)
  if (const toml::table* const table = node.as_table()) {
    for (const auto& [key, inner] : *table) describe_values(inner, (place + ".").append(key.str()), text);
  } else if (const toml::array* const list = node.as_array()) {
    for (std::size_t i = 0; i < list->size(); ++i)
      describe_values((*list)[i], (place + "[").append(std::to_string(i)).append("]"), text);
  } else {
    text.append(", ").append(place, 1).append(" = ");
    text += node.is_boolean()   ? setting_text(node.ref<bool>())
            : node.is_integer() ? setting_text(node.ref<std::int64_t>())
                                : setting_text(static_cast<float>(node.ref<double>()));
  }
}

}  // namespace

void read_settings(const TomlTable& table, Settings& settings) {
  table.check_version(kSettingsFormatVersion);
  table.allow_only({"format_version", "pass", "finder", "fit", "budget"});
  for_each_settings_table(settings, [&](const char* name, const auto& for_each_key) {
    if (table.has(name)) read_setting_values(table.table(name, setting_names(for_each_key)), for_each_key);
  });
  if (table.has("pass")) {
    Pass pass;
    const auto for_each_key = [&](const auto& key) { for_each_pass_key(pass, key); };
    settings.passes.clear();
    for (const TomlTable& one : table.tables("pass", setting_names(for_each_key))) {
      read_setting_values(one, for_each_key);
      settings.passes.push_back(std::exchange(pass, {}));
    }
  }
  try {
    validate(settings);
  } catch (const std::invalid_argument& error) {
    table.fail(table.has("pass") ? "pass" : "finder", error.what());
  }
}

void read_settings(const std::filesystem::path& path, Settings& settings) {
  const toml::table document = parse_toml(as_strict_toml(read_toml_text(path)), path);
  read_settings(TomlTable(document, ""), settings);
}

std::string settings_text(const Settings& settings) {
  std::string text =
      "# The finder's passes and cuts. A key that is left out keeps its default.\n"
      "# Any [[pass]] replaces all of the default passes.\nformat_version = " +
      std::to_string(kSettingsFormatVersion) + '\n' + passes_text(settings);
  for_each_settings_table(settings, [&](const char* name, const auto& for_each_key) {
    text.append("\n[").append(name).append("]\n");
    for (const std::string& line : setting_lines(for_each_key, true)) text += line;
  });
  return text;
}

toml::table changed_settings(const Settings& settings) {
  const Settings usual;
  toml::table changed = toml::parse(settings_text(settings));
  for (const auto& [name, defaults] : toml::parse(settings_text(usual))) {
    toml::table* const table = changed[name].as_table();
    if (table == nullptr) continue;
    for (const auto& [key, value] : *defaults.as_table()) {
      if ((*table)[key] == toml::node_view(value)) table->erase(key);
    }
    if (table->empty()) changed.erase(name);
  }
  changed.erase("format_version");
  if (settings.passes == usual.passes) changed.erase("pass");
  return changed;
}

std::string describe_finder(const Settings& settings) {
  std::string values;
  for (const CkfLimit& limit : kCkfLimits) {
    if (settings.method == Finder::kCkf)
      values.append(", ").append(limit.name).append(" = ").append(limit.text_in(settings.ckf));
  }
  describe_values(changed_settings(settings), "", values);
  const std::string name(name_of(settings.method));
  return values.empty() ? name : name + " (" + values.substr(2) + ')';
}

}  // namespace fles::io
