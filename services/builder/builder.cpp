#include "services/builder/builder.hpp"

#include <map>
#include <memory>
#include <vector>

#include "proto/frames.hpp"
#include "services/builder/merge.hpp"
#include "services/transport/member.hpp"

namespace fles::farm {
namespace {

class Builder {
 public:
  Builder(Member& member, Socket workers)
      : member_(member), sockets_(connect_all(member.start().sources(), Socket::Intake::kBulk)) {
    sockets_.push_back(std::move(workers));
  }

  void serve() {
    while (member_.running()) {
      if (const auto received = member_.receive(sockets_, Member::Wait::kUpToATick)) handle(*received);
    }
  }

 private:
  /// A slice whose microslices are coming in.
  struct Assembly {
    std::vector<Microslices> sources;
    std::vector<std::shared_ptr<const void>> owners{};
    std::size_t sources_complete = 0;
  };

  [[nodiscard]] std::span<Socket> sources() { return std::span(sockets_).first(sockets_.size() - 1); }
  [[nodiscard]] Socket& workers() { return sockets_.back(); }

  void handle(const Received& received) {
    const proto::Message& message = received.message;
    if (message.has_build()) {
      fetch(message.build().slice());
    } else if (message.has_microslice()) {
      collect(message.microslice(), received.payload);
    } else if (message.has_fetch()) {
      send(message.fetch(), received.peer);
    } else if (message.has_release()) {
      built_.erase(message.release().slice());
      input_events_.erase(message.release().slice());
    } else {
      member_.refuse("it is not meant for a builder");
    }
  }

  void fetch(const proto::Slice& slice) {
    assemblies_.try_emplace(slice.number(), Assembly{std::vector<Microslices>(sources().size())});
    proto::Message message = member_.message();
    *message.mutable_fetch()->mutable_slice() = slice;
    for (Socket& source : sources()) source.send(message);
  }

  void collect(const proto::Microslice& microslice, const Payload& payload) {
    const auto found = assemblies_.find(microslice.slice());
    if (found == assemblies_.end() || microslice.source() >= sources().size()) {
      return member_.refuse("nobody asked for this microslice");
    }
    Assembly& assembly = found->second;
    assembly.sources[microslice.source()].push_back(payload.frames);
    assembly.owners.push_back(payload.owner);
    if (microslice.has_input_events()) input_events_[microslice.slice()] = microslice.input_events();
    if (microslice.last() && ++assembly.sources_complete == sources().size()) {
      build(microslice.slice(), assembly);
      assemblies_.erase(found);
    }
  }

  template <class Table>
  Payload merge(const Assembly& assembly) {
    const auto rows = std::make_shared<const Table>(merge_by_time<Table>(assembly.sources));
    member_.figures().hits += rows->size();
    return {proto::frames_of(*rows), rows};
  }

  void build(std::uint64_t slice, const Assembly& assembly) {
    const Stopwatch watch;
    const Payload& payload = built_[slice] = member_.carries_digis() ? merge<Digis>(assembly) : merge<Hits>(assembly);

    proto::Message message = member_.message();
    message.mutable_built()->set_slice(slice);
    message.mutable_built()->set_bytes(payload.bytes());
    member_.tell_scheduler(message);

    ++member_.figures().slices;
    member_.figures().busy_seconds += watch.seconds();
  }

  void send(const proto::Fetch& request, const Peer& worker) {
    const auto found = built_.find(request.slice().number());
    if (found == built_.end()) return member_.refuse("it asks for a slice that is not here");
    proto::Message message = member_.message();
    *message.mutable_slice_hits()->mutable_slice() = request.slice();
    message.mutable_slice_hits()->set_attempt(request.attempt());
    if (const auto events = input_events_.find(found->first); events != input_events_.end()) {
      *message.mutable_slice_hits()->mutable_slice()->mutable_input_events() = events->second;
    }
    if (workers().send_to(worker, message, found->second)) member_.figures().bytes_sent += found->second.bytes();
  }

  Member& member_;
  std::vector<Socket> sockets_;  ///< One to each source, and last the one for workers.
  std::map<std::uint64_t, Assembly> assemblies_;
  std::map<std::uint64_t, Payload> built_;
  std::map<std::uint64_t, proto::EventNumbers> input_events_;  ///< By slice, if the hits came without times.
};

}  // namespace

void run_builder(const Config& config, std::uint32_t id) {
  Socket workers = Socket::listen(config.farm.interface, 0, Socket::Intake::kControl);
  Member member(config, proto::ROLE_BUILDER, id);
  member.hello().set_endpoint(workers.endpoint());
  member.hello().set_slots(config.builder.slots);
  member.hello().set_bytes(config.builder.bytes());
  member.take_part([&] { Builder(member, std::move(workers)).serve(); });
}

}  // namespace fles::farm
