#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <span>

#include "proto/wire.pb.h"
#include "reco/exec/stopwatch.hpp"
#include "services/runtime/descriptor.hpp"

namespace fles::farm {

/// A file in memory that several daemons map. shared_memory.hpp has the rules. Failures throw std::system_error.
class SharedBlock {
 public:
  using Described = proto::SharedFrames::Block;

  [[nodiscard]] static std::shared_ptr<SharedBlock> create(std::size_t bytes, Described::Kind kind);
  /// Null if it is gone. A message can make us open nothing but a block of that very name, or shared memory that the
  /// sender has open.
  [[nodiscard]] static std::shared_ptr<SharedBlock> open(const Described& described, std::uint32_t process);
  /// A producer's buffer that this process has mapped already.
  [[nodiscard]] static std::shared_ptr<SharedBlock> of_buffer(std::span<const std::byte> mapped, int descriptor);

  /// It maps the file unless that is `mapped`.
  SharedBlock(Descriptor file, std::uint64_t block_name, Described::Kind block_kind, bool own,
              std::span<const std::byte> mapped = {});
  ~SharedBlock();
  SharedBlock(const SharedBlock&) = delete;
  SharedBlock& operator=(const SharedBlock&) = delete;

  [[nodiscard]] std::span<std::byte> data() const;
  [[nodiscard]] Described describe() const;
  /// For a reader of a loan.
  [[nodiscard]] bool has_living_owner() const;

  /// For its owner: false while anybody uses it.
  [[nodiscard]] bool renew();
  /// For a reader: false if that generation is over.
  [[nodiscard]] bool use(std::uint64_t wanted);
  /// After either has returned true.
  void release();
  [[nodiscard]] double idle_seconds() const;

  const std::uint64_t name;
  const Described::Kind kind;
  const bool is_own;

 private:
  /// Only its loans tell who reads it.
  [[nodiscard]] bool is_buffer() const { return kind == Described::KIND_BUFFER; }
  [[nodiscard]] std::atomic_ref<std::uint64_t> generation() const {
    return std::atomic_ref(*reinterpret_cast<std::uint64_t*>(memory_.data()));
  }

  Descriptor file_;
  std::span<std::byte> memory_;
  bool has_mapped_;
  mutable std::mutex mutex_;
  int users_ = 0;
  Stopwatch idle_;
};

/// Its data. It calls release() in the end.
[[nodiscard]] std::shared_ptr<std::byte> lease_of(const std::shared_ptr<SharedBlock>& block);

}  // namespace fles::farm
