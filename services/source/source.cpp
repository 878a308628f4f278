#include "services/source/source.hpp"

#include <algorithm>
#include <limits>
#include <map>
#include <memory>
#include <utility>

#include "io/flesnet/inputs.hpp"
#include "io/flesnet/links.hpp"
#include "io/flesnet/losses.hpp"
#include "proto/checksums.hpp"
#include "proto/components.hpp"
#include "proto/time.hpp"
#include "reco/exec/cpu_quota.hpp"
#include "scheduler/slice.hpp"
#include "services/runtime/division.hpp"
#include "services/runtime/log.hpp"
#include "services/runtime/signals.hpp"
#include "services/runtime/unit_check.hpp"
#include "services/source/buffer.hpp"
#include "services/source/link_watch.hpp"
#include "services/store/provenance.hpp"
#include "services/transport/ledger_messages.hpp"
#include "services/transport/member.hpp"
#include "services/transport/shared_memory.hpp"

namespace fles::farm {
namespace {

using scheduler::kEndOfTime;
using scheduler::kStartOfTime;

/// How often a paced source takes in what the beam has brought.
constexpr std::chrono::milliseconds kPacingStep{10};

/// The room that a run leaves for the clock offsets that its calibration may find.
constexpr std::int64_t kSpareHaloNs = 512;

/// A producer whose buffer is full sends nothing, and its last timeslices could then wait for their halo for ever.
constexpr double kLongestLoanSeconds = 2;

/// The keys count hits. Raw words are so small that many stand for one.
std::size_t rows_per_hit(std::size_t bytes_per_row) {
  constexpr std::size_t kWordsPerHit = 32;
  return bytes_per_row == kBytesPerWord ? kWordsPerHit : 1;
}

class Source final : public RoleHandler {
 public:
  Source(const Config& config, Member& member, io::Stream& input, Cells& cells, std::size_t bytes_per_row,
         SharedMemory& memory, LinkWatch links)
      : settings_(config.source),
        is_live_(is_live(config)),
        has_own_input_(!config.input.sources.empty()),
        can_reread_(std::ranges::none_of(config.input.from, io::flesnet::is_publisher)),
        microslice_rows_(microslice_rows(config, bytes_per_row)),
        read_ahead_rows_(settings_.read_ahead_hits * rows_per_hit(bytes_per_row)),
        member_(member),
        builders_(Socket::listen(config.farm.interface, 0, Socket::Intake::kControl, std::nullopt, config.access.bulk)),
        input_(input),
        cells_(cells),
        memory_(memory),
        links_(std::move(links)),
        filler_([&memory](std::size_t bytes) { return memory.allocate(bytes); }),
        buffer_(is_live_ ? settings_.buffer_bytes() : std::numeric_limits<std::uint64_t>::max()) {
    member.hello().set_endpoint(builders_.endpoint());
    if (!settings_.pace) return;
    if (const std::optional<std::int64_t> first_ns = input_.next_time()) member.hello().set_first_hit_ns(*first_ns);
  }

  void prepare(proto::Hello& /*hello*/) override {
    announced_ns_.reset();
    requests_.clear();
  }

  void begin() override {
    if (beam_) return;
    beam_ = {member_.opening().first_hit_ns(), member_.start().run_seconds(), {}};
    silence_ = {};
  }

  void list(std::vector<Socket*>& sockets) override { sockets.push_back(&builders_); }

  bool handle(const Received& received) override {
    const proto::Message& message = received.message;
    if (message.has_read()) obey(message.read());
    if (message.has_fetch()) requests_[message.fetch().slice().number()] = {message.fetch(), received.peer};
    return message.has_read() || message.has_fetch();
  }

  std::chrono::milliseconds work() override {
    answer_requests();
    if (settings_.in_place) buffer_.end_loans(settings_.timeout_s.value_or(kLongestLoanSeconds), filler_);
    memory_.tidy();
    const bool reads = may_read();
    if (reads) read_microslice();
    if (member_.joined()) report_links();
    if (announced_ns_) announce_from(*announced_ns_);
    if (reads) return std::chrono::milliseconds(0);
    return settings_.pace && read_until_ns_ != kEndOfTime ? kPacingStep : kTick;
  }

