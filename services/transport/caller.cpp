#include "services/transport/caller.hpp"

#include "services/runtime/run_failed.hpp"
#include "services/runtime/ticker.hpp"

namespace fles::farm {

Caller::Caller(const Config& config)
    : endpoint_(config.scheduler.endpoint()), link_(config.access.control), rights_(link_) {
  connect();
}

void Caller::connect() { socket_ = Socket::connect(endpoint_, Socket::Intake::kControl, link_); }

std::optional<proto::Message> Caller::ask(proto::Message question) {
  // Questions queue up while no scheduler is there.
  constexpr int kMostUnanswered = 30;
  if (++unanswered_ % kMostUnanswered == 0) connect();
  Socket& socket = socket_.value();
  const auto put = [&] {
    // The scheduler returns it with the answer.
    question.set_session(++questions_);
    question.set_ticket(ticket_);
    socket.send(question);
  };
  put();
  for (const Stopwatch waiting; waiting.seconds() < 1; socket.wait(kTick)) {
    if (const std::string refusal = socket.refusal(); !refusal.empty()) throw std::runtime_error(refusal);
    while (std::optional<Received> received = socket.receive()) {
      const proto::Message& reply = received->message;
      if (!received->fault.empty()) throw proto::FormatError("from the scheduler, " + received->fault);
      if (reply.has_rejoin() && reply.ticket() != ticket_) {
        ticket_ = reply.ticket();
        put();
      }
      // A command is done once, so a late answer to it counts.
      if (reply.has_rejoin() || (reply.session() != questions_ && !reply.has_answer())) continue;
      // A run's files may hold code, and without a key anybody may listen on the scheduler's port.
      if (reply.run_offer().has_number() && link_.protection == Link::Protection::kLoopback) {
        const std::optional<Rights> rights = rights_.of(received->sender);
        if (!rights) continue;
        if (!rights->refusal.empty())
          throw RunFailed("the scheduler at " + endpoint_ + " is that of " + rights->holder);
      }
      unanswered_ = 0;
      return std::move(received->message);
    }
  }
  return std::nullopt;
}

}  // namespace fles::farm
