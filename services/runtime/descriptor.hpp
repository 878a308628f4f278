#pragma once

#include <unistd.h>

#include <cerrno>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>

namespace fles::farm {

/// Passes on what a system call has returned, or throws "what: the system's reason" if that is negative.
template <class Result>
Result checked(Result result, std::string_view what) {
  if (const int reason = errno; result < 0) throw std::system_error(reason, std::generic_category(), std::string(what));
  return result;
}

/// Owns an open file or socket.
class Descriptor {
 public:
  Descriptor(int number, std::string_view what) : number_(checked(number, what)) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&&) = delete;
  ~Descriptor() {
    if (number_ >= 0) ::close(number_);
  }

  [[nodiscard]] int number() const { return number_; }

  void write(const void* data, std::size_t size, std::string_view what) const {
    for (std::size_t done = 0; done < size;) {
      done +=
          static_cast<std::size_t>(checked(::write(number_, static_cast<const char*>(data) + done, size - done), what));
    }
  }

 private:
  int number_;
};

}  // namespace fles::farm