 private:
  /// The clock of a paced replay.
  struct Beam {
    std::int64_t first_hit_ns;
    double seconds_before;
    Stopwatch watch;
  };
  struct Request {
    proto::Fetch fetch;
    Peer builder;
  };

  void obey(const proto::Read& order) {
    std::vector<TimeRange> unneeded;
    for (const proto::Range& range : order.unneeded()) unneeded.push_back(proto::decode(range));
    if (!announced_ns_) {
      if (!order.again()) return;
      start_announcing(order.announced_until_ns(), unneeded);
    }
    buffer_.release(unneeded);
    cells_.forget(buffer_.released());
    // The end of an endless input is no place that a restarted source could read up to.
    needed_until_ns_ = order.needed_until_ns() == kEndOfTime ? kStartOfTime : order.needed_until_ns();
    cut_until_ns_ = order.cut_until_ns();
    // Before reading on: the order may have crossed announcements, and the next one must begin where those end.
    if (order.again()) announce_from(order.announced_until_ns());
  }

  void start_announcing(std::int64_t since_ns, const std::vector<TimeRange>& unneeded) {
    announced_ns_ = since_ns;
    std::int64_t needed_from_ns = kStartOfTime;
    std::vector<TimeRange> all = unneeded;
    all.push_back({kEndOfTime, kEndOfTime});
    for (const TimeRange range : all) {
      if (needed_from_ns < range.begin_ns && buffer_.has_released({needed_from_ns, range.begin_ns})) {
        throw std::runtime_error("the stores lack results that they had acknowledged, and whose hits are forgotten");
      }
      needed_from_ns = range.end_ns;
    }
    if (!std::exchange(has_orders_, true) && !can_reread_ && since_ns > -kMaxTimeNs) {
      // Another process has had the beginning of this input.
      is_successor_ = true;
      read_until_ns_ = since_ns;
      buffer_.add_gap({kStartOfTime, since_ns});
      // Where the other sources can go on without it, the time until its first timeslice is a loss of its input.
      if (!has_own_input_) gap_since_ns_ = since_ns;
    }
  }

  [[nodiscard]] std::int64_t beam_ns() const {
    if (!settings_.pace) return kEndOfTime;
    const double ns = (beam_.value().seconds_before + beam_.value().watch.seconds()) * *settings_.pace * 1e9;
    const auto passed_ns = static_cast<std::int64_t>(std::min(ns, static_cast<double>(kMaxTimeNs - 1024)));
    return std::min(beam_.value().first_hit_ns + passed_ns, kMaxTimeNs);
  }

  [[nodiscard]] bool may_read() const {
    if (!has_orders_ || read_until_ns_ == kEndOfTime) return false;
    if (is_live_)
      return !waiting_for_beam_ || waiting_for_beam_->seconds() >= std::chrono::duration<double>(kPacingStep).count();
    return read_until_ns_ < needed_until_ns_ || !requests_.empty() ||
           buffer_.rows_from(cut_until_ns_) < read_ahead_rows_;
  }

  void read_microslice() {
    const Stopwatch watch;
    const std::int64_t end_ns = beam_ns();
    std::shared_ptr<io::Piece> piece = input_.read(end_ns, microslice_rows_);
    const std::uint64_t rows = piece->rows();
    const std::int64_t complete_ns = input_.complete_until_ns();
    waiting_for_beam_ = complete_ns >= end_ns ? std::optional(watch) : std::nullopt;
    std::vector<Loss> losses = input_.take_losses();
    links_.add(*piece, losses, clock_.seconds());
    buffer_.add(own_share_of(std::move(losses)));
    if (complete_ns > read_until_ns_) silence_ = {};
    member_.figures().input_silent_seconds = is_live_ && complete_ns != kEndOfTime ? silence_.seconds() : 0;
    if (gap_since_ns_ && (rows > 0 || complete_ns > *gap_since_ns_)) {
      buffer_.add_gap({*gap_since_ns_, rows == 0 ? complete_ns : piece->times().begin_ns});
      gap_since_ns_.reset();
    }
    read_until_ns_ = std::max(read_until_ns_, complete_ns == kEndOfTime ? kEndOfTime : std::min(complete_ns, end_ns));
    if (complete_ns == kEndOfTime)
      log::info("The input has ended{}{}", input_.fault().empty() ? "" : " early: ", input_.fault());
    member_.figures().hits += rows;
    if (may_share_ && !memory_.domain().empty()) piece->move_to(filler_);
    if (rows > 0) buffer_.add(std::move(piece));
    member_.figures().busy_seconds += watch.seconds();
  }

