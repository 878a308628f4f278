#include "io/setup/menu_attachments.hpp"

#include <algorithm>
#include <limits>
#include <sstream>

#include "io/setup/analysis_library.hpp"
#include "io/setup/model_file.hpp"

namespace fles::io {
namespace {

std::string as_toml_string(const std::string& text) {
  const toml::value value(text);
  std::ostringstream quoted;
  quoted << toml::toml_formatter(value, toml::format_flags::allow_unicode_strings);
  return quoted.str();
}

/// Columns count characters, not bytes.
std::size_t offset_of(std::string_view text, toml::source_position position) {
  std::size_t offset = 0;
  for (toml::source_index line = 1; line < position.line; ++line) offset = text.find('\n', offset) + 1;
  for (toml::source_index column = 1; column < position.column; ++column) {
    for (++offset; offset < text.size() && (text[offset] & 0xC0) == 0x80;) ++offset;
  }
  return offset;
}

}  // namespace

std::filesystem::path MenuAttachments::file_named(const TomlTable& table, std::string_view key) const {
  if (table.text(key).empty()) table.fail(key, "expected the name of a file");
  return std::filesystem::absolute(menu_.parent_path() / table.text(key));
}

void MenuAttachments::replace(const toml::node& value, std::string text) {
  replacements_.push_back({value.source().begin, value.source().end, std::move(text)});
  std::ranges::sort(replacements_, [](const Replacement& a, const Replacement& b) { return a.begin < b.begin; });
}

TreeModel MenuAttachments::model_of(const TomlTable& channel) {
  if (channel.at("model").is_table()) {
    const TomlTable table = channel.table("model", {"from", "json"});
    return parse_model(table.text("json"), menu_.string() + ", model " + table.text("from")).model;
  }
  ModelFile file = read_model(file_named(channel, "model"));
  replace(channel.at("model"),
          "{ from = " + as_toml_string(channel.text("model")) + ", json = " + as_toml_string(file.json) + " }");
  return std::move(file.model);
}

AnalysisSettings MenuAttachments::analysis_of(const TomlTable& root) {
  const TomlTable table = root.table(
      "analysis", {"library", "event_columns", "track_columns", "candidate_columns", "histogram", "parameters"});
  AnalysisSettings analysis;
  const std::filesystem::path library = file_named(table, "library");
  take_code_from(library, analysis);
  replace(table.at("library"), as_toml_string(library));
  for (const auto& [key, columns] : {std::pair{"event_columns", &analysis.event_columns},
                                     {"track_columns", &analysis.track_columns},
                                     {"candidate_columns", &analysis.candidate_columns}}) {
    if (table.has(key)) *columns = table.texts(key);
  }
  if (table.has("histogram")) {
    for (const TomlTable& one : table.tables("histogram", {"name", "bins", "min", "max"})) {
      analysis.histograms.push_back({one.text("name"),
                                     static_cast<int>(one.integer("bins", 1, std::numeric_limits<int>::max())),
                                     one.number("min"), one.number("max")});
    }
  }
  if (table.has("parameters")) {
    const TomlTable parameters = table.open_table("parameters");
    for (const std::string& name : parameters.keys()) analysis.parameters[name] = parameters.number(name);
  }
  return analysis;
}

std::string MenuAttachments::portable(std::string_view text) const {
  std::string changed;
  std::size_t copied = 0;
  for (const auto& [begin, end, replacement] : replacements_) {
    changed.append(text.substr(copied, offset_of(text, begin) - copied)).append(replacement);
    copied = offset_of(text, end);
  }
  return changed.append(text.substr(copied));
}

}  // namespace fles::io
