#pragma once

#include <hdf5.h>

#include <charconv>
#include <filesystem>
#include <string>
#include <string_view>
#include <utility>

#include "io/files/file_error.hpp"

// HDF5's identifiers and errors, the C++ way.
namespace fles::io::hdf5 {

class Handle {
 public:
  explicit Handle(hid_t id = H5I_INVALID_HID) : id_(id) {}
  Handle(Handle&& other) noexcept : id_(other.release()) {}
  Handle& operator=(Handle&& other) noexcept {
    std::swap(id_, other.id_);
    return *this;
  }
  ~Handle() {
    if (id_ >= 0) H5Idec_ref(id_);
  }

  [[nodiscard]] hid_t operator*() const { return id_; }
  [[nodiscard]] hid_t release() { return std::exchange(id_, H5I_INVALID_HID); }

 private:
  hid_t id_;
};

/// Turns the failures of the calls for one file into FileErrors. Make it before any other call.
class Checker {
 public:
  Checker(std::filesystem::path path, const char* action) : path_(std::move(path)), action_(action) {
    // Its own clean-up crashes on a file that could not be closed, as on a full disk.
    H5dont_atexit();
    silence_this_thread();
  }

  /// HDF5 would print its failures too, and each thread has a setting of its own for that.
  static void silence_this_thread() { H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr); }

  template <class Status>
  Status operator()(Status status) const {
    if (status < 0) fail();
    return status;
  }
  [[nodiscard]] Handle own(hid_t id) const { return Handle((*this)(id)); }

  [[nodiscard]] Handle file_access() const {
    Handle access = own(H5Pcreate(H5P_FILE_ACCESS));
    // An OutputFile has a lock of its own, and a file that has its name never changes.
    (*this)(H5Pset_file_locking(*access, false, true));
    return access;
  }

 private:
  [[noreturn]] void fail() const {
    std::string cause;
    const auto take_first = [](unsigned depth, const H5E_error2_t* error, void* text) -> herr_t {
      if (depth == 0 && error->desc != nullptr) *static_cast<std::string*>(text) = error->desc;
      return 0;
    };
    H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, take_first, &cause);
    constexpr std::string_view kErrno = "errno = ";
    if (const std::size_t at = cause.rfind(kErrno); at != std::string::npos) {
      int code = EIO;
      std::from_chars(&cause[at + kErrno.size()], cause.data() + cause.size(), code);
      throw FileError::from_errno(path_, action_, code);
    }
    throw FileError(path_, std::string("cannot ") + action_ + ": " + cause);
  }

  std::filesystem::path path_;
  const char* action_;
};

}  // namespace fles::io::hdf5
