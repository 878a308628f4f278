#include "services/store/store.hpp"

#include <csignal>
#include <optional>
#include <vector>

#include "proto/result.hpp"
#include "services/runtime/log.hpp"
#include "services/store/disk_watch.hpp"
#include "services/store/earlier_runs.hpp"
#include "services/store/ledger_entry.hpp"
#include "services/store/series_writer.hpp"
#include "services/transport/ledger_messages.hpp"
#include "services/transport/member.hpp"

namespace fles::farm {
namespace {

constexpr std::uint64_t kBytesPerMb = 1'000'000;

class Store final : public RoleHandler {
 public:
  Store(const Config& config, Member& member)
      : member_(member),
        workers_(Socket::listen(config.farm.interface, 0, Socket::Intake::kBulk, std::nullopt, config.access.bulk)),
        series_{config.output.folder, member.id()},
        file_bytes_(config.store.file_mb * kBytesPerMb),
        earlier_(read_earlier_files(series_)),
        disk_(config.store.least_free_mb * kBytesPerMb) {
    // A new run moves them aside, and their own run fails with this when it begins.
    if (!earlier_.fault.empty()) log::info("The earlier files cannot be read to their end: {}", earlier_.fault);
    member.hello().set_endpoint(workers_.endpoint());
  }

  void prepare(proto::Hello& hello) override {
    commit();
    if (!contents().opening) return;
    *hello.mutable_holdings() = contents().state();
    *hello.mutable_holdings()->mutable_opening() = contents().short_opening();
  }

  void begin() override {
    if (files_) return;
    if (contents().opening && contents().opening->run() == member_.opening().run()) {
      log::info("Going on after {} slices", contents().holdings.tally().slices());
    } else {
      earlier_ = {};
      if (const auto place =
              clear_earlier_run(series_.folder, member_.start().overwrite(), member_.id(), member_.opening().stores()))
        log::info("The store files of the earlier run are now in {}", place->string());
    }
    proto::Opening opening = member_.opening();
    opening.set_store(member_.id());
    opening.set_program_version(FLES_VERSION);
    files_.emplace(series_, earlier_, std::move(opening), file_bytes_);
    earlier_ = {};
  }

  void list(std::vector<Socket*>& sockets) override { sockets.push_back(&workers_); }

  bool handle(const Received& received) override {
    const Stopwatch watch;
    const proto::Message& message = received.message;
    if (message.has_handover()) {
      keep(message.handover());
      return true;
    }
    const std::uint64_t slice = (message.has_lost() ? message.lost().slice() : message.result().slice()).number();
    if (!message.has_result() && !message.has_lost()) return false;

    proto::Record record;
    if (message.has_result()) {
      proto::check_result(*record.mutable_result() = message.result(), received.payload.frames,
                          member_.opening().legend());
    } else {
      check(*record.mutable_lost() = message.lost(), received.payload.frames);
    }
    // The first record of a slice counts. A later one may mean that its acknowledgement was lost.
    if (!contents().holdings.has(slice)) {
      files_.value().append(record, received.payload.frames, member_.conditions_of(slice_of(record)).get());
      ++member_.figures().slices;
      member_.figures().hits += proto::count_hits(message.result());
      if (message.has_result())
        member_.figures().tracks += proto::count_tracks(message.result(), received.payload.frames);
    }
    if (const auto entry = contents().holdings.entries().find(slice); entry != contents().holdings.entries().end()) {
      *unsynced_.emplace_back(member_.message()).mutable_committed() = acknowledgement_of(entry->second);
    }
    member_.figures().busy_seconds += watch.seconds();
    return true;
  }

  /// All records that were waiting share one flush of the disk.
  std::chrono::milliseconds work() override {
    commit();
    watch_disk();
    return kTick;
  }

  void close(const proto::Closing& closing) override {
    proto::Record record;
    *record.mutable_closing() = closing;
    files_.value().append(record);
    files_.value().close();
  }

 private:
  static void check(const proto::LostSlice& lost, const proto::Frames& frames) {
    const scheduler::Outcome outcome = outcome_of(decode(lost.reason()));
    if (outcome == scheduler::Outcome::kDone || encode(outcome) != lost.outcome()) {
      throw proto::FormatError("a lost slice's outcome does not fit its reason");
    }
    if (outcome == scheduler::Outcome::kFailed) {
      Hits hits;
      Digis digis;
      proto::read_raw_data(lost, frames, hits, digis);
    } else if (!frames.empty()) {
      throw proto::FormatError("a dropped slice comes with frames");
    }
  }

  void keep(const proto::Handover& handover) {
    if (handover.epoch() == contents().handover.epoch() && handover.version() <= contents().handover.version()) return;
    proto::Record record;
    *record.mutable_handover() = handover;
    files_.value().append(record);
    files_.value().sync();
  }

  [[nodiscard]] const Contents& contents() const { return files_ ? files_->contents() : earlier_.all; }

  void watch_disk() {
    constexpr double kSecondsPerLook = 1;
    const double seconds = age_.seconds();
    if (seconds < next_look_s_) return;
    std::error_code absent;
    const std::uint64_t free_bytes = std::filesystem::space(series_.folder, absent).available;
    if (absent) return;
    next_look_s_ = seconds + kSecondsPerLook;
    const DiskWatch::Verdict verdict = disk_.judge({seconds, free_bytes, files_ ? files_->bytes_written() : 0});
    const auto report = std::make_shared<proto::Report>();
    report->set_disk_free_bytes(free_bytes);
    report->set_disk_is_low(verdict.is_low);
    member_.figures().of_role = report;
    if (!verdict.is_worth_a_warning || seconds < next_warning_s_) return;
    next_warning_s_ = seconds + DiskWatch::kRateSeconds;
    log::warning("The disk of {} is low: {} MB are free{}", series_.folder.string(), free_bytes / kBytesPerMb,
                 verdict.seconds_left ? fmt::format(", which last {:.0f} s at this rate", *verdict.seconds_left) : "");
  }

  void commit() {
    if (unsynced_.empty()) return;
    const Stopwatch watch;
    files_.value().sync();
    unsynced_.back().mutable_committed()->set_summary(contents().totals.SerializeAsString());
    for (const proto::Message& acknowledgement : unsynced_) member_.tell_scheduler(acknowledgement);
    unsynced_.clear();
    member_.figures().busy_seconds += watch.seconds();
  }

  Member& member_;
  Socket workers_;
  Series series_;
  std::uint64_t file_bytes_;
  EarlierFiles earlier_;  ///< Until the run begins.
  std::optional<SeriesWriter> files_;
  DiskWatch disk_;
  Stopwatch age_;
  double next_look_s_ = 0;
  double next_warning_s_ = 0;
  std::vector<proto::Message> unsynced_;
};

}  // namespace

void run_store(const Config& config, std::uint32_t id) {
  // A limit on the size of files is then an error like a full disk.
  std::signal(SIGXFSZ, SIG_IGN);
  Member member(config, proto::ROLE_STORE, id);
  Store store(config, member);
  member.take_part(store);
}

}  // namespace fles::farm
