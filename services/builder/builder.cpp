#include "services/builder/builder.hpp"

#include <algorithm>
#include <bit>
#include <map>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "io/flesnet/links.hpp"
#include "io/flesnet/mapping.hpp"
#include "proto/components.hpp"
#include "proto/losses.hpp"
#include "proto/result.hpp"
#include "proto/time.hpp"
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

SliceTables tables_of(const SliceData& data, const proto::Opening& opening) {
  proto::ComponentMemory memory;
  const SliceInput slice = proto::read_components(data.components, data.payload.frames, memory);
  return {slice, slice.raw.empty() ? Mapping() : io::flesnet::parse_mapping(opening.mapping(), "the run's mapping")};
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
    proto::Slice slice;
    scheduler::SourceMask missing = 0;
    std::vector<Share> shares;
    std::optional<SliceData> built;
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
    request.mutable_fetch()->set_memory_domain(memory_.domain());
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

  void collect(const Received& received) {
    const proto::Microslice& microslice = received.message.microslice();
    const std::uint64_t session = received.message.session();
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
      const SliceData part{microslice.components(), memory_.take(received)};
      proto::ComponentMemory views;
      static_cast<void>(proto::read_components(part.components, part.payload.frames, views));
      if (std::exchange(share.session, session) != session) share.parts.clear();
      share.has_grown |= share.parts.emplace(microslice.part(), part).second;
      share.complete = share.parts.size() == microslice.parts();
      if (microslice.has_input_events()) *assembly.slice.mutable_input_events() = microslice.input_events();
    }
    build_if_complete(assembly);
  }

  void build_if_complete(Assembly& assembly) {
    if (!std::ranges::all_of(assembly.shares, &Share::complete)) return;
    const Stopwatch watch;
    assembly.built = gather(assembly);
    assembly.shares.clear();
    report(assembly);
    ++member_.figures().slices;
    member_.figures().busy_seconds += watch.seconds();
  }

  /// No row is copied or even read.
  SliceData gather(Assembly& assembly) {
    const auto owners = std::make_shared<std::vector<std::shared_ptr<const void>>>();
    SliceData whole{{}, {.owner = owners}};
    Payload& all = whole.payload;
    for (const Share& share : assembly.shares) {
      for (const auto& [number, part] : share.parts) {
        whole.components.MergeFrom(part.components);
        all.frames.insert(all.frames.end(), part.payload.frames.begin(), part.payload.frames.end());
        all.digests.insert(all.digests.end(), part.payload.digests.begin(), part.payload.digests.end());
        owners->push_back(part.payload.owner);
      }
    }
    if (all.digests.size() != all.frames.size()) all.digests.clear();

    proto::ComponentMemory memory;
    SliceInput views = proto::read_components(whole.components, all.frames, memory);
    views.core = proto::decode(assembly.slice.core());
    *assembly.slice.mutable_missing_sources() = list_of(assembly.missing);
    if (assembly.missing != 0) book_missing_sources(assembly, views.rows());
    member_.figures().hits += assembly.slice.hits();
    return whole;
  }

  void book_missing_sources(Assembly& assembly, std::uint64_t rows) {
    proto::Slice& slice = assembly.slice;
    slice.set_hits(rows);
    const auto sources = static_cast<std::uint32_t>(assembly.shares.size());
    const auto missing = static_cast<std::uint32_t>(std::popcount(assembly.missing));
    const TimeRange span{slice.since_ns(), slice.core().end_ns()};
    std::vector<Loss> losses{
        {span, Loss::Effect::kIncomplete, kSourceMissing, kNoLink, rows * missing / std::max(sources - missing, 1U)}};
    if (const std::string& text = member_.opening().mapping(); !text.empty()) {
      if (!mapping_) mapping_ = io::flesnet::parse_mapping(text, "the run's mapping");
      const std::vector<std::uint32_t> source_of = io::flesnet::sources_of_links(*mapping_, sources);
      for (const std::uint16_t link : io::flesnet::expected_links(*mapping_)) {
        if ((assembly.missing & scheduler::bit_of(source_of[link])) != 0)
          losses.push_back({span, Loss::Effect::kIncomplete, kSourceMissing, link});
      }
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
  [[nodiscard]] const Assembly* find_built(std::uint64_t slice) const {
    const auto found = slices_.find(slice);
    return found != slices_.end() && found->second.built ? &found->second : nullptr;
  }

  void send(const proto::Fetch& fetch, const Peer& worker) {
    const Assembly* assembly = find_built(fetch.slice().number());
    if (assembly == nullptr) return;
    proto::Message message = member_.message();
    *message.mutable_slice_hits()->mutable_slice() = assembly->slice;
    const auto& [components, payload] = assembly->built.value();
    *message.mutable_slice_hits()->mutable_components() = components;
    if (workers_.send_to(worker, message, memory_.offer(payload, fetch.memory_domain(), message)))
      member_.figures().bytes_sent += payload.bytes();
  }

  void set_aside(const proto::Abandon& order) {
    const std::uint64_t slice = order.lost().slice().number();
    const Assembly* assembly = find_built(slice);
    if (assembly == nullptr) return;
    proto::Message message = member_.message();
    *message.mutable_lost() = order.lost();
    *message.mutable_lost()->mutable_slice() = assembly->slice;
    const auto tables = std::make_shared<const SliceTables>(tables_of(assembly->built.value(), member_.opening()));
    const Payload payload{proto::write_raw_data(tables->hits, tables->digis, *message.mutable_lost()), tables};
    stores_.to(slice % member_.opening().stores(), order.store_endpoint()).send(message, payload);
  }

  Member& member_;
  SharedMemory memory_;
  Socket workers_;
  Connections sources_;
  Connections stores_;
  std::map<std::uint64_t, Assembly> slices_;
  std::optional<Mapping> mapping_;  ///< Parsed when it is first needed.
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
