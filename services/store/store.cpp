#include "services/store/store.hpp"

#include <vector>

#include "proto/result.hpp"
#include "scheduler/range_set.hpp"
#include "services/store/result_file.hpp"
#include "services/transport/member.hpp"

namespace fles::farm {
namespace {

class Store {
 public:
  Store(Member& member, Socket& workers, const std::filesystem::path& folder)
      : member_(member),
        workers_(workers),
        stores_(static_cast<std::uint32_t>(member.start().stores_size())),
        file_(result_file_path(folder, member.id())) {}

  void serve() {
    write_opening();
    while (member_.running()) {
      // All results that are waiting share one flush of the disk.
      const auto wait = unsynced_.empty() ? Member::Wait::kUpToATick : Member::Wait::kNo;
      if (const auto received = member_.receive({&workers_, 1}, wait)) {
        handle(*received);
      } else if (!unsynced_.empty()) {
        commit();
      }
    }
    write_closing();
  }

 private:
  void write_opening() {
    proto::Record record;
    proto::Opening& opening = *record.mutable_opening();
    opening.set_run(member_.message().run());
    opening.set_store(member_.id());
    opening.set_stores(stores_);
    *opening.mutable_windows() = member_.start().windows();
    *opening.mutable_legend() = member_.start().legend();
    if (member_.carries_digis()) opening.set_digi_halo_ns(member_.start().digi_halo_ns());
    opening.set_program_version(FLES_VERSION);
    file_.append(record);
  }

  void handle(const Received& received) {
    const proto::SliceResult& result = received.message.result();
    const std::uint64_t number = result.slice().number();
    if (!received.message.has_result() || number % stores_ != member_.id() || number >= kMaxTimeNs) {
      return member_.refuse("it is not meant for this store");
    }
    const auto place = static_cast<std::int64_t>(number / stores_);
    if (written_.overlaps({place, place + 1})) return member_.refuse("the slice has a result already");
    write(result, received.payload);
    written_.insert({place, place + 1});
  }

  void write(const proto::SliceResult& result, const Payload& payload) {
    const Stopwatch watch;
    proto::check_result(result, payload.frames, member_.start().legend());
    proto::Record record;
    *record.mutable_result() = result;
    file_.append(record, payload.frames);

    proto::Committed& acknowledgement = *unsynced_.emplace_back(member_.message()).mutable_committed();
    acknowledgement.set_slice(result.slice().number());
    acknowledgement.set_attempt(result.attempt());
    *acknowledgement.mutable_counts() = result.counts();
    acknowledgement.set_hits(proto::count_hits(result));
    acknowledgement.set_candidates(result.candidates());
    acknowledgement.set_windows_flagged(proto::count_flagged_windows(payload.frames));

    ++member_.figures().slices;
    member_.figures().hits += proto::count_hits(result);
    member_.figures().tracks += proto::count_tracks(payload.frames);
    member_.figures().busy_seconds += watch.seconds();
  }

  void commit() {
    const Stopwatch watch;
    file_.sync();
    for (const proto::Message& acknowledgement : unsynced_) member_.tell_scheduler(acknowledgement);
    unsynced_.clear();
    member_.figures().busy_seconds += watch.seconds();
  }

  void write_closing() {
    proto::Record record;
    *record.mutable_closing() = member_.closing();
    file_.append(record);
    file_.sync();
  }

  Member& member_;
  Socket& workers_;
  std::uint32_t stores_;
  ResultFileWriter file_;
  scheduler::RangeSet written_;  ///< Counts this store's slices alone, so that they form one range.
  std::vector<proto::Message> unsynced_;
};

}  // namespace

void run_store(const Config& config, std::uint32_t id) {
  Socket workers = Socket::listen(config.farm.interface, 0, Socket::Intake::kBulk);
  Member member(config, proto::ROLE_STORE, id);
  member.hello().set_endpoint(workers.endpoint());
  member.take_part([&] { Store(member, workers, config.output.folder).serve(); });
}

}  // namespace fles::farm
