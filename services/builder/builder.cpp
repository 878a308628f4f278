#include "services/builder/builder.hpp"

#include <tbb/concurrent_queue.h>

#include <algorithm>
#include <map>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "io/slices/rows.hpp"
#include "proto/frames.hpp"
#include "services/builder/merge.hpp"
#include "services/transport/connections.hpp"
#include "services/transport/ledger_messages.hpp"
#include "services/transport/member.hpp"

namespace fles::farm {
namespace {

/// Merges into the columns of slices that are over, because fresh pages cost more than the merge.
template <class Table>
std::shared_ptr<const Table> merge_into_spare(const std::vector<Microslices>& sources) {
  constexpr std::ptrdiff_t kMostSpares = 4;
  // ZeroMQ's thread may be the last to hold a slice, even after the builder has gone.
  static const auto spares = std::make_shared<tbb::concurrent_bounded_queue<Table>>();
  Table spare;
  spares->try_pop(spare);
  return {new Table(merge_by_time(sources, std::move(spare))), [queue = spares](Table* rows) {
            if (queue->size() < kMostSpares) queue->push(std::move(*rows));
            delete rows;
          }};
}

/// The microslices of a lone source are in order of time as they are, so they need no copy.
template <class Table>
Payload string_together(std::map<std::uint32_t, Payload> parts, Figures& figures) {
  const auto owner = std::make_shared<const std::map<std::uint32_t, Payload>>(std::move(parts));
  Payload whole{.owner = owner};
  for (const auto& [number, part] : *owner) {
    whole.frames.insert(whole.frames.end(), part.frames.begin(), part.frames.end());
    whole.digests.insert(whole.digests.end(), part.digests.begin(), part.digests.end());
    figures.hits += proto::Columns<Table>::rows(part.frames);
  }
  return whole;
}

template <class Table>
Payload in_one_piece(const Payload& parts) {
  if (parts.frames.size() == proto::Columns<Table>::count()) return parts;
  const auto rows = std::make_shared<Table>();
  proto::Columns<Table>::read_parts(parts.frames, *rows);
  return {proto::frames_of(*rows), rows};
}

class Builder final : public RoleHandler {
 public:
  Builder(const Config& config, Member& member)
      : member_(member),
        workers_(Socket::listen(config.farm.interface, 0, Socket::Intake::kControl, std::nullopt, config.access.bulk)),
        sources_(Socket::Intake::kBulk, config.access.bulk),
        stores_(Socket::Intake::kControl, config.access.bulk) {
    member.hello().set_endpoint(workers_.endpoint());
  }

  void prepare(proto::Hello& /*hello*/) override { slices_.clear(); }
  void forget_below(std::uint64_t slice) override { slices_.erase(slices_.begin(), slices_.lower_bound(slice)); }

  void list(std::vector<Socket*>& sockets) override {
    sockets.push_back(&workers_);
    sources_.list(sockets);
  }

  bool handle(const Received& received) override {
    const proto::Message& message = received.message;
    if (message.has_build()) {
      obey(message.build());
    } else if (message.has_microslice()) {
      collect(message.microslice(), message.session(), received.payload);
    } else if (message.has_fetch()) {
      send(message.fetch().slice().number(), received.peer);
    } else if (message.has_abandon()) {
      set_aside(message.abandon());
    } else if (message.has_release()) {
      slices_.erase(message.release().slice());
    } else {
      return false;
    }
    return true;
  }

 private:
  /// What one source has sent of a slice.
  struct Share {
    std::string asked_at{};
    std::uint64_t session = 0;  ///< A restarted source divides its hits in another way.
    std::map<std::uint32_t, Payload> parts{};
    bool complete = false;
    bool has_grown = false;  ///< Since the last order.
  };
  struct Assembly {
    proto::Slice slice;
    scheduler::SourceMask missing = 0;
    std::vector<Share> shares;
    std::optional<Payload> built;
  };

  void obey(const proto::Build& order) {
    Assembly& assembly = slices_[order.slice().number()];
    if (assembly.built) return report(assembly);
    if (assembly.shares.empty()) {
      assembly.slice = order.slice();
      assembly.shares.resize(order.sources_size());
    }
    if (std::ssize(assembly.shares) != order.sources_size()) throw proto::FormatError("an order names other sources");
    proto::Message request = member_.message();
    *request.mutable_fetch()->mutable_slice() = order.slice();
    request.mutable_fetch()->set_with_input_events(true);
    const scheduler::SourceMask given_up = mask_of(order.slice().missing_sources());
    for (int source = 0; source < order.sources_size(); ++source) {
      Share& share = assembly.shares[source];
      if (!share.complete && (given_up & scheduler::bit_of(source)) != 0) do_without(assembly, source);
      const std::string& endpoint = order.sources(source);
      const bool is_coming = std::exchange(share.has_grown, false) && share.asked_at == endpoint;
      if (share.complete || is_coming || endpoint.empty()) continue;
      share.asked_at = endpoint;
      sources_.to(source, endpoint).send(request);
      request.mutable_fetch()->set_with_input_events(false);
    }
    build_if_complete(assembly);
  }

