#include "services/builder/builder.hpp"

#include <algorithm>
#include <map>
#include <memory>
#include <optional>
#include <ranges>
#include <utility>
#include <vector>

#include "io/flesnet/mapping.hpp"
#include "proto/components.hpp"
#include "proto/losses.hpp"
#include "proto/result.hpp"
#include "proto/time.hpp"
#include "services/runtime/conditions.hpp"
#include "services/runtime/slice_tables.hpp"
#include "services/transport/connections.hpp"
#include "services/transport/ledger_messages.hpp"
#include "services/transport/member.hpp"
#include "services/transport/shared_memory.hpp"

namespace fles::farm {
namespace {

/// Components with their frames.
struct SliceData {
  proto::ComponentList components;
  Payload payload;
};

SliceTables tables_of(const SliceData& data, const proto::Opening& opening, const io::Conditions* conditions) {
  proto::ComponentMemory memory;
  const SliceInput slice = proto::read_components(data.components, data.payload.frames, memory);
  if (slice.raw.empty()) return {slice, Mapping()};
  const Mapping mapping = io::flesnet::parse_mapping(opening.mapping(), "the run's mapping");
  return {slice, conditions == nullptr ? mapping : mapping_under(*conditions, mapping)};
}

class Builder final : public RoleHandler {
 public:
  Builder(const Config& config, Member& member)
      : member_(member),
        memory_(config.farm.shared_memory),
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
      collect(received);
    } else if (message.has_fetch()) {
      send(message.fetch(), received.peer);
    } else if (message.has_abandon()) {
      set_aside(message.abandon());
    } else if (message.has_release()) {
      slices_.erase(message.release().slice());
    } else {
      return false;
    }
    return true;
  }

  std::chrono::milliseconds work() override {
    memory_.tidy();
    return kTick;
  }

 private:
  /// What one source has sent of a slice.
  struct Share {
    std::string asked_at{};
    std::uint64_t session = 0;  ///< A restarted source divides its hits in another way.
    std::map<std::uint32_t, SliceData> parts{};
    bool complete = false;
    bool has_grown = false;  ///< Since the last order.
  };
  struct Assembly {
    proto::Slice ordered;  ///< Before any source was missed.
    proto::Slice slice;
    bool estimated = false;
    scheduler::Sources missing;
    std::map<scheduler::Id, Share> shares;
    std::optional<SliceData> built;
  };

  void obey(const proto::Build& order) {
    Assembly& assembly = slices_[order.slice().number()];
    if (assembly.built) return report(assembly);
    if (assembly.shares.empty()) {
      assembly.ordered = order.slice();
      assembly.estimated = order.estimated();
      for (const auto& [source, endpoint] : order.sources()) assembly.shares[source];
    }
    proto::Message request = member_.message();
    // The sources need no more, and a slice's losses may be many.
    proto::Slice& wanted = *request.mutable_fetch()->mutable_slice();
    wanted.set_number(order.slice().number());
    *wanted.mutable_core() = order.slice().core();
    request.mutable_fetch()->set_with_input_events(true);
    request.mutable_fetch()->set_memory_domain(memory_.domain());
    const scheduler::Sources given_up = set_of(order.slice().missing_sources());
    for (auto& [source, share] : assembly.shares) {
      if (!order.sources().contains(source)) throw proto::FormatError("an order names other sources");
      if (!share.complete && given_up.contains(source)) do_without(assembly, source);
      const std::string& endpoint = order.sources().at(source);
      const bool is_coming = std::exchange(share.has_grown, false) && share.asked_at == endpoint;
      if (share.complete || is_coming || endpoint.empty()) continue;
      share.asked_at = endpoint;
      sources_.to(source, endpoint).send(request);
      request.mutable_fetch()->set_with_input_events(false);
    }
    build_if_complete(assembly);
  }

  static void do_without(Assembly& assembly, scheduler::Id source) {
    assembly.missing.insert(source);
    assembly.shares[source] = {.complete = true};
  }

  void collect(const Received& received) {
    const proto::Microslice& microslice = received.message.microslice();
    const std::uint64_t session = received.message.session();
    // The answer to a repeated request may come late.
    const auto found = slices_.find(microslice.slice());
    if (found == slices_.end() || found->second.built) return;
    Assembly& assembly = found->second;
    if (!assembly.shares.contains(microslice.source()) || microslice.part() >= std::max(microslice.parts(), 1U)) {
      throw proto::FormatError("nobody asked for this microslice");
    }
    Share& share = assembly.shares[microslice.source()];
    if (share.complete) return;
    if (microslice.parts() == 0) {
      do_without(assembly, microslice.source());
    } else {
      const SliceData part{microslice.components(), memory_.take(received)};
      proto::ComponentMemory views;
      static_cast<void>(proto::read_components(part.components, part.payload.frames, views));
      if (std::exchange(share.session, session) != session) share.parts.clear();
      share.has_grown |= share.parts.emplace(microslice.part(), part).second;
      share.complete = share.parts.size() == microslice.parts();
      if (microslice.has_input_events()) *assembly.ordered.mutable_input_events() = microslice.input_events();
    }
    build_if_complete(assembly);
  }

  void build_if_complete(Assembly& assembly) {
    if (!std::ranges::all_of(std::views::values(assembly.shares), &Share::complete)) return;
    const Stopwatch watch;
    assembly.built = gather(assembly);
    report(assembly);
    member_.figures().hits += assembly.slice.hits();
    ++member_.figures().slices;
    member_.figures().busy_seconds += watch.seconds();
  }

