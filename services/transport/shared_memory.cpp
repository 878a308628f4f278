#include "services/transport/shared_memory.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <mutex>
#include <system_error>
#include <utility>

#include "reco/data/column.hpp"
#include "reco/exec/stopwatch.hpp"
#include "services/runtime/descriptor.hpp"
#include "services/runtime/log.hpp"
#include "services/transport/member.hpp"

namespace fles::farm {
namespace {

/// A block starts with its generation.
constexpr std::size_t kHeadBytes = 4096;
constexpr double kLongestIdleSeconds = 2;
constexpr int kSeals = F_SEAL_SHRINK | F_SEAL_GROW;

std::string file_name_of(std::uint64_t name) { return fmt::format("fles-{:016x}", name); }

/// The same boot, user and numbering of processes.
std::string own_domain() {
  std::string boot;
  std::ifstream("/proc/sys/kernel/random/boot_id") >> boot;
  std::error_code error;
  const std::filesystem::path processes = std::filesystem::read_symlink("/proc/self/ns/pid", error);
  return boot.empty() || error ? "" : fmt::format("{} {} {}", boot, processes.string(), ::geteuid());
}

}  // namespace

class SharedBlock {
 public:
  /// Throws std::system_error.
  SharedBlock(Descriptor file, std::uint64_t block_name, bool own)
      : name(block_name), is_own(own), file_(std::move(file)) {
    struct stat status {};
    checked(::fstat(file_.number(), &status), "cannot measure shared memory");
    size_ = static_cast<std::size_t>(status.st_size);
    void* const memory =
        ::mmap(nullptr, size_, own ? PROT_READ | PROT_WRITE : PROT_READ, MAP_SHARED, file_.number(), 0);
    checked(memory == MAP_FAILED ? -1 : 0, "cannot map shared memory");
    memory_ = static_cast<std::byte*>(memory);
  }

  ~SharedBlock() { ::munmap(memory_, size_); }
  SharedBlock(const SharedBlock&) = delete;
  SharedBlock& operator=(const SharedBlock&) = delete;

  [[nodiscard]] std::span<std::byte> data() const {
    return std::span(memory_, size_).subspan(std::min(kHeadBytes, size_));
  }
  [[nodiscard]] int descriptor() const { return file_.number(); }
  [[nodiscard]] std::uint64_t generation() const { return head().load(); }

  /// For its owner: false while anybody uses it.
  [[nodiscard]] bool renew() {
    const std::scoped_lock lock(mutex_);
    if (users_ > 0 || ::flock(descriptor(), LOCK_EX | LOCK_NB) != 0) return false;
    ++head();
    ::flock(descriptor(), LOCK_UN);
    ++users_;
    return true;
  }

  /// For a reader: false if that generation is over.
  [[nodiscard]] bool use(std::uint64_t wanted) {
    const std::scoped_lock lock(mutex_);
    if (users_ == 0 && ::flock(descriptor(), LOCK_SH | LOCK_NB) != 0) return false;
    users_ += generation() == wanted ? 1 : 0;
    if (users_ == 0) ::flock(descriptor(), LOCK_UN);
    return generation() == wanted;
  }

  /// After either has returned true.
  void release() {
    const std::scoped_lock lock(mutex_);
    if (--users_ == 0 && !is_own) ::flock(descriptor(), LOCK_UN);
    idle_ = {};
  }

  [[nodiscard]] double idle_seconds() const {
    const std::scoped_lock lock(mutex_);
    return users_ > 0 ? 0 : idle_.seconds();
  }

  const std::uint64_t name;
  const bool is_own;

 private:
  [[nodiscard]] std::atomic_ref<std::uint64_t> head() const {
    return std::atomic_ref(*reinterpret_cast<std::uint64_t*>(memory_));
  }

