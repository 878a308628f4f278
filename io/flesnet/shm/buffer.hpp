#pragma once

#include <sys/types.h>

#include <cstdint>
#include <string>
#include <string_view>

#include "io/flesnet/shm/work_item.hpp"

// flesnet's timeslice buffer is a named piece of POSIX shared memory. Failures throw FileError.
namespace fles::io::flesnet {

/// A producer's buffer, mapped for reading. It stays readable when the producer has gone.
class MappedBuffer {
 public:
  /// Refuses a buffer with another id.
  MappedBuffer(std::string name, const BufferId& id);
  ~MappedBuffer();
  MappedBuffer(const MappedBuffer&) = delete;
  MappedBuffer& operator=(const MappedBuffer&) = delete;

  [[nodiscard]] const BufferId& id() const { return id_; }
  [[nodiscard]] std::string_view bytes() const { return bytes_; }
  [[nodiscard]] int descriptor() const { return descriptor_; }
  /// A producer that ends properly removes its buffer before it closes its socket.
  [[nodiscard]] bool still_has_its_name() const;

 private:
  std::string name_;
  BufferId id_;
  std::string_view bytes_;
  ino_t inode_ = 0;
  int descriptor_ = -1;
};

/// A buffer that only this user may read. It takes memory only where it is written, and is removed in the end.
class OwnBuffer {
 public:
  /// Replaces one that an earlier OwnBuffer has left behind, and nothing else.
  OwnBuffer(std::string name, std::uint64_t bytes);
  ~OwnBuffer();
  OwnBuffer(const OwnBuffer&) = delete;
  OwnBuffer& operator=(const OwnBuffer&) = delete;

  [[nodiscard]] const BufferId& id() const { return id_; }
  void write(std::uint64_t place, std::string_view bytes) const;

 private:
  void remove() const;

  std::string name_;
  BufferId id_{};
  int descriptor_ = -1;
};

}  // namespace fles::io::flesnet
