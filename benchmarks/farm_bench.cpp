#include "benchmarks/farm_bench.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <future>
#include <zmq.hpp>

#include "benchmarks/testbed.hpp"
#include "benchmarks/timing.hpp"
#include "reco/backends/cuda/executor.hpp"

namespace fles::bench {
namespace {

/// In units of Options::cpu_collisions: for each thread of the local farm, and for the transport.
constexpr double kFarmLength = 10;
constexpr double kTransportLength = 50;
constexpr std::size_t kMessageBytes = 8 << 20;

/// Three threads, each with a context of its own like a process, pass messages on over loopback TCP.
double seconds_of_bare_zeromq(std::size_t messages) {
  struct Station {
    zmq::context_t context;
    zmq::socket_t in{context, zmq::socket_type::pull};
    zmq::socket_t out{context, zmq::socket_type::push};
  };
  std::array<Station, 3> stations;
  for (std::size_t hop = 0; hop < 2; ++hop) {
    stations.at(hop).out.set(zmq::sockopt::sndhwm, 4);
    stations.at(hop + 1).in.set(zmq::sockopt::rcvhwm, 4);
    stations.at(hop).out.bind("tcp://127.0.0.1:*");
    stations.at(hop + 1).in.connect(stations.at(hop).out.get(zmq::sockopt::last_endpoint));
  }
  std::vector<char> data(kMessageBytes, 1);
  const auto pass = [&](std::size_t place) {
    for (std::size_t count = 0; count < messages;) {
      try {
        zmq::message_t message(data.data(), data.size(), nullptr);
        if (place > 0) static_cast<void>(stations.at(place).in.recv(message));
        if (place < 2) stations.at(place).out.send(message, zmq::send_flags::none);
        ++count;
      } catch (const zmq::error_t&) {
        // The others would wait for ever.
        for (Station& station : stations) station.context.shutdown();
        throw;
      }
    }
  };
  const Stopwatch watch;
  const std::array passes{std::async(std::launch::async, pass, 0), std::async(std::launch::async, pass, 1)};
  pass(2);
  return watch.seconds();
}

/// The worker is held until the clock starts. With `preloaded`, the source has then read all of its file.
double seconds_of_daemons(Testbed& testbed, bool preloaded) {
  testbed.config.source = {};
  if (preloaded) testbed.config.source.read_ahead_hits = 1'000'000'000;
  Testbed::Process& scheduler = testbed.start_daemon("scheduler");
  Testbed::Process& worker = testbed.start_daemon("worker", {"--id", "0"});
  testbed.wait_for_output(scheduler, "worker 0 has joined");
  worker.child.signal(SIGSTOP);
  Testbed::Process& source = testbed.start_daemon("source");
  Testbed::Process& builder = testbed.start_daemon("builder");
  testbed.start_daemon("store");
  testbed.wait_for_output(source, preloaded ? "The input has ended" : "Joined run");
  const Stopwatch watch;
  worker.child.signal(SIGCONT);
  testbed.wait_for_output(builder, "Done:");
  const double seconds = watch.seconds();
  testbed.wait_for_end(scheduler);
  return seconds;
}

}  // namespace

Table local_farm(const Input& input, const Recording& recording, const Options& options) {
  Table table{"local_farm",
              "A whole farm on this machine, beside fles reco",
              {"command", "backend", "seconds", "start_seconds", "collisions_per_s", "ratio"}};
  const int threads = options.resources.threads;
  Testbed brief(input, options);
  Testbed full(input, options);
  const double few = brief.write_hits(recording, 1);
  const double more =
      full.write_hits(recording, few + kFarmLength * static_cast<double>(options.cpu_collisions) * threads) - few;

  const GpuSearch search = find_gpus(options.resources.gpus);
  for (const std::string backend : {"simd", "cuda"}) {
    if (backend == "cuda" && search.gpus.empty()) continue;
    const std::vector<CommandTimes> commands = time_commands(brief, full, backend, options);
    for (const CommandTimes& times : commands) {
      table.rows.push_back({times.command, backend, times.full_seconds, times.brief_seconds, times.rate(more),
                            times.rate(more) / commands.front().rate(more)});
    }
  }
  table.notes.push_back(fmt::format("collisions: {:.0f}; threads: {}", few + more, threads));
  if (search.gpus.empty()) table.notes.push_back(search.why_none);
  return table;
}

Table transport(const Input& input, const Recording& recording, const Options& options) {
  Table table{"transport", "Hits from a source to a worker, over two hops", {"path", "gb_per_s", "ratio"}};
  const Stream& stream = recording.stream();
  const auto bytes_of_copy = static_cast<double>(stream.hits.size() * kBytesPerHit);
  Testbed testbed(input, options);
  const double collisions =
      testbed.write_hits(recording, kTransportLength * static_cast<double>(options.cpu_collisions));
  const double bytes = bytes_of_copy * collisions / stream.collisions;
  const std::size_t messages = static_cast<std::size_t>(bytes) / kMessageBytes + 1;
  testbed.config.worker.reconstruct = false;
  testbed.config.farm.shared_memory = false;

  const std::array<std::string, 3> names{"bare ZeroMQ", "farm, from memory", "farm, from a slice file"};
  std::array<double, 3> best{};
  const auto take_turns = [&] {
    best[0] = std::max(best[0], static_cast<double>(messages * kMessageBytes) / seconds_of_bare_zeromq(messages));
    best[1] = std::max(best[1], bytes / seconds_of_daemons(testbed, true));
    best[2] = std::max(best[2], bytes / seconds_of_daemons(testbed, false));
  };
  best_time(take_turns, options.seconds);
  for (std::size_t row = 0; row < names.size(); ++row)
    table.rows.push_back({names.at(row), 1e-9 * best.at(row), best.at(row) / best[0]});
  table.notes.push_back(fmt::format("{:.3g} GB of hits, without halos and headers", 1e-9 * bytes));
  return table;
}

}  // namespace fles::bench