  Descriptor file_;
  std::byte* memory_ = nullptr;
  std::size_t size_ = 0;
  mutable std::mutex mutex_;
  int users_ = 0;
  Stopwatch idle_;
};

namespace {

std::shared_ptr<std::byte> lease_of(const std::shared_ptr<SharedBlock>& block) {
  return {block->data().data(), [block](std::byte* /*data*/) { block->release(); }};
}

std::shared_ptr<SharedBlock> create_block(std::size_t bytes) {
  const std::uint64_t name = draw_name();
  // A limit on the size of files holds for these too, and would send a signal.
  rlimit limit{};
  if (::getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < kHeadBytes + bytes) {
    throw std::system_error(EFBIG, std::generic_category(), "cannot make shared memory");
  }
  Descriptor file(::memfd_create(file_name_of(name).c_str(), MFD_CLOEXEC | MFD_ALLOW_SEALING),
                  "cannot make shared memory");
  checked(::ftruncate(file.number(), static_cast<off_t>(kHeadBytes + bytes)), "cannot size shared memory");
  checked(::fcntl(file.number(), F_ADD_SEALS, kSeals), "cannot seal shared memory");
  return std::make_shared<SharedBlock>(std::move(file), name, true);
}

/// Null if it is gone. A message can make us open nothing but a block of that very name.
std::shared_ptr<SharedBlock> open_block(const proto::SharedFrames::Block& described, std::uint32_t process) {
  const std::string path = fmt::format("/proc/{}/fd/{}", process, described.file());
  const auto is_that_block = [&](const std::string& link) {
    std::error_code error;
    const std::string target = std::filesystem::read_symlink(link, error);
    if (error && error != std::errc::no_such_file_or_directory) throw std::system_error(error, "cannot read " + link);
    return target.starts_with("/memfd:" + file_name_of(described.name()));
  };
  if (!is_that_block(path)) return nullptr;
  const int number = ::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (number < 0 && errno == ENOENT) return nullptr;
  Descriptor file(number, "cannot open " + path);
  if (!is_that_block(fmt::format("/proc/self/fd/{}", number)) || (::fcntl(number, F_GET_SEALS) & kSeals) != kSeals)
    return nullptr;
  return std::make_shared<SharedBlock>(std::move(file), described.name(), false);
}

}  // namespace

SharedMemory::SharedMemory(bool enabled) {
  if (!enabled) return;
  domain_ = own_domain();
  try {
    if (domain_.empty()) throw std::runtime_error("/proc does not tell which host this is");
    const std::shared_ptr<SharedBlock> probe = create_block(kHeadBytes);
    proto::SharedFrames::Block described;
    described.set_name(probe->name);
    described.set_file(probe->descriptor());
    const std::shared_ptr<SharedBlock> again = open_block(described, ::getpid());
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
      const std::shared_ptr<SharedBlock> block = create_block(bytes);
      if (block->renew()) return lease_of(by_address_[block->data().data()] = block);
    }
  } catch (const std::system_error& error) {
    give_up(error.what());
  }
  const auto own = std::make_shared<Column<std::byte>>(bytes);
  return {own, own->data()};
}

Payload SharedMemory::offer(Payload payload, const std::string& peer_domain, proto::Message& message) const {
  message.clear_shared();
  if (domain_.empty() || peer_domain != domain_) return payload;
  std::map<const SharedBlock*, std::uint32_t> numbers;
  for (std::uint32_t index = 0; index < payload.frames.size(); ++index) {
    proto::Bytes& frame = payload.frames[index];
    const auto behind = by_address_.upper_bound(frame.data());
    if (frame.empty() || behind == by_address_.begin()) continue;
    const SharedBlock& block = *std::prev(behind)->second;
    const std::uintptr_t offset =
        reinterpret_cast<std::uintptr_t>(frame.data()) - reinterpret_cast<std::uintptr_t>(block.data().data());
    if (offset + frame.size() > block.data().size()) continue;

    proto::SharedFrames& shared = *message.mutable_shared();
    shared.set_process(::getpid());
    const auto [number, is_new] = numbers.try_emplace(&block, numbers.size());
    if (is_new) {
      proto::SharedFrames::Block& described = *shared.add_blocks();
      described.set_name(block.name);
      described.set_file(block.descriptor());
      described.set_generation(block.generation());
    }
    proto::SharedFrames::Frame& place = *shared.add_frames();
    place.set_index(index);
    place.set_block(number->second);
    place.set_offset(offset);
    place.set_size(std::exchange(frame, {}).size());
  }
  if (!numbers.empty()) payload.digests.clear();
  return payload;
}

Payload SharedMemory::take(const Received& received) {
  if (!received.message.has_shared()) return received.payload;
  if (domain_.empty()) throw proto::FormatError("nobody asked for shared memory");
  const proto::SharedFrames& shared = received.message.shared();
  const auto owners = std::make_shared<std::vector<std::shared_ptr<const void>>>(1, received.payload.owner);
  std::vector<proto::Bytes> blocks;
  for (const proto::SharedFrames::Block& described : shared.blocks()) {
    const std::shared_ptr<SharedBlock> block = find(described, shared.process());
    if (!block || !block->use(described.generation())) throw proto::FormatError("its shared memory is gone");
    owners->push_back(lease_of(block));
    blocks.emplace_back(block->data());
  }
  Payload payload{received.payload.frames, owners};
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
    if (!block->is_own && block->name == described.name()) return block;
  }
  try {
    const std::shared_ptr<SharedBlock> block = open_block(described, process);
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
  std::erase_if(by_address_, [](const auto& entry) { return entry.second->idle_seconds() > kLongestIdleSeconds; });
}

}  // namespace fles::farm
