#include "services/source/source.hpp"

#include <algorithm>
#include <deque>
#include <memory>

#include "io/rows.hpp"
#include "proto/checksums.hpp"
#include "proto/frames.hpp"
#include "proto/time.hpp"
#include "scheduler/slice.hpp"
#include "services/transport/log.hpp"
#include "services/transport/member.hpp"
#include "services/transport/signals.hpp"

namespace fles::farm {
namespace {

/// A megabyte of hits: large against the cost of a message, small against a slice.
constexpr std::size_t kMicrosliceRows = 16384;

/// A slow input must not keep builders waiting for what has been read already.
constexpr double kLongestReadSeconds = 0.05;

io::StationMask stations_of(std::uint32_t source, std::uint32_t sources) {
  io::StationMask mask = 0;
  for (std::size_t station = source; station < kMaxStations; station += sources) mask |= io::StationMask{1} << station;
  return mask;
}

template <class Table>
class Source {
 public:
  Source(Member& member, Socket& builders, io::Feed<Table>& input)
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
    const auto rows = std::make_shared<Table>();
    // Blocks of one size fit the holes that earlier ones have left in the heap.
    Table::for_each_column([](auto& column) { column.reserve(kMicrosliceRows); }, *rows);
    do {
      input_.read_some(scheduler::kEndOfTime, *rows, kMicrosliceRows - rows->size());
      input_ended_ = input_.complete_until_ns() == scheduler::kEndOfTime;
    } while (!input_ended_ && rows->size() < kMicrosliceRows && watch.seconds() < kLongestReadSeconds);

    proto::Message message = member_.message();
    proto::Announcement& announcement = *message.mutable_announcement();
    announcement.set_complete_until_ns(input_.complete_until_ns());
    if (input_ended_) report_end(*announcement.mutable_end());
    const WindowGrid windows = member_.windows();
    for (std::size_t row = 0; row < rows->size();) {
      const std::int64_t window = windows.window_at(rows->time_ns[row]);
      const std::size_t end = io::first_row_from(*rows, windows.core(window).end_ns);
      announcement.add_windows(window);
      announcement.add_hits(end - row);
      row = end;
    }
    member_.tell_scheduler(message);

    if (!rows->empty()) microslices_.push_back(rows);
    member_.figures().hits += rows->size();
    member_.figures().busy_seconds += watch.seconds();
  }

  void report_end(proto::InputEnd& end) const {
    for (const auto& [name, count] : input_.losses()) (*end.mutable_losses())[name] = count;
    end.set_fault(input_.fault());
    if (!input_.fault().empty()) log::info("The input has ended early: {}", input_.fault());
  }

  void send(const proto::Slice& slice, const Peer& builder) {
    WindowGrid windows = member_.windows();
    windows.halo_ns += member_.start().digi_halo_ns();
    const TimeRange range = windows.with_halo(proto::decode(slice.core()));
    std::vector<Payload> parts;
    for (const auto& rows : microslices_) {
      const std::size_t begin = io::first_row_from(*rows, range.begin_ns);
      const std::size_t end = io::first_row_from(*rows, range.end_ns);
      if (begin < end) parts.push_back({proto::Columns<Table>::frames(*rows, begin, end), rows});
    }
    // The builder waits for an answer from every source.
    if (parts.empty()) parts.push_back({proto::frames_of(Table{})});

    proto::Message message = member_.message();
    message.mutable_microslice()->set_slice(slice.number());
    message.mutable_microslice()->set_source(member_.id());
    for (const Payload& part : parts) {
      message.mutable_microslice()->set_last(&part == &parts.back());
      if (member_.id() == 0 && &part == &parts.back()) name_events(range, *message.mutable_microslice());
      if (builders_.send_to(builder, message, part)) member_.figures().bytes_sent += part.bytes();
    }
    ++member_.figures().slices;
  }

  void name_events(TimeRange range, proto::Microslice& microslice) const {
    const InputEvents events = input_.input_events(range);
    if (events.in_use()) *microslice.mutable_input_events() = proto::encode(events);
  }

  void forget(TimeRange unneeded) {
    std::erase_if(microslices_, [&](const auto& rows) {
      return unneeded.contains(rows->time_ns.front()) && unneeded.contains(rows->time_ns.back());
    });
  }

  Member& member_;
  Socket& builders_;
  io::Feed<Table>& input_;
  std::deque<std::shared_ptr<const Table>> microslices_;
  std::uint64_t credit_hits_ = 0;
  bool input_ended_ = false;
};

}  // namespace

void run_source(const Config& config, std::uint32_t id) {
  const Setup setup = setup_of(config.input);
  const std::optional<std::int64_t> digi_halo_ns = digi_halo_of(config.input, setup);
  if (is_endless(config.input)) end_input_on_interrupt();
  Input input = open_input(config.input, setup, stations_of(id, config.farm.sources));
  Socket builders = Socket::listen(config.farm.interface, 0, Socket::Intake::kControl);

  Member member(config, proto::ROLE_SOURCE, id);
  member.hello().set_endpoint(builders.endpoint());
  *member.hello().mutable_windows() = proto::encode(window_grid(setup));
  member.hello().set_setup_checksum(proto::checksum_of(setup));
  if (digi_halo_ns) member.hello().set_digi_halo_ns(*digi_halo_ns);
  member.take_part([&] { std::visit([&](auto& feed) { Source(member, builders, feed).serve(); }, input.feed); });
}

}  // namespace fles::farm
