#include <algorithm>
#include <ctime>
#include <deque>

#include "benchmarks/farm_bench.hpp"
#include "benchmarks/testbed.hpp"
#include "io/setup/setup_file.hpp"
#include "proto/checksums.hpp"
#include "proto/time.hpp"
#include "services/runtime/ticker.hpp"
#include "services/store/provenance.hpp"
#include "services/transport/socket.hpp"

namespace fles::bench {
namespace {

using farm::Socket;

constexpr std::uint32_t kBuilders = 16;
constexpr std::uint32_t kWorkerSlots = 3;
constexpr std::int64_t kWindowsAhead = 4096;

/// Plays a source, the builders, the workers and a store, each on a socket of its own. Every window is a slice, and
/// each order is answered as soon as it is read.
class Peers {
 public:
  Peers(const farm::Config& config, const Options& options) : endpoint_(config.scheduler.endpoint()) {
    const Setup setup = io::read_setup(config.input.setup);
    grid_ = window_grid(setup);
    proto::Hello hello;
    *hello.mutable_windows() = proto::encode(grid_);
    hello.set_setup_checksum(proto::checksum_of(setup));
    hello.set_menu_checksum(proto::checksum_of(options.menu));
    hello.set_program_version(FLES_VERSION);
    hello.set_keep_selected(true);
    hello.set_reading(farm::describe_reading(config));
    *hello.mutable_input() = farm::inputs_of(config.input, setup, farm::Scrutiny::kClose);
    hello.mutable_engine()->set_finder_description(farm::describe_finder(config.worker));
    hello.set_endpoint("nobody connects to it");
    hello.set_bytes(config.worker.room.bytes());
    hello.set_slots(config.farm.workers * kWorkerSlots);
    add(proto::ROLE_STORE, 1, hello);
    add(proto::ROLE_SOURCE, 1, hello);
    add(proto::ROLE_BUILDER, config.farm.builders, hello);
    hello.set_slots(kWorkerSlots);
    add(proto::ROLE_WORKER, config.farm.workers, hello);
  }

  /// Lets each read what has come, and send its heartbeat if that is due.
  void take_turns() {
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
    if (is_idle) Socket::wait(sockets_, farm::kTick);
  }

  /// Those whose end the scheduler has confirmed.
  [[nodiscard]] std::uint64_t slices() const { return slices_; }

 private:
  struct Peer {
    Socket socket;
    proto::Hello hello;
    proto::Message envelope{};
    bool joined = false;
  };

  void add(proto::Role role, std::uint32_t count, proto::Hello hello) {
    hello.set_role(role);
    for (std::uint32_t id = 0; id < count; ++id) {
      hello.set_id(id);
      hello.set_process(peers_.size() + 1);
      peers_.push_back({Socket::connect(endpoint_, Socket::Intake::kControl), hello});
      peers_.back().envelope.set_session(peers_.size());
      sockets_.push_back(&peers_.back().socket);
    }
  }

  void obey(Peer& peer, const proto::Message& order) {
    if (order.has_stop()) throw std::runtime_error("the scheduler of the benchmark says: " + order.stop().failure());
    peer.envelope.set_run(order.run());
    peer.envelope.set_epoch(order.epoch());
    if (order.ticket() != 0) peer.envelope.set_ticket(order.ticket());
    peer.joined |= order.has_start();
    proto::Message answer = peer.envelope;
    if (order.has_read()) {
      announce(peer, order.read());
    } else if (order.has_build()) {
      answer.mutable_built()->set_slice(order.build().slice().number());
      peer.socket.send(answer);
    } else if (order.has_process()) {
      Peer& store = peers_.front();
      answer = store.envelope;
      answer.mutable_committed()->set_slice(order.process().slice().number());
      answer.mutable_committed()->set_attempt(order.process().attempt());
      store.socket.send(answer);
    } else if (order.has_release() && peer.hello.role() == proto::ROLE_BUILDER) {
      ++slices_;
    }
  }

  void announce(Peer& source, const proto::Read& order) {
    if (windows_ - kWindowsAhead > grid_.window_at(std::max<std::int64_t>(order.cut_until_ns(), 0))) return;
    proto::Message message = source.envelope;
    proto::Announcement& announcement = *message.mutable_announcement();
    announcement.set_since_ns(windows_ == 0 ? -kMaxTimeNs : grid_.core(windows_).begin_ns);
    for (std::int64_t count = 0; count < kWindowsAhead; ++count) {
      announcement.add_windows(windows_++);
      announcement.add_hits(1);
      announcement.add_lengths(1);
    }
    announcement.set_complete_until_ns(grid_.core(windows_).begin_ns);
    source.socket.send(message);
  }

  std::string endpoint_;
  WindowGrid grid_{};
  std::deque<Peer> peers_;
  std::vector<Socket*> sockets_;
  farm::Ticker ticker_;
  std::int64_t windows_ = 0;  ///< Announced so far.
  std::uint64_t slices_ = 0;
};

double cpu_seconds_of(pid_t process) {
  clockid_t clock{};
  timespec time{};
  if (::clock_getcpuclockid(process, &clock) != 0 || ::clock_gettime(clock, &time) != 0) return 0;
  return static_cast<double>(time.tv_sec) + 1e-9 * static_cast<double>(time.tv_nsec);
}

}  // namespace

Table scheduler_rate(const Input& input, const Recording& recording, const Options& options) {
  Table table{"scheduler",
              "The scheduler's daemon among peers that answer at once",
              {"workers", "slices_per_s", "cpu_us_per_slice"}};
  for (const std::uint32_t workers : {10U, 1000U}) {
    Testbed testbed(input, options);
    // The scheduler notes the input's checksum, but reads no hit.
    testbed.write_hits(recording, 1);
    farm::Config& config = testbed.config;
    config.farm.builders = kBuilders;
    config.farm.workers = workers;
    config.farm.slice_ns = 1;
    const pid_t scheduler = testbed.start_daemon("scheduler").child.pid();
    Peers peers(config, options);
    const auto run_for = [&](double seconds) {
      const std::uint64_t before = peers.slices();
      const Stopwatch watch;
      for (; peers.slices() < before + std::uint64_t{kWorkerSlots} * workers || watch.seconds() < seconds;
           testbed.check()) {
        peers.take_turns();
      }
      return static_cast<double>(peers.slices() - before);
    };
    run_for(0);
    const double cpu_seconds = cpu_seconds_of(scheduler);
    const Stopwatch watch;
    const double slices = run_for(4 * options.seconds);
    table.rows.push_back(
        {std::int64_t{workers}, slices / watch.seconds(), 1e6 * (cpu_seconds_of(scheduler) - cpu_seconds) / slices});
  }
  return table;
}

}  // namespace fles::bench
