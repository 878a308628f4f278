#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "io/text/toml_table.hpp"
#include "reco/menu.hpp"

namespace fles::io {

/// Reads the files that a menu names. Its text goes to other folders and hosts, so this also gives one that needs no
/// file beside it: with the models written out, and the library's absolute path.
class MenuAttachments {
 public:
  explicit MenuAttachments(const std::filesystem::path& menu) : menu_(menu) {}

  /// Both throw FileError.
  [[nodiscard]] TreeModel model_of(const TomlTable& channel);
  [[nodiscard]] AnalysisSettings analysis_of(const TomlTable& root);

  /// Of the text that the tables were parsed from.
  [[nodiscard]] std::string portable(std::string_view text) const;

 private:
  struct Replacement {
    toml::source_position begin, end;
    std::string text;
  };

  [[nodiscard]] std::filesystem::path file_named(const TomlTable& table, std::string_view key) const;
  void replace(const toml::node& value, std::string text);

  std::filesystem::path menu_;
  std::vector<Replacement> replacements_;
};

}  // namespace fles::io
