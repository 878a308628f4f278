#include "services/runtime/log.hpp"

#include <pthread.h>
#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_color_sinks.h>

#include <chrono>
#include <condition_variable>
#include <csignal>
#include <map>
#include <memory>
#include <mutex>
#include <thread>

#include "services/runtime/text.hpp"

namespace fles::farm::log {
namespace {

constexpr std::uint64_t kWarningsShown = 5;
constexpr std::chrono::seconds kSummaryPeriod{10};

spdlog::level::level_enum spdlog_level(Level level) {
  if (level == Level::kDebug) return spdlog::level::debug;
  return level == Level::kInfo ? spdlog::level::info : spdlog::level::warn;
}

std::string json_string(std::string_view words) {
  std::string text = "\"";
  for (const char c : printable(words)) {
    if (c == '"' || c == '\\') text += '\\';
    text += c;
  }
  return text + '"';
}

class Log {
 public:
  Log() { open("fles", "info", "text"); }
  Log(const Log&) = delete;
  Log& operator=(const Log&) = delete;
  ~Log() { summarise(); }

  void open(const std::string& name, const std::string& level, const std::string& format) {
    const std::scoped_lock lock(mutex_);
    name_ = name;
    json_ = format == "json";
    logger_.set_level(spdlog::level::from_str(level));
    if (json_) {
      logger_.set_pattern(R"({"time":"%Y-%m-%dT%H:%M:%S.%eZ","level":"%l",%v})", spdlog::pattern_time_type::utc);
    } else {
      logger_.set_pattern("%Y-%m-%d %H:%M:%S.%e %^%-7l%$ %v");
    }
  }

  void set_run(const std::string& run) {
    const std::scoped_lock lock(mutex_);
    run_ = run;
  }

  [[nodiscard]] bool shows(Level level) const { return logger_.should_log(spdlog_level(level)); }

  void write(Level level, std::string_view line, Slice slice) {
    const std::scoped_lock lock(mutex_);
    emit(level, line, slice, 0);
  }

  void warn(std::string_view kind, std::string_view line, Slice slice) {
    const std::scoped_lock lock(mutex_);
    if (!timer_.joinable()) start_timer();
    Warnings& warnings = warnings_[std::string(kind)];
    if (warnings.shown < kWarningsShown) {
      ++warnings.shown;
      emit(Level::kWarning, line, slice, 0);
    } else {
      ++warnings.held;
      warnings.last = line;
      warnings.slice = slice;
    }
  }

  /// A kind that had nothing held back starts afresh.
  void summarise() {
    const std::scoped_lock lock(mutex_);
    std::erase_if(warnings_, [](const auto& item) { return item.second.held == 0; });
    for (auto& [kind, warnings] : warnings_) {
      emit(Level::kWarning, warnings.last, warnings.slice, std::exchange(warnings.held, 0));
    }
  }

 private:
  struct Warnings {
    std::uint64_t shown = 0;
    std::uint64_t held = 0;
    std::string last;
    Slice slice;
  };

  void start_timer() {
    timer_ = std::jthread([this](const std::stop_token& stop) {
      // Signals are to wake the daemon's own threads.
      sigset_t all;
      sigfillset(&all);
      pthread_sigmask(SIG_BLOCK, &all, nullptr);
      std::mutex unshared;
      std::unique_lock lock(unshared);
      std::condition_variable_any alarm;
      while (!alarm.wait_for(lock, stop, kSummaryPeriod, [&] { return stop.stop_requested(); })) summarise();
    });
  }

  void emit(Level level, std::string_view line, Slice slice, std::uint64_t repeats) {
    if (shows(level))
      logger_.log(spdlog_level(level), json_ ? as_json(line, slice, repeats) : as_text(line, slice, repeats));
  }

  [[nodiscard]] std::string as_text(std::string_view line, Slice slice, std::uint64_t repeats) const {
    std::string text = "[" + name_;
    if (!run_.empty()) text += ", run " + run_;
    if (slice.number) text += fmt::format(", slice {}", *slice.number);
    text += "] ";
    if (repeats > 0) text += fmt::format("{} more of this kind, the last: ", repeats);
    return text + printable(line);
  }

  [[nodiscard]] std::string as_json(std::string_view line, Slice slice, std::uint64_t repeats) const {
    std::string text = R"("daemon":)" + json_string(name_);
    if (!run_.empty()) text += R"(,"run":)" + json_string(run_);
    if (slice.number) text += fmt::format(R"(,"slice":{})", *slice.number);
    if (repeats > 0) text += fmt::format(R"(,"repeats":{})", repeats);
    return text + R"(,"message":)" + json_string(line);
  }

  std::mutex mutex_;
  spdlog::logger logger_{"fles", std::make_shared<spdlog::sinks::stdout_color_sink_mt>()};
  std::string name_;
  bool json_ = false;
  std::string run_;
  std::map<std::string, Warnings> warnings_;
  std::jthread timer_;  ///< Last, so that it ends first.
};

Log& the_log() {
  static Log log;
  return log;
}

}  // namespace

void open(const std::string& name, const std::string& level, const std::string& format) {
  the_log().open(name, level, format);
}

void set_run(std::uint64_t run, bool is_decimal) {
  if (run == 0) return the_log().set_run({});
  the_log().set_run(is_decimal ? std::to_string(run) : fmt::format("{:016x}", run));
}

bool shows(Level level) { return the_log().shows(level); }

void write(Level level, std::string_view line, Slice slice) { the_log().write(level, line, slice); }

void warn(std::string_view kind, std::string_view line, Slice slice) { the_log().warn(kind, line, slice); }

void summarise() { the_log().summarise(); }

void record(std::string_view line) { write(shows(Level::kInfo) ? Level::kInfo : Level::kWarning, line); }

void refusal(std::uint64_t count, std::string_view cause) {
  warning("Refused a message ({} so far): {}", count, cause);
}

}  // namespace fles::farm::log
