#include "services/store/store.hpp"

#include <fcntl.h>

#include <csignal>
#include <optional>
#include <vector>

#include "io/files/file_error.hpp"
#include "proto/result.hpp"
#include "services/monitor/totals.hpp"
#include "services/runtime/log.hpp"
#include "services/store/earlier_runs.hpp"
#include "services/store/result_file.hpp"
#include "services/transport/ledger_messages.hpp"
#include "services/transport/member.hpp"

namespace fles::farm {
namespace {

/// What a file's records say of the ledger.
struct Contents {
  std::optional<proto::Opening> opening;
  scheduler::Holdings holdings;
  proto::Totals totals;
  bool closed = false;
  proto::Handover handover;

  void add(const proto::Record& record) {
    farm::add(totals, record);
    if (record.has_opening()) opening = record.opening();
    if (record.has_result()) add(record.result(), scheduler::Reason::kNone);
    if (record.has_lost()) add(record.lost(), decode(record.lost().reason()));
    if (record.has_handover()) {
      handover = record.handover();
    } else {
      closed = record.has_closing();
    }
  }

  template <class Body>
  void add(const Body& body, scheduler::Reason reason) {
    const proto::Slice& slice = body.slice();
    holdings.add({slice.number(), {slice.since_ns(), slice.core().end_ns()}, reason, body.attempt()},
                 decode(body.settled()));
  }
};

/// Of the file that an earlier process has left, as far as it can be read.
Contents contents_of(const std::filesystem::path& path) {
  Contents contents;
  const int file = ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (file < 0) return contents;
  // That process may have died between writing and flushing, and the scheduler will rely on every record.
  ::fdatasync(Descriptor(file, path.string()).number());
  try {
    scan_result_file(path, [&](const proto::Record& record) { contents.add(record); });
  } catch (const std::runtime_error& error) {
    // A new run moves it aside, and its own run meets the fault again when it opens the file.
    log::info("The earlier file cannot be read to its end: {}", error.what());
  }
  return contents;
}

class Store final : public RoleHandler {
 public:
  Store(const Config& config, Member& member)
      : member_(member),
        workers_(Socket::listen(config.farm.interface, 0, Socket::Intake::kBulk, std::nullopt, config.access.bulk)),
        path_(result_file_path(config.output.folder, member.id())),
        contents_(contents_of(path_)) {
    member.hello().set_endpoint(workers_.endpoint());
  }

  void prepare(proto::Hello& hello) override {
    commit();
    if (!contents_.opening) return;
    proto::Holdings& holdings = *hello.mutable_holdings() = encode(contents_.holdings);
    *holdings.mutable_opening() = *contents_.opening;
    if (contents_.opening->has_provenance()) holdings.mutable_opening()->mutable_provenance()->clear_field();
    *holdings.mutable_handover() = contents_.handover;
    holdings.set_summary(contents_.totals.SerializeAsString());
    holdings.set_closed(contents_.closed);
  }

  void begin() override {
    if (file_) return;
    if (contents_.opening && contents_.opening->run() == member_.opening().run()) {
      std::uint64_t slices = 0;
      file_.emplace(path_,
                    [&](const proto::Record& record) { slices += record.has_result() || record.has_lost() ? 1 : 0; });
      if (slices != contents_.holdings.tally().slices())
        throw io::FileError(path_, "another farm has written this file");
      log::info("Going on after {} slices", slices);
      return;
    }
    if (const auto place = clear_earlier_run(path_.parent_path(), member_.start().overwrite(), member_.id(),
                                             member_.opening().stores()))
      log::info("The store files of the earlier run are now in {}", place->string());
    file_.emplace(path_);
    contents_ = {};
    proto::Record record;
    proto::Opening& opening = *record.mutable_opening() = member_.opening();
    opening.set_store(member_.id());
    opening.set_program_version(FLES_VERSION);
    append(record);
    file_->sync();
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
    if (!contents_.holdings.has(slice)) {
      append(record, received.payload.frames);
      ++member_.figures().slices;
      member_.figures().hits += proto::count_hits(message.result());
      if (message.has_result())
        member_.figures().tracks += proto::count_tracks(message.result(), received.payload.frames);
    }
    if (const auto entry = contents_.holdings.entries().find(slice); entry != contents_.holdings.entries().end()) {
      *unsynced_.emplace_back(member_.message()).mutable_committed() = acknowledgement_of(entry->second);
    }
    member_.figures().busy_seconds += watch.seconds();
    return true;
  }

  /// All records that were waiting share one flush of the disk.
  std::chrono::milliseconds work() override {
    commit();
    return kTick;
  }

  void close(const proto::Closing& closing) override {
    proto::Record record;
    *record.mutable_closing() = closing;
    append(record);
    file_.value().sync();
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
    if (handover.epoch() == contents_.handover.epoch() && handover.version() <= contents_.handover.version()) return;
    proto::Record record;
    *record.mutable_handover() = handover;
    append(record);
    file_.value().sync();
  }

  void append(const proto::Record& record, std::span<const proto::Bytes> frames = {}) {
    // In this order, because the first may refuse the record, and a failure of the second ends the store.
    contents_.add(record);
    file_.value().append(record, frames);
  }

  void commit() {
    if (unsynced_.empty()) return;
    const Stopwatch watch;
    file_.value().sync();
    unsynced_.back().mutable_committed()->set_summary(contents_.totals.SerializeAsString());
    for (const proto::Message& acknowledgement : unsynced_) member_.tell_scheduler(acknowledgement);
    unsynced_.clear();
    member_.figures().busy_seconds += watch.seconds();
  }

  Member& member_;
  Socket workers_;
  std::filesystem::path path_;
  Contents contents_;
  std::optional<ResultFileWriter> file_;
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
