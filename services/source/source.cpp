#include "services/source/source.hpp"

#include <algorithm>
#include <deque>
#include <memory>

#include "io/hit_stream.hpp"
#include "io/setup_file.hpp"
#include "proto/checksums.hpp"
#include "proto/frames.hpp"
#include "proto/time.hpp"
#include "scheduler/slice.hpp"
#include "services/transport/member.hpp"

namespace fles::farm {
namespace {

/// About a megabyte: large against the cost of a message, small against a slice.
constexpr std::size_t kMicrosliceHits = 16384;

std::size_t first_row_from(const Hits& hits, std::int64_t ns) {
  return static_cast<std::size_t>(std::ranges::lower_bound(hits.time_ns, ns) - hits.time_ns.begin());
}

io::StationMask stations_of(std::uint32_t source, std::uint32_t sources) {
  io::StationMask mask = 0;
  for (std::size_t station = source; station < kMaxStations; station += sources) mask |= io::StationMask{1} << station;
  return mask;
}

class Source {
 public:
  Source(Member& member, Socket& builders, io::HitStream& input)
      : member_(member), builders_(builders), input_(input) {}

  void serve() {
    while (member_.running()) {
      const auto wait = may_read() ? Member::Wait::kNo : Member::Wait::kUpToATick;
      if (const auto received = member_.receive({&builders_, 1}, wait)) {
        handle(*received);
      } else if (may_read()) {
        read_microslice();
      }
    }
  }

 private:
  [[nodiscard]] bool may_read() const { return !input_ended_ && member_.figures().hits < credit_hits_; }

  void handle(const Received& received) {
    const proto::Message& message = received.message;
    if (message.has_read()) {
      credit_hits_ = message.read().hits();
    } else if (message.has_fetch()) {
      send(message.fetch().slice(), received.peer);
    } else if (message.has_release()) {
      forget(proto::decode(message.release().unneeded()));
    } else {
      member_.refuse("it is not meant for a source");
    }
  }

  void read_microslice() {
    const Stopwatch watch;
    const auto hits = std::make_shared<Hits>();
    // Blocks of one size fit the holes that earlier ones have left in the heap.
    Hits::for_each_column([](auto& column) { column.reserve(kMicrosliceHits); }, *hits);
    input_.read_before(scheduler::kEndOfTime, *hits, kMicrosliceHits);
    const std::optional<std::int64_t> next_ns = input_.next_time();
    input_ended_ = !next_ns;

    proto::Message message = member_.message();
    proto::Announcement& announcement = *message.mutable_announcement();
    announcement.set_complete_until_ns(next_ns.value_or(scheduler::kEndOfTime));
    const WindowGrid windows = member_.windows();
    for (std::size_t row = 0; row < hits->size();) {
      const std::int64_t window = windows.window_at(hits->time_ns[row]);
      const std::size_t end = first_row_from(*hits, windows.core(window).end_ns);
      announcement.add_windows(window);
      announcement.add_hits(end - row);
      row = end;
    }
    member_.tell_scheduler(message);

    if (!hits->empty()) microslices_.push_back(hits);
    member_.figures().hits += hits->size();
    member_.figures().busy_seconds += watch.seconds();
  }

  void send(const proto::Slice& slice, const Peer& builder) {
    const TimeRange range = member_.windows().with_halo(proto::decode(slice.core()));
    std::vector<Payload> parts;
    for (const auto& hits : microslices_) {
      const std::size_t begin = first_row_from(*hits, range.begin_ns);
      const std::size_t end = first_row_from(*hits, range.end_ns);
      if (begin < end) parts.push_back({proto::hit_frames(*hits, begin, end), hits});
    }
    // The builder waits for an answer from every source.
    if (parts.empty()) parts.push_back({proto::hit_frames(Hits{})});

    proto::Message message = member_.message();
    message.mutable_microslice()->set_slice(slice.number());
    message.mutable_microslice()->set_source(member_.id());
    for (const Payload& part : parts) {
      message.mutable_microslice()->set_last(&part == &parts.back());
      if (builders_.send_to(builder, message, part)) member_.figures().bytes_sent += part.bytes();
    }
    ++member_.figures().slices;
  }

  void forget(TimeRange unneeded) {
    std::erase_if(microslices_, [&](const auto& hits) {
      return unneeded.contains(hits->time_ns.front()) && unneeded.contains(hits->time_ns.back());
    });
  }

  Member& member_;
  Socket& builders_;
  io::HitStream& input_;
  std::deque<std::shared_ptr<const Hits>> microslices_;
  std::uint64_t credit_hits_ = 0;
  bool input_ended_ = false;
};

}  // namespace

void run_source(const Config& config, std::uint32_t id) {
  const Setup setup = io::read_setup(config.input.setup);
  io::HitStream input(config.input.hits, setup, config.input.order, stations_of(id, config.farm.sources));
  Socket builders = Socket::listen(config.farm.interface, 0, Socket::Intake::kControl);

  Member member(config, proto::ROLE_SOURCE, id);
  member.hello().set_endpoint(builders.endpoint());
  *member.hello().mutable_windows() = proto::encode(window_grid(setup));
  member.hello().set_setup_checksum(proto::checksum_of(setup));
  member.take_part([&] { Source(member, builders, input).serve(); });
}

}  // namespace fles::farm
