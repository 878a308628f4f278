#include "io/flesnet/replay.hpp"

#include <algorithm>
#include <chrono>
#include <deque>
#include <limits>
#include <thread>

#include "io/files/file_error.hpp"
#include "io/flesnet/archive_reader.hpp"
#include "io/flesnet/publisher.hpp"
#include "io/flesnet/shm/producer.hpp"
#include "io/flesnet/shm/protocol.hpp"
#include "io/text/numbers.hpp"
#include "reco/exec/stopwatch.hpp"

namespace fles::io::flesnet {
namespace {

std::vector<std::string> consecutive_addresses(const std::string& first, std::uint32_t count) {
  constexpr std::int64_t kLastPort = std::numeric_limits<std::uint16_t>::max();
  const std::size_t port_at = first.rfind(':') + 1;
  std::int64_t port = 0;
  if (!first.starts_with("tcp://") || !parse_number(std::string_view(first).substr(port_at), port))
    throw FileError(first,
                    "cannot publish there; expected tcp://HOST:PORT, such as tcp://127.0.0.1:5556, or shm://NAME");
  if (port < 0 || port > kLastPort + 1 - count)
    throw FileError(first, "the port must be from 0 to " + std::to_string(kLastPort + 1 - count));
  std::vector<std::string> addresses;
  while (addresses.size() < count)
    addresses.push_back(first.substr(0, port_at) + std::to_string(port == 0 ? 0 : port++));
  return addresses;
}

/// The first of those with the lowest index, or nothing at the end.
std::optional<std::size_t> next_to_replay(std::deque<ArchiveReader>& readers) {
  std::optional<std::size_t> next;
  for (std::size_t part = 0; part < readers.size(); ++part) {
    const std::optional<std::uint64_t> index = readers[part].next_index();
    if (index && (!next || index < readers[*next].next_index())) next = part;
  }
  return next;
}

/// Sleeps for at most a tenth of a second.
bool has_reached(const Stopwatch& watch, double seconds) {
  constexpr double kLongestSleepSeconds = 0.1;
  std::this_thread::sleep_for(std::chrono::duration<double>(std::min(seconds - watch.seconds(), kLongestSleepSeconds)));
  return watch.seconds() >= seconds;
}

}  // namespace

Replay::Replay(const std::string& address, std::uint32_t count) {
  if (!address.starts_with(protocol::kScheme)) outlets_ = open_publishers(consecutive_addresses(address, count));
  while (outlets_.size() < count)
    outlets_.push_back(open_producer(count == 1 ? address : address + '-' + std::to_string(outlets_.size())));
}

std::vector<std::string> Replay::addresses() const {
  std::vector<std::string> addresses(outlets_.size());
  std::ranges::transform(outlets_, addresses.begin(), &Outlet::address);
  return addresses;
}

std::uint64_t Replay::run(const std::vector<std::filesystem::path>& archives, const ReplayOptions& options) {
  const auto wait_for = [&](const auto& is_done) {
    while (!options.stop || !options.stop()) {
      if (is_done()) return true;
    }
    return false;
  };
  std::deque<ArchiveReader> readers;
  for (const std::filesystem::path& archive : archives) readers.emplace_back(archive);
  for (const std::unique_ptr<Outlet>& outlet : outlets_) wait_for([&] { return outlet->is_awaited(); });

  const Stopwatch watch;
  std::uint64_t records = 0;
  std::optional<std::uint64_t> first_index;
  while (const std::optional<std::size_t> part = next_to_replay(readers)) {
    const Timeslice& timeslice = *readers[*part].next();
    first_index = std::min(first_index.value_or(timeslice.index), timeslice.index);
    const double due_s = options.rate_hz ? static_cast<double>(timeslice.index - *first_index) / *options.rate_hz : 0;
    if (!wait_for([&] { return has_reached(watch, due_s) && outlets_.at(*part)->offer(timeslice); })) break;
    ++records;
  }
  wait_for([&] { return std::ranges::count_if(outlets_, &Outlet::finish) == std::ssize(outlets_); });
  return records;
}

}  // namespace fles::io::flesnet
