#include "services/scheduler/control.hpp"

#include <fmt/core.h>

#include <string>

namespace fles::farm {
namespace {

proto::Answer answer(bool obeyed, const std::string& text) {
  proto::Answer message;
  message.set_obeyed(obeyed);
  message.set_text(text);
  return message;
}

}  // namespace

proto::Answer obey(const proto::Control& control, scheduler::Policy& policy) {
  using scheduler::Course;
  if (control.has_worker()) {
    if (control.command() != proto::Control::COMMAND_DRAIN) return answer(false, "a single worker can only be drained");
    const bool known = policy.drain_worker(control.worker());
    return answer(known, fmt::format("worker {} is {}", control.worker(), known ? "draining" : "not part of the run"));
  }
  switch (control.command()) {
    case proto::Control::COMMAND_PAUSE:
      if (policy.course() != Course::kRunning) return answer(false, "the run is ending");
      policy.pause();
      return answer(true, "the run is paused");
    case proto::Control::COMMAND_RESUME:
      if (policy.course() != Course::kRunning) return answer(false, "the run is ending");
      policy.resume();
      return answer(true, "the run goes on");
    case proto::Control::COMMAND_DRAIN:
      policy.drain();
      return answer(true, policy.course() == Course::kDraining ? "the run is draining" : "the run is stopping");
    case proto::Control::COMMAND_STOP:
      policy.stop();
      return answer(true, "the run is stopping");
    default:
      return answer(false, "the scheduler does not know this command");
  }
}

}  // namespace fles::farm
