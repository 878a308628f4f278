#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

// spdlog is slow to compile, so only log.cpp includes it.
namespace fles::farm::log {

/// Sends the log of the daemon `name` to standard output. Standard error is kept for the line that says why it failed.
void open(const std::string& name, const std::string& level);

enum class Level { kDebug, kInfo, kWarning };
[[nodiscard]] bool shows(Level level);
void write(Level level, std::string_view line);

template <class... Arguments>
void debug(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  if (shows(Level::kDebug)) write(Level::kDebug, fmt::format(format, std::forward<Arguments>(arguments)...));
}

template <class... Arguments>
void info(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  write(Level::kInfo, fmt::format(format, std::forward<Arguments>(arguments)...));
}

/// Warns of the `count`th refused message, but ever more rarely, so that a stray peer cannot fill a disk.
void refusal(std::uint64_t count, std::string_view cause);

}  // namespace fles::farm::log
