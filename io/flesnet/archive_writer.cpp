#include "io/flesnet/archive_writer.hpp"

#include <zstd.h>

#include <cstdint>
#include <new>
#include <utility>

#include "io/files/file_error.hpp"
#include "io/flesnet/archive_reader.hpp"

namespace fles::io::flesnet {
namespace {

/// That of Boost 1.68. A reader refuses any above its own.
constexpr std::uint16_t kBoostVersion = 17;
constexpr int kZstdLevel = 1;

constexpr std::uint64_t kPlaceInBuilder = 0;

template <class... Values>
void put(std::string& bytes, const Values&... values) {
  (bytes.append(reinterpret_cast<const char*>(&values), sizeof(values)), ...);
}

void put_tag(std::string& bytes, std::uint32_t version) { put(bytes, std::uint8_t{0}, version); }

std::uint64_t block_size(const Component& component) {
  std::uint64_t size = 0;
  for (const Microslice& microslice : component.microslices) {
    size += sizeof(MicrosliceDescriptor) + microslice.payload.size();
  }
  return size;
}

std::string stream_header() {
  std::string bytes(kSignature);
  put(bytes, kBoostVersion);
  return bytes += kPlatform;
}

}  // namespace

void append_block(const Component& component, std::string& bytes) {
  std::uint64_t offset = 0;
  for (const Microslice& microslice : component.microslices) {
    MicrosliceDescriptor descriptor = microslice.descriptor;
    descriptor.size = static_cast<std::uint32_t>(microslice.payload.size());
    descriptor.offset = std::exchange(offset, offset + microslice.payload.size());
    put(bytes, descriptor);
  }
  for (const Microslice& microslice : component.microslices) bytes += microslice.payload;
}

void RecordEncoder::append(const Timeslice& timeslice, std::string& bytes) {
  const std::uint64_t count = timeslice.components.size();
  const bool first = !std::exchange(timeslice_tagged_, true);
  const auto tag = [&](std::uint32_t version) {
    if (first) put_tag(bytes, version);
  };
  const std::uint32_t component_version = legacy_ ? 0 : 1;

  tag(0);
  tag(legacy_ ? 1 : 2);
  put(bytes, timeslice.index);
  if (!legacy_) put(bytes, timeslice.start_time, timeslice.duration, timeslice.flags);
  put(bytes, kPlaceInBuilder, timeslice.num_core, static_cast<std::uint32_t>(count));
  tag(0);
  put(bytes, count, std::uint32_t{0});
  for (const Component& component : timeslice.components) {
    put(bytes, block_size(component));
    append_block(component, bytes);
  }
  tag(0);
  put(bytes, count, component_version);
  for (const Component& component : timeslice.components) {
    if (!std::exchange(component_tagged_, true)) put_tag(bytes, component_version);
    put(bytes, timeslice.index, kPlaceInBuilder, block_size(component), std::uint64_t{component.microslices.size()});
    if (!legacy_) put(bytes, component.flags);
  }
}

std::string message_of(const Timeslice& timeslice) {
  std::string bytes = stream_header();
  RecordEncoder(timeslice.duration == 0).append(timeslice, bytes);
  return bytes;
}

ArchiveWriter::ArchiveWriter(const std::filesystem::path& path, ArchiveForm form) : encoder_(form.legacy), file_(path) {
  if (form.legacy && form.zstd) throw FileError(path, "the legacy form of an archive cannot be compressed");
  constexpr std::int32_t kTimeslices = 0;
  constexpr std::int64_t kNoDate = 0;
  std::string head = stream_header();
  put_tag(head, form.legacy ? 1 : 2);
  put(head, kTimeslices);
  if (!form.legacy) put(head, std::int32_t{form.zstd ? 1 : 0});
  put(head, kNoDate);
  for (const std::string_view host_or_user : {kOwnHost, kOwnUser}) {
    put(head, std::uint64_t{host_or_user.size()});
    head += host_or_user;
  }
  file_.write(head);
  if (form.zstd) {
    packer_.reset(ZSTD_createCCtx(), &ZSTD_freeCCtx);
    if (!packer_) throw std::bad_alloc();
    ZSTD_CCtx_setParameter(packer_.get(), ZSTD_c_compressionLevel, kZstdLevel);
  }
}

void ArchiveWriter::write(const Timeslice& timeslice) {
  const std::uint64_t count = timeslice.components.size();
  std::uint64_t bytes = 0;
  for (const Component& component : timeslice.components) bytes += block_size(component);
  if (count > kMaxComponents || bytes > kMaxRecordBytes) {
    throw FileError(path(), "timeslice " + std::to_string(timeslice.index) + " is too large to be read again");
  }
  encoder_.append(timeslice, plain_);
  emit(false);
}

void ArchiveWriter::emit(bool last) {
  if (packer_) {
    // Each record ends a zstd block, so that a cut costs only the record that it is in.
    std::string packed(ZSTD_CStreamOutSize(), '\0');
    ZSTD_inBuffer in{plain_.data(), plain_.size(), 0};
    for (std::size_t left = 1; left != 0;) {
      ZSTD_outBuffer out{packed.data(), packed.size(), 0};
      left = ZSTD_compressStream2(packer_.get(), &out, &in, last ? ZSTD_e_end : ZSTD_e_flush);
      if (ZSTD_isError(left) != 0) throw FileError(path(), std::string("cannot compress: ") + ZSTD_getErrorName(left));
      file_.write({packed.data(), out.pos});
    }
  } else {
    file_.write(plain_);
  }
  plain_.clear();
}

void ArchiveWriter::sync() {
  emit(true);
  file_.sync();
}

}  // namespace fles::io::flesnet
