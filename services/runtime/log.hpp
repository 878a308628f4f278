#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

// Any thread may call these. spdlog is slow to compile, so only log.cpp includes it.
namespace fles::farm::log {

/// Sends the log of the daemon `name` to standard output, as "text" or "json". Standard error is kept for the line that
/// says why it failed. A daemon that learns its name later calls it again.
void open(const std::string& name, const std::string& level, const std::string& format = "text");
/// All later lines carry it, unless it is zero.
void set_run(std::uint64_t run, bool is_decimal = false);

/// The slice that a line is about.
struct Slice {
  std::optional<std::uint64_t> number{};
};

enum class Level { kDebug, kInfo, kWarning };
[[nodiscard]] bool shows(Level level);
void write(Level level, std::string_view line, Slice slice = {});

/// Shows the first few warnings of a `kind`. While more follow, one line in ten seconds counts them and quotes the
/// last, so that a fault that repeats cannot fill a disk. `kind` must be one of few.
void warn(std::string_view kind, std::string_view line, Slice slice = {});
/// Writes those counts now. The end of the process does so too.
void summarise();

template <class... Arguments>
void debug(Slice slice, fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  if (shows(Level::kDebug)) write(Level::kDebug, fmt::format(format, std::forward<Arguments>(arguments)...), slice);
}

template <class... Arguments>
void info(Slice slice, fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  write(Level::kInfo, fmt::format(format, std::forward<Arguments>(arguments)...), slice);
}

/// Warnings with the same `format` are of one kind.
template <class... Arguments>
void warning(Slice slice, fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  const fmt::string_view kind = format;
  warn({kind.data(), kind.size()}, fmt::format(format, std::forward<Arguments>(arguments)...), slice);
}

template <class... Arguments>
void debug(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  debug(Slice{}, format, std::forward<Arguments>(arguments)...);
}

template <class... Arguments>
void info(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  info(Slice{}, format, std::forward<Arguments>(arguments)...);
}

template <class... Arguments>
void warning(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  warning(Slice{}, format, std::forward<Arguments>(arguments)...);
}

/// Shown at any level, however many come.
void record(std::string_view line);

/// Warns of the `count`th refused message.
void refusal(std::uint64_t count, std::string_view cause);

}  // namespace fles::farm::log
