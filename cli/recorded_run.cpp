#include "cli/recorded_run.hpp"

#include <fmt/core.h>

#include <fstream>
#include <nlohmann/json.hpp>

#include "io/files/file_error.hpp"
#include "io/setup/setup_file.hpp"
#include "services/config/config.hpp"
#include "services/store/provenance.hpp"

namespace fles::cli {

RecordedRun::RecordedRun(const std::filesystem::path& result) : folder(result) {
  const std::filesystem::path path = result / io::result_file::kSummary;
  if (!std::filesystem::is_directory(result)) throw io::FileError(result, "there is no such folder");
  if (!std::filesystem::exists(path))
    throw io::FileError(result, "this is no whole result of `fles reco` or `fles farm`, as it lacks summary.json");
  if (std::filesystem::exists(result / io::result_file::kConditions))
    throw io::FileError(result, "it was made under conditions that change with time, and this needs one setup");
  setup = io::read_setup(result / io::result_file::kSetup);
  menu = io::read_menu({.file = result / io::result_file::kMenu}).menu;
  try {
    const nlohmann::json summary = nlohmann::json::parse(std::ifstream(path));
    const nlohmann::json& provenance = summary.at("provenance");
    from_digis_ = summary.value("input", "hits") == "digis";
    farm::read_job(provenance.at("configuration").get<std::string>(), path, input_, settings);
    is_input_unchanged_ =
        !farm::is_endless(input_) && std::ranges::all_of(provenance.at("inputs"), [&](const nlohmann::json& input) {
          const std::string name = input.at("name");
          // The result has a copy of the mapping.
          if (name.ends_with(".toml") || (name == "simulation" && input_.simulation)) return true;
          return std::filesystem::is_regular_file(name) &&
                 input.at("checksum") == fmt::format("{:016x}", farm::checksum_of_input(name));
        });
  } catch (const nlohmann::json::exception& error) {
    throw io::FileError(path, error.what());
  }
  input_.conditions.clear();
  is_input_unchanged_ &= !input_.simulation || std::filesystem::exists(input_.setup);
  if (std::filesystem::exists(result / io::result_file::kMapping)) input_.mapping = result / io::result_file::kMapping;
}

bool RecordedRun::has_its_input() const { return is_input_unchanged_; }

farm::InputChoice RecordedRun::input() const {
  if (is_input_unchanged_) return input_;
  return {.setup = folder / io::result_file::kSetup,
          .from = {folder / (from_digis_ ? io::result_file::kSelectedDigis : io::result_file::kSelectedHits)}};
}

}  // namespace fles::cli