  void report_links() {
    std::optional<proto::LinkReport> report = links_.take_report(clock_.seconds(), read_until_ns_ == kEndOfTime);
    if (!report) return;
    proto::Message message = member_.message();
    *message.mutable_links() = std::move(*report);
    member_.tell_scheduler(message);
  }

  /// All sources of one input find the losses of whole timeslices or records, which must be counted once.
  [[nodiscard]] std::vector<Loss> own_share_of(std::vector<Loss> losses) const {
    const bool has_own_links = !member_.opening().mapping().empty();
    for (Loss& loss : losses) {
      const bool is_own =
          has_own_links && (loss.effect == Loss::Effect::kCount ? io::flesnet::Losses::is_of_one_link(loss.reason)
                                                                : loss.link != kNoLink);
      if (member_.id() != 0 && !is_own && !has_own_input_) loss.amount = 0;
      // The time before this process's first timeslice was offered to another.
      if (is_successor_ && loss.time.begin_ns == -kMaxTimeNs && loss.effect == Loss::Effect::kNotOffered)
        loss = {loss.time, Loss::Effect::kMissing, "source_loss"};
    }
    std::erase_if(losses, [](const Loss& loss) { return loss.effect == Loss::Effect::kCount && loss.amount == 0; });
    return losses;
  }

  void announce_from(std::int64_t since_ns) {
    while (since_ns < read_until_ns_) {
      proto::Message message = member_.message();
      proto::Announcement& announcement = *message.mutable_announcement();
      scheduler::Announcement news = buffer_.announce({since_ns, read_until_ns_}, cells_);
      // A replay of one input is faster in slices that suit the workers.
      if (has_own_input_ || !can_reread_) news.starts = cells_.starts_of_timeslices({since_ns, news.complete_until_ns});
      announcement = encode(news);
      since_ns = announcement.complete_until_ns();
      if (since_ns == kEndOfTime) {
        for (const auto& [name, count] : input_.losses()) (*announcement.mutable_end()->mutable_losses())[name] = count;
        announcement.mutable_end()->set_fault(input_.fault());
      }
      member_.tell_scheduler(message);
    }
    announced_ns_ = since_ns;
  }

  /// After a restart, a request may have to wait until its hits have been read again.
  void answer_requests() {
    std::erase_if(requests_, [this](const auto& item) {
      const TimeRange range = member_.with_halo(item.second.fetch.slice().core());
      if (buffer_.has_released(range)) return true;
      if (read_until_ns_ < range.end_ns) return false;
      send(item.second, range);
      return true;
    });
  }

  void send(const Request& request, TimeRange range) {
    proto::Message message = member_.message();
    proto::Microslice& microslice = *message.mutable_microslice();
    microslice.set_slice(request.fetch.slice().number());
    microslice.set_source(member_.id());
    const std::optional<std::vector<SliceInput>> parts = buffer_.cut_out(range);
    if (!parts) {
      builders_.send_to(request.builder, message);
      return;
    }
    if (const InputEvents events = request.fetch.with_input_events() ? input_.input_events(range) : InputEvents{};
        events.in_use()) {
      *microslice.mutable_input_events() = proto::encode(events);
    }
    microslice.set_parts(static_cast<std::uint32_t>(parts->size()));
    may_share_ = request.fetch.memory_domain() == memory_.domain();
    for (const SliceInput& part : *parts) {
      const auto owner = std::make_shared<std::pair<std::shared_ptr<const void>, proto::ComponentMemory>>(
          part.owner, proto::ComponentMemory());
      Payload payload{.owner = owner};
      microslice.clear_components();
      proto::write_components(part, *microslice.mutable_components(), payload.frames, owner->second);
      if (builders_.send_to(request.builder, message, memory_.offer(payload, request.fetch.memory_domain(), message)))
        member_.figures().bytes_sent += payload.bytes();
      microslice.set_part(microslice.part() + 1);
      microslice.clear_input_events();
    }
    ++member_.figures().slices;
  }

