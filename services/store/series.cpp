#include "services/store/series.hpp"

#include <fmt/core.h>

#include <charconv>
#include <string>

namespace fles::farm {
namespace {

std::filesystem::path named(const Series& series, const std::string& ending) {
  return series.folder /
         fmt::format("{}-{}{}", series.kind == Series::Kind::kStore ? "store" : "repair", series.number, ending);
}

/// Zero if there is none.
std::uint32_t number_behind(char separator, const std::string& name) {
  std::uint32_t number = 0;
  std::from_chars(name.data() + (name.find(separator) + 1), name.data() + name.size(), number);
  return number;
}

}  // namespace

std::filesystem::path Series::file(std::uint32_t index) const {
  return named(*this, index == 0 ? ".fles" : fmt::format("_{:04}.fles", index));
}

std::filesystem::path Series::manifest() const { return named(*this, ".manifest.json"); }
std::filesystem::path Series::checkpoint() const { return named(*this, ".checkpoint"); }

std::map<Series, SeriesFiles> series_in(const std::filesystem::path& folder) {
  std::map<Series, SeriesFiles> found;
  std::error_code absent;
  for (const auto& entry : std::filesystem::directory_iterator(folder.empty() ? "." : folder, absent)) {
    if (!entry.is_regular_file(absent)) continue;
    const std::string name = entry.path().filename();
    const Series series{folder, number_behind('-', name),
                        name.starts_with("store") ? Series::Kind::kStore : Series::Kind::kRepair};
    const std::uint32_t index = number_behind('_', name);
    if (name == series.file(index).filename()) found[series].files.emplace(index, series.file(index));
    if (name == series.manifest().filename()) found[series].has_manifest = true;
    if (name == series.checkpoint().filename()) found[series].has_checkpoint = true;
  }
  return found;
}

}  // namespace fles::farm
