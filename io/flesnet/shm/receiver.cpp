#include "io/flesnet/shm/receiver.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <limits>
#include <optional>
#include <random>
#include <utility>

#include "io/files/file_error.hpp"
#include "io/flesnet/live_address.hpp"
#include "io/flesnet/shm/buffer.hpp"
#include "io/flesnet/shm/protocol.hpp"
#include "io/flesnet/shm/worker_group.hpp"

namespace fles::io::flesnet {
namespace {

std::string registration_of(const LiveAddress& address) {
  constexpr std::int64_t kMost = std::numeric_limits<std::int64_t>::max();
  constexpr std::array<std::string_view, 3> kQueuePolicies{"all", "one", "skip"};
  const std::int64_t stride = address.number("stride", 1, kMost).value_or(1);
  const std::int64_t offset = address.number("offset", 0, stride - 1).value_or(0);
  const auto* const policy = std::ranges::find(kQueuePolicies, address.word("queue").value_or("all"));
  if (policy == kQueuePolicies.end()) throw FileError(address.endpoint(), "queue must be all, one or skip");
  // flesnet's group 0 means none. Our own workers always need one, which nobody else has.
  std::int64_t group = address.number("group", 0, kMost).value_or(0);
  if (std::random_device random; group == 0) group = std::uniform_int_distribution<std::int64_t>(kMost / 2)(random);
  std::string text(protocol::kRegister);
  for (const std::int64_t number : {stride, offset, std::int64_t{policy - kQueuePolicies.begin()}, group})
    text.append(std::to_string(number)).append(" ");
  return text + "fles at PID " + std::to_string(::getpid());
}

class BufferReceiver final : public TimesliceSource {
 public:
  BufferReceiver(const std::string& address, std::size_t most_held)
      : address_(address, {"stride=COUNT", "offset=NUMBER", "queue=POLICY", "group=NUMBER"}),
        idle_(address_),
        registration_(registration_of(address_)),
        most_held_(most_held) {
    connect();
  }

  [[nodiscard]] bool ended() const override { return ended_; }
  [[nodiscard]] bool of_microslices() const override { return false; }
  [[nodiscard]] bool is_full() const override { return workers_->is_full(); }

 private:
  void connect() {
    buffer_.reset();
    has_decoded_ = false;
    workers_ = std::make_unique<WorkerGroup>(address_.endpoint(), registration_, most_held_);
  }

  const Timeslice* fetch(Losses& losses) override {
    // The producer may have waited for this one, which is no silence.
    if (current_) idle_.note_data();
    current_.reset();
    if (ended_) return nullptr;
    if (std::optional<WorkerGroup::Item> item = workers_->receive()) {
      idle_.note_data();
      current_ = view(std::move(*item));
      losses.messages_undecodable += current_ ? 0 : 1;
      return current_ ? &*current_ : nullptr;
    }
    if (workers_->is_closed()) {
      losses.producers_lost += buffer_ && buffer_->still_has_its_name() ? 1 : 0;
      connect();
    }
    ended_ = !is_full() && idle_.is_reached();
    return nullptr;
  }

  std::optional<Timeslice> view(WorkerGroup::Item arrival) {
    WorkItem item;
    try {
      item = parse_work_item(arrival.bytes);
    } catch (const Damage& damage) {
      if (has_decoded_) return std::nullopt;
      // If the first fails, all will, as with a newer flesnet.
      fail(std::string("cannot read the producer's first work item: ") + damage.what());
    }
    has_decoded_ = true;
    try {
      if (!buffer_ || buffer_->id() != item.buffer_id)
        buffer_ = std::make_shared<MappedBuffer>(item.buffer_name, item.buffer_id);
    } catch (const FileError& error) {
      // A producer that is ending has removed its buffer already.
      if (workers_->closes_soon()) return std::nullopt;
      fail(error.what());
    }
    Timeslice timeslice = timeslice_in(buffer_->bytes(), item);
    timeslice.buffer = buffer_->bytes();
    timeslice.buffer_descriptor = buffer_->descriptor();
    timeslice.owners = {buffer_, std::move(arrival.lease)};
    return timeslice;
  }

  [[noreturn]] void fail(const std::string& cause) {
    ended_ = true;
    throw FileError(address_.endpoint(), cause);
  }

  LiveAddress address_;
  IdleLimit idle_;
  std::string registration_;
  std::size_t most_held_;
  std::unique_ptr<WorkerGroup> workers_;
  std::shared_ptr<const MappedBuffer> buffer_;
  std::optional<Timeslice> current_;
  bool has_decoded_ = false;
  bool ended_ = false;
};

}  // namespace

std::unique_ptr<TimesliceSource> attach_to_buffer(const std::string& address, std::size_t most_held) {
  return std::make_unique<BufferReceiver>(address, most_held);
}

}  // namespace fles::io::flesnet