  /// No row is copied or even read.
  SliceData gather(Assembly& assembly) {
    const auto owners = std::make_shared<std::vector<std::shared_ptr<const void>>>();
    SliceData whole{{}, {.owner = owners}};
    assembly.slice = assembly.ordered;
    Payload& all = whole.payload;
    for (const auto& [source, share] : assembly.shares) {
      for (const auto& [number, part] : share.parts) {
        whole.components.MergeFrom(part.components);
        all.frames.insert(all.frames.end(), part.payload.frames.begin(), part.payload.frames.end());
        all.digests.insert(all.digests.end(), part.payload.digests.begin(), part.payload.digests.end());
        owners->push_back(part.payload.owner);
        std::ranges::copy_if(part.payload.loans, std::back_inserter(all.loans),
                             [&](const auto& loan) { return std::ranges::count(all.loans, loan) == 0; });
      }
    }
    if (all.digests.size() != all.frames.size()) all.digests.clear();

    proto::ComponentMemory memory;
    SliceInput views = proto::read_components(whole.components, all.frames, memory);
    views.core = proto::decode(assembly.slice.core());
    *assembly.slice.mutable_missing_sources() = list_of(assembly.missing);
    if (assembly.estimated || !assembly.missing.empty()) assembly.slice.set_hits(views.rows());
    if (!assembly.missing.empty()) book_missing_sources(assembly);
    return whole;
  }

  void book_missing_sources(Assembly& assembly) const {
    proto::Slice& slice = assembly.slice;
    const std::size_t missing = assembly.missing.size();
    const std::size_t present = std::max<std::size_t>(assembly.shares.size() - missing, 1);
    const TimeRange span{slice.since_ns(), slice.core().end_ns()};
    std::vector<Loss> losses{
        {span, Loss::Effect::kIncomplete, kSourceMissing, kNoLink, slice.hits() * missing / present}};
    for (const scheduler::Id source : assembly.missing) {
      if (std::cmp_greater_equal(source, member_.start().links_size())) continue;
      for (const std::uint32_t link : member_.start().links(static_cast<int>(source)).eq_ids())
        losses.push_back({span, Loss::Effect::kIncomplete, kSourceMissing, static_cast<std::int32_t>(link)});
    }
    proto::append(*slice.mutable_losses(), losses);
  }

  void report(const Assembly& assembly) {
    proto::Message message = member_.message();
    proto::Built& built = *message.mutable_built();
    built.set_slice(assembly.slice.number());
    built.set_bytes(assembly.built.value().payload.bytes());
    *built.mutable_missing_sources() = assembly.slice.missing_sources();
    member_.tell_scheduler(message);
  }

  /// Null if it has been released meanwhile.
  [[nodiscard]] const Assembly* find_built(std::uint64_t slice) {
    const auto found = slices_.find(slice);
    if (found == slices_.end() || !found->second.built) return nullptr;
    Assembly& assembly = found->second;
    if (is_intact(assembly.built.value().payload)) return &assembly;
    // What a dead source had borrowed is its producer's again.
    const auto is_gone = [](const auto& part) { return !is_intact(part.second.payload); };
    for (const auto& [source, share] : assembly.shares) {
      if (std::ranges::any_of(share.parts, is_gone)) do_without(assembly, source);
    }
    assembly.built = gather(assembly);
    return &assembly;
  }

  void send(const proto::Fetch& fetch, const Peer& worker) {
    const Assembly* assembly = find_built(fetch.slice().number());
    if (assembly == nullptr) return;
    proto::Message message = member_.message();
    *message.mutable_slice_hits()->mutable_slice() = assembly->slice;
    const auto& [components, payload] = assembly->built.value();
    *message.mutable_slice_hits()->mutable_components() = components;
    Payload offered = memory_.offer(payload, fetch.memory_domain(), message);
    // Borrowed frames that change after this fail their checksum.
    if (!offered.loans.empty()) offered.digests = proto::digests_of(offered.frames);
    if (is_intact(offered) && workers_.send_to(worker, message, offered))
      member_.figures().bytes_sent += payload.bytes();
  }

  void set_aside(const proto::Abandon& order) {
    const std::uint64_t slice = order.lost().slice().number();
    const Assembly* assembly = find_built(slice);
    if (assembly == nullptr) return;
    proto::Message message = member_.message();
    *message.mutable_lost() = order.lost();
    *message.mutable_lost()->mutable_slice() = assembly->slice;
    const auto tables = std::make_shared<const SliceTables>(
        tables_of(assembly->built.value(), member_.opening(), member_.conditions_of(order.lost().slice()).get()));
    if (!is_intact(assembly->built.value().payload)) return;
    const Payload payload{proto::write_raw_data(tables->hits, tables->digis, *message.mutable_lost()), tables};
    stores_.to(order.store(), order.store_endpoint()).send(message, payload);
  }

  Member& member_;
  SharedMemory memory_;
  Socket workers_;
  Connections sources_;
  Connections stores_;
  std::map<std::uint64_t, Assembly> slices_;
};

}  // namespace

void run_builder(const Config& config, std::uint32_t id) {
  Member member(config, proto::ROLE_BUILDER, id);
  constexpr std::uint32_t kSlots = 64;
  member.hello().set_slots(config.builder.slots.value_or(kSlots));
  member.hello().set_bytes(config.builder.bytes());
  member.hello().set_sub_farm(config.builder.sub_farm);
  Builder builder(config, member);
  member.take_part(builder);
}

}  // namespace fles::farm