  Config::Source settings_;
  bool is_live_;
  bool has_own_input_;
  bool can_reread_;
  std::size_t microslice_rows_;
  std::uint64_t read_ahead_rows_;
  Member& member_;
  Socket builders_;
  io::Stream& input_;
  Cells& cells_;
  SharedMemory& memory_;
  LinkWatch links_;
  Stopwatch clock_;
  io::BlockFiller filler_;
  bool may_share_ = true;  ///< With the last builder. Otherwise a copy into shared memory would be in vain.
  SourceBuffer buffer_;
  std::map<std::uint64_t, Request> requests_;  ///< By slice.
  std::optional<Beam> beam_;
  std::optional<Stopwatch> waiting_for_beam_;
  Stopwatch silence_;
  bool is_successor_ = false;                 ///< Of a source of a publisher.
  bool has_orders_ = false;                   ///< From any scheduler.
  std::optional<std::int64_t> announced_ns_;  ///< Set by this session's first order.
  std::optional<std::int64_t> gap_since_ns_;  ///< It lasts until the first hit.
  std::int64_t read_until_ns_ = -kMaxTimeNs;
  std::int64_t needed_until_ns_ = kStartOfTime;
  std::int64_t cut_until_ns_ = kStartOfTime;
};

}  // namespace

std::size_t microslice_rows(const Config& config, std::size_t bytes_per_row) {
  // Each column of a microslice costs both hops several system calls, so large ones travel faster.
  constexpr std::size_t kLeastRows = 1 << 14;
  constexpr std::size_t kRowsOfAllSources = 1 << 17;  // Half of the shortest default slice.
  // A full buffer loses whole microslices.
  constexpr std::size_t kMicroslicesInABuffer = 64;
  const std::size_t room = is_live(config) ? config.source.buffer_bytes() / bytes_per_row / kMicroslicesInABuffer
                                           : config.source.read_ahead_hits * rows_per_hit(bytes_per_row);
  return std::max(kLeastRows, std::min(room, kRowsOfAllSources * rows_per_hit(bytes_per_row) / config.farm.sources));
}

void run_source(const Config& config, std::uint32_t id) {
  const Setup setup = setup_of(config.input);
  const InputChoice choice = input_of_source(config.input, setup, id);
  const InputForm form = form_of(choice, setup);
  if (id == 0) check_units(choice, setup);
  if (is_endless(choice)) end_input_on_interrupt();
  Member member(config, proto::ROLE_SOURCE, id);
  SharedMemory memory(config.farm.shared_memory);
  io::flesnet::Borrow borrow;
  if (config.source.in_place) {
    borrow = [&memory](const io::flesnet::Timeslice& timeslice) {
      return memory.borrow(std::as_bytes(std::span(timeslice.buffer)), timeslice.buffer_descriptor, timeslice.owners);
    };
  }
  Cells cells(window_grid(setup), config.farm.slice_ns);
  io::Stream input = open_input(choice, setup,
                                {.source = id,
                                 .sources = config.farm.sources,
                                 .threads = default_threads(),
                                 .allocate = [&memory](std::size_t bytes) { return memory.allocate(bytes); },
                                 .on_timeslice = [&cells](TimeRange core) { cells.add_timeslice(core); },
                                 .own_input = !choice.sources.empty(),
                                 .borrow = borrow});

  *member.hello().mutable_windows() = proto::encode(window_grid(setup));
  member.hello().set_setup_checksum(proto::checksum_of(setup));
  if (form.digi_halo_ns)
    member.hello().set_digi_halo_ns(*form.digi_halo_ns + (config.calibration.is_on() ? kSpareHaloNs : 0));
  member.hello().set_mapping(form.mapping_text);
  *member.hello().mutable_input() = inputs_of(choice, setup, Scrutiny::kClose);
  member.hello().set_reading(describe_reading(config));
  member.hello().set_sorts(input.is_sorting());
  if (const auto warning = warning_for(choice, setup); warning && id == 0) log::warning("Note that {}", *warning);
  const auto links = links_by_source(choice, setup, form.mapping, config.farm.sources);
  // A build node has them all.
  const LinkWatch watch(id < links.size() ? links[id] : io::flesnet::expected_links(form.mapping, setup));
  Source source(config, member, input, cells, form.bytes_per_row(), memory, watch);
  member.take_part(source);
}

}  // namespace fles::farm