  static void do_without(Assembly& assembly, std::size_t source) {
    assembly.missing |= scheduler::bit_of(source);
    assembly.shares[source] = {.complete = true};
  }

  void collect(const proto::Microslice& microslice, std::uint64_t session, const Payload& payload) {
    // The answer to a repeated request may come late.
    const auto found = slices_.find(microslice.slice());
    if (found == slices_.end() || found->second.built) return;
    Assembly& assembly = found->second;
    if (microslice.source() >= assembly.shares.size() || microslice.part() >= std::max(microslice.parts(), 1U)) {
      throw proto::FormatError("nobody asked for this microslice");
    }
    Share& share = assembly.shares[microslice.source()];
    if (share.complete) return;
    if (microslice.parts() == 0) {
      do_without(assembly, microslice.source());
    } else {
      static_cast<void>(member_.carries_digis() ? proto::Columns<Digis>::rows(payload.frames)
                                                : proto::Columns<Hits>::rows(payload.frames));
      if (std::exchange(share.session, session) != session) share.parts.clear();
      share.has_grown |= share.parts.emplace(microslice.part(), payload).second;
      share.complete = share.parts.size() == microslice.parts();
      if (microslice.has_input_events()) *assembly.slice.mutable_input_events() = microslice.input_events();
    }
    build_if_complete(assembly);
  }

  void build_if_complete(Assembly& assembly) {
    if (!std::ranges::all_of(assembly.shares, &Share::complete)) return;
    const Stopwatch watch;
    assembly.built = member_.carries_digis() ? merge<Digis>(assembly) : merge<Hits>(assembly);
    assembly.shares.clear();
    report(assembly);
    ++member_.figures().slices;
    member_.figures().busy_seconds += watch.seconds();
  }

  template <class Table>
  Payload merge(Assembly& assembly) {
    if (assembly.shares.size() == 1 && assembly.missing == 0) {
      assembly.slice.clear_missing_sources();
      return string_together<Table>(std::move(assembly.shares.front().parts), member_.figures());
    }
    std::vector<Microslices> sources;
    for (const Share& share : assembly.shares) {
      Microslices& microslices = sources.emplace_back();
      for (const auto& [number, part] : share.parts) microslices.push_back(part.frames);
    }
    const auto rows = merge_into_spare<Table>(sources);
    proto::Slice& slice = assembly.slice;
    *slice.mutable_missing_sources() = list_of(assembly.missing);
    if (assembly.missing != 0) {
      slice.set_hits(io::first_row_from(*rows, slice.core().end_ns()) -
                     io::first_row_from(*rows, slice.core().begin_ns()));
    }
    member_.figures().hits += rows->size();
    return {proto::frames_of(*rows), rows};
  }

  void report(const Assembly& assembly) {
    proto::Message message = member_.message();
    proto::Built& built = *message.mutable_built();
    built.set_slice(assembly.slice.number());
    built.set_bytes(assembly.built.value().bytes());
    *built.mutable_missing_sources() = assembly.slice.missing_sources();
    member_.tell_scheduler(message);
  }

  /// Null if it has been released meanwhile.
  [[nodiscard]] const Assembly* find_built(std::uint64_t slice) const {
    const auto found = slices_.find(slice);
    return found != slices_.end() && found->second.built ? &found->second : nullptr;
  }

  void send(std::uint64_t slice, const Peer& worker) {
    const Assembly* assembly = find_built(slice);
    if (assembly == nullptr) return;
    proto::Message message = member_.message();
    *message.mutable_slice_hits()->mutable_slice() = assembly->slice;
    const Payload& hits = assembly->built.value();
    if (workers_.send_to(worker, message, hits)) member_.figures().bytes_sent += hits.bytes();
  }

  void set_aside(const proto::Abandon& order) {
    const std::uint64_t slice = order.lost().slice().number();
    const Assembly* assembly = find_built(slice);
    if (assembly == nullptr) return;
    proto::Message message = member_.message();
    *message.mutable_lost() = order.lost();
    *message.mutable_lost()->mutable_slice() = assembly->slice;
    const auto join = member_.carries_digis() ? in_one_piece<Digis> : in_one_piece<Hits>;
    stores_.to(slice % member_.opening().stores(), order.store_endpoint()).send(message, join(assembly->built.value()));
  }

  Member& member_;
  Socket workers_;
  Connections sources_;
  Connections stores_;
  std::map<std::uint64_t, Assembly> slices_;
};

}  // namespace

void run_builder(const Config& config, std::uint32_t id) {
  Member member(config, proto::ROLE_BUILDER, id);
  member.hello().set_slots(config.builder.slots);
  member.hello().set_bytes(config.builder.bytes());
  member.hello().set_sub_farm(config.builder.sub_farm);
  Builder builder(config, member);
  member.take_part(builder);
}

}  // namespace fles::farm
