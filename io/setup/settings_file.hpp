#pragma once

#include <filesystem>
#include <string>

#include "io/text/toml_table.hpp"
#include "reco/settings.hpp"

// The finder's passes and cuts as TOML. Settings::method and Settings::ckf have options of their own.
namespace fles::io {

inline constexpr int kSettingsFormatVersion = 1;

/// Changes what the table names. Throws FileError.
void read_settings(const TomlTable& table, Settings& settings);
void read_settings(const std::filesystem::path& path, Settings& settings);

/// All of them, with their meanings.
[[nodiscard]] std::string settings_text(const Settings& settings);

/// Those that differ from the defaults.
[[nodiscard]] toml::table changed_settings(const Settings& settings);

/// "ca", or "ckf (chi2_max = 20, ...)" with all of its limits; and then those settings. It is part of a run's identity.
[[nodiscard]] std::string describe_finder(const Settings& settings);

}  // namespace fles::io
