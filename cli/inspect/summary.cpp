#include <nlohmann/json.hpp>

#include "cli/inspect/formats.hpp"
#include "io/text/line_reader.hpp"

namespace fles::inspect {
namespace {

using Json = nlohmann::ordered_json;

constexpr std::size_t kMaxBytes = std::size_t{1} << 24;
constexpr int kMaxDepth = 32;

Json read_json(const std::filesystem::path& path) {
  std::string text;
  for (io::LineReader lines(path); const auto line = lines.next();) {
    text.append(*line).append("\n");
    if (text.size() > kMaxBytes) throw io::FileError(path, "a JSON file may have at most 16 MiB");
  }
  try {
    return Json::parse(text, [&](int depth, Json::parse_event_t /*event*/, const Json& /*value*/) {
      if (depth > kMaxDepth) throw io::FileError(path, "the JSON is nested too deeply");
      return true;
    });
  } catch (const Json::exception& error) {
    throw io::FileError(path, std::string("not valid JSON: ") + error.what());
  }
}

/// Small tables are spelt out, and those that hold further ones are counted.
void add_entries(const Json& table, const std::string& prefix, Description& description) {
  const auto is_flat = [](const Json& value) { return std::ranges::none_of(value, &Json::is_object); };
  for (const auto& [key, value] : table.items()) {
    if (value.is_object() && is_flat(value) && prefix.empty()) {
      add_entries(value, key + ".", description);
    } else if (value.is_object() || (value.is_array() && !is_flat(value))) {
      description.add(prefix + key, std::to_string(value.size()) + " entries");
    } else {
      description.add(prefix + key, value.is_string() ? value.get<std::string>() : value.dump());
    }
  }
}

}  // namespace

void describe_json(const File& file, Description& description) {
  if (file.lines.empty() || !file.lines[0].starts_with('{')) return;
  description.set_kind("JSON document");
  const Json document = read_json(file.path);
  if (document.contains("tracking_seconds")) description.set_kind("summary of a result");
  if (document.contains("options") && document.contains("counts")) description.set_kind("summary of a simulation");
  if (document.contains("details") && document.contains("decays")) description.set_kind("figures of fles qa");
  if (document.contains("format") && document["format"] == "fles store manifest")
    description.set_kind("manifest of a store's files");
  add_entries(document, "", description);
}

void describe_page(const File& file, Description& description) {
  if (!file.head.starts_with("<!DOCTYPE html>")) return;
  description.set_kind("HTML page");
  constexpr std::string_view kTitle = "<title>";
  for (const std::string& line : file.lines) {
    if (!line.starts_with(kTitle)) continue;
    return description.add("title", line.substr(kTitle.size(), line.find("</title>") - kTitle.size()));
  }
}

}  // namespace fles::inspect
