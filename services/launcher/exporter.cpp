#include "services/launcher/exporter.hpp"

#include <fmt/core.h>
#include <sys/eventfd.h>

#include <algorithm>
#include <thread>

#include "services/launcher/subcommand.hpp"
#include "services/transport/signals.hpp"

namespace fles::farm {
namespace {

constexpr const char* kName = "the export";
constexpr std::chrono::milliseconds kPollInterval{5};

bool is_store_at_work(const proto::Status::Daemon& daemon) {
  return daemon.report().role() == proto::ROLE_STORE && daemon.report().slices() > 0;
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
  if (child_ && child_->has_ended()) {
    // Ctrl-C reaches it too.
    check_stop_signals();
    fmt::print(stderr, "fles: restarting {}: {}\n", kName, cause_of_death(kName, *child_));
    child_.reset();
  }
  if (!child_) child_.emplace(command());
  checked(::eventfd_write(end_of_run_.number(), 1), "cannot tell the export that the run has ended");
  while (!child_->has_ended()) {
    check_stop_signals();
    std::this_thread::sleep_for(kPollInterval);
  }
  if (child_->exit_code() == 0) return;
  check_stop_signals();
  throw std::runtime_error(cause_of_death(kName, *child_));
}

Child::Command Exporter::command() const {
  Child::Command command = subcommand({"export", "--format", output_.formats.names(), "--follow-until-fd",
                                       std::to_string(end_of_run_.number()), "--", output_.folder.string()});
  command.inherited = {end_of_run_.number()};
  // The first Ctrl-C only ends an endless input.
  command.own_group = own_group_;
  return command;
}

}  // namespace fles::farm
