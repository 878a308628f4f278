#include "services/transport/log.hpp"

#include <spdlog/sinks/stdout_color_sinks.h>
#include <spdlog/spdlog.h>

#include <bit>

namespace fles::farm::log {
namespace {

spdlog::level::level_enum spdlog_level(Level level) {
  if (level == Level::kDebug) return spdlog::level::debug;
  return level == Level::kInfo ? spdlog::level::info : spdlog::level::warn;
}

}  // namespace

void open(const std::string& name, const std::string& level) {
  spdlog::set_default_logger(spdlog::stdout_color_mt(name));
  spdlog::set_level(spdlog::level::from_str(level));
}

bool shows(Level level) { return spdlog::should_log(spdlog_level(level)); }

void write(Level level, std::string_view line) { spdlog::log(spdlog_level(level), line); }

void refusal(std::uint64_t count, std::string_view cause) {
  if (std::has_single_bit(count))
    write(Level::kWarning, fmt::format("Refused a message ({} so far): {}", count, cause));
}

}  // namespace fles::farm::log
