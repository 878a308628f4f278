#include "services/transport/shared_memory.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <system_error>
#include <utility>

#include "reco/data/column.hpp"
#include "services/runtime/log.hpp"
#include "services/transport/shared_block.hpp"

namespace fles::farm {
namespace {

constexpr double kLongestIdleSeconds = 2;
constexpr std::size_t kLeastBlockBytes = 4096;

/// The same boot, user and numbering of processes.
std::string own_domain() {
  std::string boot;
  std::ifstream("/proc/sys/kernel/random/boot_id") >> boot;
  std::error_code error;
  const std::filesystem::path processes = std::filesystem::read_symlink("/proc/self/ns/pid", error);
  return boot.empty() || error ? "" : fmt::format("{} {} {}", boot, processes.string(), ::geteuid());
}

}  // namespace

bool is_intact(const Payload& payload) { return std::ranges::all_of(payload.loans, &SharedBlock::has_living_owner); }

SharedMemory::SharedMemory(bool enabled) {
  if (!enabled) return;
  domain_ = own_domain();
  try {
    if (domain_.empty()) throw std::runtime_error("/proc does not tell which host this is");
    const std::shared_ptr<SharedBlock> probe = SharedBlock::create(kLeastBlockBytes, SharedBlock::Described::KIND_DATA);
    const std::shared_ptr<SharedBlock> again = SharedBlock::open(probe->describe(), ::getpid());
    if (!again || !again->use(0) || probe->renew())
      throw std::runtime_error("this system cannot open or lock it through /proc");
  } catch (const std::runtime_error& error) {
    give_up(error.what());
  }
}

void SharedMemory::give_up(const std::string& cause) {
  log::warning("Using TCP in place of shared memory: {}", cause);
  domain_.clear();
}

std::shared_ptr<std::byte> SharedMemory::allocate(std::size_t bytes) {
  for (const auto& [address, block] : by_address_) {
    if (block->is_own && block->data().size() == bytes && block->renew()) return lease_of(block);
  }
  try {
    if (!domain_.empty()) {
      const std::shared_ptr<SharedBlock> block = SharedBlock::create(bytes, SharedBlock::Described::KIND_DATA);
      if (block->renew()) return lease_of(by_address_[block->data().data()] = block);
    }
  } catch (const std::system_error& error) {
    give_up(error.what());
  }
  const auto own = std::make_shared<Column<std::byte>>(bytes);
  return {own, own->data()};
}

std::shared_ptr<const void> SharedMemory::borrow(proto::Bytes buffer, int descriptor,
                                                 const std::vector<std::shared_ptr<const void>>& owners) {
  // Of the eight timeslices that a source may hold, the others are needed to put them in order.
  constexpr std::size_t kMostLoans = 4;
  end_loans();
  auto loan = std::ranges::find_if(loans_, [](const Loan& each) { return each.owners.empty(); });
  if (loan == loans_.end() && loans_.size() == kMostLoans) return nullptr;
  if (loan == loans_.end()) loan = loans_.insert(loans_.end(), Loan{});
  try {
    if (!domain_.empty()) {
      if (!loan->block) loan->block = SharedBlock::create(kLeastBlockBytes, SharedBlock::Described::KIND_LOAN);
      if (!by_address_.contains(buffer.data())) by_address_[buffer.data()] = SharedBlock::of_buffer(buffer, descriptor);
    }
  } catch (const std::system_error& error) {
    give_up(error.what());
  }
  loan->owners = owners;
  if (const auto known = by_address_.find(buffer.data()); known != by_address_.end() && known->second->use(0))
    loan->owners.push_back(lease_of(known->second));
  // Its users may outlast this object.
  const auto token = std::make_shared<const std::vector<std::shared_ptr<const void>>>(owners);
  loan->in_use = token;
  return token;
}

void SharedMemory::end_loans() {
  for (Loan& loan : loans_) {
    if (loan.owners.empty() || !loan.in_use.expired() || (loan.block && !loan.block->renew())) continue;
    if (loan.block) loan.block->release();
    loan.owners.clear();
    // The mapping may end with the last loan, and other memory come to lie there.
    std::erase_if(by_address_, [](const auto& entry) {
      return entry.second->kind == SharedBlock::Described::KIND_BUFFER && entry.second.use_count() == 1;
    });
  }
}

Payload SharedMemory::offer(Payload payload, const std::string& peer_domain, proto::Message& message) const {
  message.clear_shared();
  if (domain_.empty() || peer_domain != domain_) return payload;
  std::map<const SharedBlock*, std::uint32_t> numbers;
  bool is_borrowed = false;
  for (std::uint32_t index = 0; index < payload.frames.size(); ++index) {
    proto::Bytes& frame = payload.frames[index];
    const auto behind = by_address_.upper_bound(frame.data());
    if (frame.empty() || behind == by_address_.begin()) continue;
    const SharedBlock& block = *std::prev(behind)->second;
    const std::uintptr_t offset =
        reinterpret_cast<std::uintptr_t>(frame.data()) - reinterpret_cast<std::uintptr_t>(block.data().data());
    if (offset + frame.size() > block.data().size()) continue;

    proto::SharedFrames& shared = *message.mutable_shared();
    const auto [number, is_new] = numbers.try_emplace(&block, numbers.size());
    if (is_new) *shared.add_blocks() = block.describe();
    is_borrowed |= block.kind == SharedBlock::Described::KIND_BUFFER;
    proto::SharedFrames::Frame& place = *shared.add_frames();
    place.set_index(index);
    place.set_block(number->second);
    place.set_offset(offset);
    place.set_size(std::exchange(frame, {}).size());
  }
  if (numbers.empty()) return payload;
  message.mutable_shared()->set_process(::getpid());
  payload.digests.clear();
  if (!is_borrowed) return payload;
  // A source does not know which of its few loans these frames need.
  for (const Loan& loan : loans_) {
    if (loan.block && !loan.in_use.expired()) *message.mutable_shared()->add_blocks() = loan.block->describe();
  }
  for (const std::shared_ptr<SharedBlock>& loan : payload.loans)
    *message.mutable_shared()->add_blocks() = loan->describe();
  return payload;
}

Payload SharedMemory::take(const Received& received) {
  if (!received.message.has_shared()) return received.payload;
  if (domain_.empty()) throw proto::FormatError("nobody asked for shared memory");
  const proto::SharedFrames& shared = received.message.shared();
  const auto owners = std::make_shared<std::vector<std::shared_ptr<const void>>>(1, received.payload.owner);
  Payload payload{received.payload.frames, owners};
  std::vector<proto::Bytes> blocks;
  for (const proto::SharedFrames::Block& described : shared.blocks()) {
    const std::shared_ptr<SharedBlock> block = find(described, shared.process());
    if (!block || !block->use(described.generation())) throw proto::FormatError("its shared memory is gone");
    owners->push_back(lease_of(block));
    blocks.emplace_back(block->data());
    if (block->kind == SharedBlock::Described::KIND_LOAN) payload.loans.push_back(block);
  }
  for (const proto::SharedFrames::Frame& place : shared.frames()) {
    if (place.index() >= payload.frames.size() || place.block() >= blocks.size() ||
        place.offset() > blocks[place.block()].size() || place.size() > blocks[place.block()].size() - place.offset()) {
      throw proto::FormatError("a frame lies outside its shared memory");
    }
    payload.frames[place.index()] = blocks[place.block()].subspan(place.offset(), place.size());
  }
  return payload;
}

std::shared_ptr<SharedBlock> SharedMemory::find(const proto::SharedFrames::Block& described, std::uint32_t process) {
  // A peer may have just died. But one that never shows is hidden, as by hidepid or a service's sandbox.
  constexpr int kMostMisses = 3;
  for (const auto& [address, block] : by_address_) {
    if (!block->is_own && block->name == described.name() && block->kind == described.kind()) return block;
  }
  try {
    const std::shared_ptr<SharedBlock> block = SharedBlock::open(described, process);
    misses_ = block ? 0 : misses_ + 1;
    if (block) return by_address_[block->data().data()] = block;
    if (misses_ >= kMostMisses && ::kill(static_cast<pid_t>(process), 0) == 0)
      give_up("/proc does not show the peer's memory");
  } catch (const std::system_error& error) {
    give_up(error.what());
  }
  return nullptr;
}

void SharedMemory::tidy() {
  end_loans();
  std::erase_if(by_address_, [](const auto& entry) { return entry.second->idle_seconds() > kLongestIdleSeconds; });
}

}  // namespace fles::farm
