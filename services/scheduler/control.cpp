#include "services/scheduler/control.hpp"

#include <fmt/core.h>

#include <cctype>
#include <string>

namespace fles::farm {

proto::Answer answer_of(bool obeyed, const std::string& text) {
  proto::Answer message;
  message.set_obeyed(obeyed);
  message.set_text(text);
  return message;
}

std::string words_of(const proto::Control& control) {
  std::string words = proto::Control::Command_Name(control.command());
  words.erase(0, words.find('_') + 1);
  for (char& letter : words) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  if (control.has_number()) words += fmt::format(" --run {}", control.number());
  if (control.has_from_ns()) words += fmt::format(" --from-ns {}", control.from_ns());
  if (control.resume()) words += " --resume";
  if (control.has_worker()) words += fmt::format(" --worker {}", control.worker());
  return words;
}

proto::Answer obey(const proto::Control& control, scheduler::Policy& policy) {
  using scheduler::Course;
  if (control.has_worker()) {
    if (control.command() != proto::Control::COMMAND_DRAIN)
      return answer_of(false, "a single worker can only be drained");
    const bool known = policy.drain_worker(control.worker());
    return answer_of(known,
                     fmt::format("worker {} is {}", control.worker(), known ? "draining" : "not part of the run"));
  }
  switch (control.command()) {
    case proto::Control::COMMAND_PAUSE:
      if (policy.course() != Course::kRunning) return answer_of(false, "the run is ending");
      policy.pause();
      return answer_of(true, "the run is paused");
    case proto::Control::COMMAND_RESUME:
      if (policy.course() != Course::kRunning) return answer_of(false, "the run is ending");
      policy.resume();
      return answer_of(true, "the run goes on");
    case proto::Control::COMMAND_DRAIN:
      policy.drain();
      return answer_of(true, policy.course() == Course::kDraining ? "the run is draining" : "the run is stopping");
    case proto::Control::COMMAND_STOP:
      policy.stop();
      return answer_of(true, "the run is stopping");
    default:
      return answer_of(false, "the scheduler does not know this command");
  }
}

}  // namespace fles::farm
