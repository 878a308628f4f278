#pragma once

#include <array>
#include <cstddef>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "reco/menu.hpp"

namespace fles::io {

class TomlTable;

/// The newest `format_version` of a menu file that can be read.
inline constexpr int kMenuFormatVersion = 1;

/// In the order of Keep.
inline constexpr std::array<std::string_view, 2> kKeepNames{"all", "selected"};
[[nodiscard]] inline std::string_view name_of(Keep keep) { return kKeepNames.at(static_cast<std::size_t>(keep)); }
/// In any letter case.
[[nodiscard]] std::optional<Keep> keep_named(std::string_view name);
/// The table's key `keep`. Throws FileError.
[[nodiscard]] Keep read_keep(const TomlTable& table);

/// Parses and validates a menu. Throws FileError, in which `origin` is the file's name.
[[nodiscard]] Menu parse_menu(std::string_view text, const std::filesystem::path& origin);

/// config/menu.toml as it was when the program was built.
[[nodiscard]] std::string_view default_menu_text();
[[nodiscard]] Menu default_menu();

/// What a user may say about a run's menu.
struct MenuChoice {
  std::optional<std::filesystem::path> file{};  ///< Unset: the default menu.
  std::optional<Keep> keep{};                   ///< Overrides the menu's.
};

struct MenuFile {
  Menu menu;
  std::string text;  ///< The file's, whatever overrides its `keep`, but with its models written out.
};

/// Throws FileError.
[[nodiscard]] MenuFile read_menu(const MenuChoice& choice);

}  // namespace fles::io
