#include "benchmarks/peers.hpp"

#include <ctime>

#include "io/setup/setup_file.hpp"
#include "proto/checksums.hpp"
#include "proto/time.hpp"

namespace fles::bench {

using farm::Socket;

Peers::Peers(const farm::Config& config, const Options& options, proto::Hello hello, OnRead on_read)
    : endpoint_(config.scheduler.endpoint()), stores_(config.farm.stores), on_read_(std::move(on_read)) {
  const Setup setup = io::read_setup(config.input.setup);
  *hello.mutable_windows() = proto::encode(window_grid(setup));
  hello.set_setup_checksum(proto::checksum_of(setup));
  hello.set_menu_checksum(proto::checksum_of(options.menu));
  hello.set_program_version(FLES_VERSION);
  hello.set_keep_selected(true);
  hello.set_reading(farm::describe_reading(config));
  hello.mutable_engine()->set_finder_description(farm::describe_finder(config.worker));
  hello.set_endpoint("tcp://192.0.2.100:40000");  // Nobody connects to it.
  hello.set_bytes(config.worker.room.bytes());
  hello.set_slots(config.farm.workers * kWorkerSlots);
  proto::Hello brief = hello;
  brief.clear_mapping();
  add(proto::ROLE_STORE, stores_, brief);
  add(proto::ROLE_SOURCE, config.farm.sources, hello);
  add(proto::ROLE_BUILDER, config.farm.builders, brief);
  brief.set_slots(kWorkerSlots);
  add(proto::ROLE_WORKER, config.farm.workers, brief);
}

void Peers::take_turns(std::chrono::milliseconds rest) {
  const bool beats = ticker_.due();
  bool is_idle = true;
  for (Peer& peer : peers_) {
    for (; const std::optional<farm::Received> received = peer.socket.receive(); is_idle = false) {
      obey(peer, received->message);
    }
    if (!beats) continue;
    proto::Message heartbeat = peer.envelope;
    if (peer.joined) {
      heartbeat.mutable_report();
    } else {
      *heartbeat.mutable_hello() = peer.hello;
    }
    peer.socket.send(heartbeat);
  }
  if (is_idle) Socket::wait(sockets_, rest);
}

void Peers::add(proto::Role role, std::uint32_t count, proto::Hello hello) {
  hello.set_role(role);
  for (std::uint32_t id = 0; id < count; ++id) {
    hello.set_id(id);
    hello.set_process(peers_.size() + 1);
    peers_.push_back({Socket::connect(endpoint_, Socket::Intake::kControl), hello});
    peers_.back().envelope.set_session(peers_.size());
    sockets_.push_back(&peers_.back().socket);
  }
}

void Peers::obey(Peer& peer, const proto::Message& order) {
  if (order.has_stop()) throw std::runtime_error("the scheduler of the benchmark says: " + order.stop().failure());
  peer.envelope.set_run(order.run());
  peer.envelope.set_epoch(order.epoch());
  if (order.ticket() != 0) peer.envelope.set_ticket(order.ticket());
  peer.joined |= order.has_start();
  proto::Message answer = peer.envelope;
  if (order.has_read()) {
    on_read_(peer, order.read());
  } else if (order.has_build()) {
    answer.mutable_built()->set_slice(order.build().slice().number());
    peer.socket.send(answer);
  } else if (order.has_process()) {
    Peer& store = peers_[order.process().store()];
    answer = store.envelope;
    answer.mutable_committed()->set_slice(order.process().slice().number());
    answer.mutable_committed()->set_attempt(order.process().attempt());
    store.socket.send(answer);
  } else if (order.has_lost()) {
    answer.mutable_committed()->set_slice(order.lost().slice().number());
    answer.mutable_committed()->set_reason(order.lost().reason());
    peer.socket.send(answer);
    ++dropped_;
  } else if (order.has_release() && peer.hello.role() == proto::ROLE_BUILDER) {
    ++slices_;
  }
}

double cpu_seconds_of(pid_t process) {
  clockid_t clock{};
  timespec time{};
  if (::clock_getcpuclockid(process, &clock) != 0 || ::clock_gettime(clock, &time) != 0) return 0;
  return static_cast<double>(time.tv_sec) + 1e-9 * static_cast<double>(time.tv_nsec);
}

}  // namespace fles::bench
