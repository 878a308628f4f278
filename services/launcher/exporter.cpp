#include "services/launcher/exporter.hpp"

#include <fmt/core.h>
#include <sys/eventfd.h>

#include <algorithm>
#include <thread>
#include <utility>

#include "services/launcher/subcommand.hpp"
#include "services/runtime/signals.hpp"

namespace fles::farm {
namespace {

constexpr const char* kName = "the export";
constexpr std::chrono::milliseconds kExportPollInterval{5};
constexpr int kMostRestarts = 5;

bool is_store_at_work(const proto::Status::Daemon& daemon) {
  return daemon.report().role() == proto::ROLE_STORE && daemon.report().slices() > 0;
}

/// Waits for its end.
bool succeeds(Child& child) {
  while (!child.has_ended()) {
    check_stop_signals();
    std::this_thread::sleep_for(kExportPollInterval);
  }
  if (child.exit_code() == 0) return true;
  // Ctrl-C reaches the child too, and is then the reason for its end.
  check_stop_signals();
  return false;
}

}  // namespace

Exporter::Exporter(const Config& config, bool resume)
    : output_(config.output),
      stores_(config.farm.stores),
      own_group_(is_endless(config.input)),
      may_follow_(!is_live(config) && !resume),
      end_of_run_(::eventfd(0, EFD_CLOEXEC), "cannot make an event") {}

void Exporter::keep_up(const proto::Status& status) {
  if (may_follow_ && !child_ && std::ranges::count_if(status.daemons(), is_store_at_work) == stores_) {
    child_.emplace(command());
  }
}

void Exporter::put_off() {
  may_follow_ = false;
  child_.reset();
}

void Exporter::finish() {
  // What has failed during the run, such as a lack of space, may be over.
  bool has_failed_early = child_ && child_->has_ended();
  checked(::eventfd_write(end_of_run_.number(), 1), "cannot tell the export that the run has ended");
  if (!child_) child_.emplace(command());
  for (int restarts = 0; !succeeds(*child_); ++restarts) {
    const std::string cause = cause_of_death(kName, *child_);
    const bool is_worth_a_try = std::exchange(has_failed_early, false) || child_->fatal_signal();
    if (!is_worth_a_try || restarts == kMostRestarts) throw std::runtime_error(cause);
    fmt::print(stderr, "fles: restarting {}: {}\n", kName, cause);
    child_.emplace(command());
  }
}

Child::Command Exporter::command() const {
  Child::Command command =
      subcommand({"export", "--overwrite", "--format", output_.formats.names(), "--follow-until-fd",
                  std::to_string(end_of_run_.number()), "--", output_.folder.string()});
  command.inherited = {end_of_run_.number()};
  // The first Ctrl-C only ends an endless input.
  command.own_group = own_group_;
  return command;
}

}  // namespace fles::farm
