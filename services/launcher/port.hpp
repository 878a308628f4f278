#pragma once

#include <netinet/in.h>
#include <sys/socket.h>

#include "services/runtime/descriptor.hpp"

namespace fles::farm {

/// A socket that listens on a free loopback port. Handing on the socket, and not just its number, leaves no moment
/// in which another program could take the port.
struct LoopbackPort {
  static constexpr std::string_view kFailure = "cannot listen on a loopback port";

  LoopbackPort() {
    sockaddr_in address{};
    address.sin_family = AF_INET;
    address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    socklen_t size = sizeof address;
    checked(::bind(socket.number(), reinterpret_cast<sockaddr*>(&address), size), kFailure);
    checked(::listen(socket.number(), SOMAXCONN), kFailure);
    checked(::getsockname(socket.number(), reinterpret_cast<sockaddr*>(&address), &size), kFailure);
    number = ntohs(address.sin_port);
  }

  Descriptor socket{::socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0), kFailure};
  int number;
};

}  // namespace fles::farm
