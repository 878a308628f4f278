#pragma once

#include <filesystem>

#include "io/text/toml_table.hpp"
#include "services/runtime/input.hpp"

// The tables [input] and [simulation] of the configuration file.
namespace fles::farm {

[[nodiscard]] InputChoice read_input(const io::TomlTable& root, const std::filesystem::path& file);
void write_input(InputChoice input, toml::table& document);

}  // namespace fles::farm
