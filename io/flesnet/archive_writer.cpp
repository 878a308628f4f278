#include "io/flesnet/archive_writer.hpp"

#include <zstd.h>

#include <cstdint>
#include <new>

#include "io/files/file_error.hpp"
#include "io/flesnet/archive_reader.hpp"

namespace fles::io::flesnet {
namespace {

constexpr int kZstdLevel = 1;

}  // namespace

std::string message_of(const Timeslice& timeslice) {
  std::string bytes = stream_header();
  RecordEncoder(timeslice.duration == 0).put_record(bytes, timeslice);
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
  encoder_.put_record(plain_, timeslice);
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
