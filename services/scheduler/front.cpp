#include "services/scheduler/front.hpp"

#include "services/runtime/log.hpp"
#include "services/scheduler/control.hpp"
#include "services/transport/member.hpp"

namespace fles::farm {

Front::Front(Socket socket, const Link& link) : socket_(std::move(socket)), rights_(link), ticket_(draw_name()) {
  socket_.linger();
}

bool Front::admits(const Received& received, Outbox& outbox) {
  const proto::Message& message = received.message;
  if (!received.fault.empty()) {
    refuse(received.fault);
    // Any answer tells a peer of another version what is wrong. This one harms no other.
    outbox.send(received.peer, outbox.alive());
    return false;
  }
  if (message.has_hello() && message.hello().role() == proto::ROLE_OBSERVER) {
    if (!message.hello().endpoint().empty()) metrics_url_ = message.hello().endpoint();
    has_new_observer_ |= observers_.insert(received.peer).second;
    return false;
  }
  // Any other message counts only in a session, which is as secret as the ticket.
  if (!message.has_hello() && !message.has_control() && !message.has_run_query()) return true;
  const bool has_ticket = message.ticket() == ticket_;
  if (has_ticket && !message.has_control()) return true;
  const std::optional<Rights> rights = rights_.of(received.sender);
  if (!rights) return false;
  if (rights->refusal.empty()) {
    if (has_ticket) return true;
    proto::Message rejoin = outbox.message();
    rejoin.mutable_rejoin();
    rejoin.set_ticket(ticket_);
    outbox.reply(received, rejoin);
  } else if (message.has_control()) {
    refuse(fmt::format("the command \"{}\", as {}", words_of(message.control()), rights->refusal));
    outbox.reply(received, outbox.answer(answer_of(false, rights->refusal)));
  } else {
    refuse(rights->refusal);
    outbox.reply(received, outbox.failure(rights->refusal));
  }
  return false;
}

void Front::answer(const Received& command, const proto::Answer& answer, Outbox& outbox) {
  log::record(fmt::format("Command \"{}\" from {}{}: {}", words_of(command.message.control()),
                          rights_.of(command.sender).value_or(Rights{"somebody who has left", ""}).holder,
                          answer.obeyed() ? "" : " is refused", answer.text()));
  outbox.reply(command, outbox.answer(answer));
}

void Front::refuse(std::string_view cause) { log::refusal(++messages_refused_, cause); }

void Front::publish(proto::Status status, Outbox& outbox) {
  status.set_messages_refused(messages_refused_ + socket_.refusals());
  status.set_metrics_url(metrics_url_);
  proto::Message update = outbox.message();
  *update.mutable_status() = std::move(status);
  std::erase_if(observers_, [&](const Peer& observer) { return !outbox.send(observer, update); });
}

}  // namespace fles::farm
