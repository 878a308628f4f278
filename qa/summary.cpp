#include "qa/summary.hpp"

#include <fstream>
#include <nlohmann/json.hpp>

#include "io/files/file_error.hpp"
#include "io/results/summary.hpp"

namespace fles::qa {

Summary read_summary(const std::filesystem::path& result) {
  const std::filesystem::path path = result / "summary.json";
  if (!std::filesystem::is_directory(result)) throw io::FileError(result, "there is no such folder");
  if (!std::filesystem::exists(path)) {
    throw io::FileError(result, "this is no whole result of `fles reco` or `fles farm`, as it lacks summary.json");
  }
  std::ifstream file(path);
  if (!file) throw io::FileError::from_errno(path, "open");
  try {
    const nlohmann::json json = nlohmann::json::parse(file);
    if (json.at("format_version").get<int>() > io::kResultFormatVersion) {
      throw io::FileError(path, "its format_version is newer than this program");
    }
    for (const char* lost : {"slices_dropped", "slices_failed", "slices_incomplete"}) {
      if (const auto count = json.value<std::uint64_t>(lost, 0); count > 0) {
        throw io::FileError(path, "the run lost hits, so their particles would count as lost: " + std::string(lost) +
                                      " is " + std::to_string(count) + "; ledger.csv tells why");
      }
    }
    const nlohmann::json lost_time = json.value("lost_time_ns_by_reason", nlohmann::json::object());
    for (const auto& lost : lost_time.items()) {
      // What a budget costs is the reconstruction's own loss, and is scored.
      if (!lost.key().ends_with("_over_budget")) {
        throw io::FileError(path, "the input lacked data, so their particles would count as lost: " + lost.key() +
                                      "; ledger.csv tells when");
      }
    }
    Summary summary{.from_digis = json.value("input", "hits") == "digis",
                    .keeps_all = json.at("keep") == "all",
                    .hits = json.at("hits"),
                    .tracks = json.at("tracks"),
                    .events = json.at("events"),
                    .candidates = json.at("candidates"),
                    .windows_flagged = json.at("windows_flagged")};
    for (const auto& [name, line] : json.at("lines").items()) summary.seen[name] = line.at("seen");
    return summary;
  } catch (const nlohmann::json::exception& error) {
    throw io::FileError(path, error.what());
  }
}

}  // namespace fles::qa
