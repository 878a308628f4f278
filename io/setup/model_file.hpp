#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "reco/menu.hpp"

namespace fles::io {

struct ModelFile {
  TreeModel model;
  std::string json;  ///< On one line, and with only what the scores depend on. It parses to the same.
};

/// From what XGBoost's save_model() writes to a name that ends in .json. Both throw FileError.
[[nodiscard]] ModelFile parse_model(std::string_view json, const std::filesystem::path& origin);
[[nodiscard]] ModelFile read_model(const std::filesystem::path& path);

}  // namespace fles::io
