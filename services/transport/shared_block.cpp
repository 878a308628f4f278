#include "services/transport/shared_block.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <filesystem>
#include <system_error>

#include "services/transport/member.hpp"

namespace fles::farm {
namespace {

/// A block starts with its generation.
constexpr std::size_t kHeadBytes = 4096;
constexpr int kSeals = F_SEAL_SHRINK | F_SEAL_GROW;

std::string file_name_of(std::uint64_t name) { return fmt::format("fles-{:016x}", name); }

struct stat status_of(int descriptor) {
  struct stat status {};
  checked(::fstat(descriptor, &status), "cannot measure shared memory");
  return status;
}

/// The owner of a loan holds it for life. It is of another kind than the locks of flock().
struct flock owners_lock() {
  struct flock lock {};
  lock.l_type = F_WRLCK;
  return lock;
}

}  // namespace

std::shared_ptr<SharedBlock> SharedBlock::create(std::size_t bytes, Described::Kind kind) {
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
  if (struct flock lock = owners_lock(); kind == Described::KIND_LOAN)
    checked(::fcntl(file.number(), F_OFD_SETLK, &lock), "cannot lock shared memory");
  return std::make_shared<SharedBlock>(std::move(file), name, kind, true);
}

std::shared_ptr<SharedBlock> SharedBlock::open(const Described& described, std::uint32_t process) {
  const std::string path = fmt::format("/proc/{}/fd/{}", process, described.file());
  const bool is_of_producer = described.kind() == Described::KIND_BUFFER;
  const auto is_that_block = [&](const std::string& link) {
    std::error_code error;
    const std::string target = std::filesystem::read_symlink(link, error);
    if (error && error != std::errc::no_such_file_or_directory) throw std::system_error(error, "cannot read " + link);
    return target.starts_with(is_of_producer ? "/dev/shm/" : "/memfd:" + file_name_of(described.name()));
  };
  if (!is_that_block(path)) return nullptr;
  const int number = ::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (number < 0 && errno == ENOENT) return nullptr;
  Descriptor file(number, "cannot open " + path);
  const bool is_it =
      is_of_producer ? status_of(number).st_ino == described.name() : (::fcntl(number, F_GET_SEALS) & kSeals) == kSeals;
  if (!is_it || !is_that_block(fmt::format("/proc/self/fd/{}", number))) return nullptr;
  return std::make_shared<SharedBlock>(std::move(file), described.name(), described.kind(), false);
}

std::shared_ptr<SharedBlock> SharedBlock::of_buffer(std::span<const std::byte> mapped, int descriptor) {
  return std::make_shared<SharedBlock>(Descriptor(::fcntl(descriptor, F_DUPFD_CLOEXEC, 0), "cannot share a buffer"),
                                       status_of(descriptor).st_ino, Described::KIND_BUFFER, false, mapped);
}

SharedBlock::SharedBlock(Descriptor file, std::uint64_t block_name, Described::Kind block_kind, bool own,
                         std::span<const std::byte> mapped)
    : name(block_name),
      kind(block_kind),
      is_own(own),
      file_(std::move(file)),
      memory_(const_cast<std::byte*>(mapped.data()), mapped.size()),
      has_mapped_(mapped.empty()) {
  if (!has_mapped_) return;
  const auto size = static_cast<std::size_t>(status_of(file_.number()).st_size);
  void* const memory = ::mmap(nullptr, size, own ? PROT_READ | PROT_WRITE : PROT_READ, MAP_SHARED, file_.number(), 0);
  checked(memory == MAP_FAILED ? -1 : 0, "cannot map shared memory");
  memory_ = {static_cast<std::byte*>(memory), size};
}

SharedBlock::~SharedBlock() {
  if (has_mapped_) ::munmap(memory_.data(), memory_.size());
}

std::span<std::byte> SharedBlock::data() const {
  return is_buffer() ? memory_ : memory_.subspan(std::min(kHeadBytes, memory_.size()));
}

SharedBlock::Described SharedBlock::describe() const {
  Described described;
  described.set_name(name);
  described.set_file(file_.number());
  described.set_kind(kind);
  if (!is_buffer()) described.set_generation(generation());
  return described;
}

bool SharedBlock::has_living_owner() const {
  struct flock lock = owners_lock();
  return ::fcntl(file_.number(), F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

bool SharedBlock::renew() {
  const std::scoped_lock lock(mutex_);
  if (users_ > 0 || ::flock(file_.number(), LOCK_EX | LOCK_NB) != 0) return false;
  ++generation();
  ::flock(file_.number(), LOCK_UN);
  ++users_;
  return true;
}

bool SharedBlock::use(std::uint64_t wanted) {
  const std::scoped_lock lock(mutex_);
  if (is_buffer()) return ++users_ > 0;
  if (users_ == 0 && ::flock(file_.number(), LOCK_SH | LOCK_NB) != 0) return false;
  users_ += generation() == wanted ? 1 : 0;
  if (users_ == 0) ::flock(file_.number(), LOCK_UN);
  return generation() == wanted;
}

void SharedBlock::release() {
  const std::scoped_lock lock(mutex_);
  if (--users_ == 0 && !is_own && !is_buffer()) ::flock(file_.number(), LOCK_UN);
  idle_ = {};
}

double SharedBlock::idle_seconds() const {
  const std::scoped_lock lock(mutex_);
  return users_ > 0 ? 0 : idle_.seconds();
}

std::shared_ptr<std::byte> lease_of(const std::shared_ptr<SharedBlock>& block) {
  return {block->data().data(), [block](std::byte* /*data*/) { block->release(); }};
}

}  // namespace fles::farm
