#include "services/transport/context.hpp"

#include <sys/resource.h>
#include <tbb/info.h>

#include <algorithm>

namespace fles::farm {
namespace {

/// A worker has a socket for each builder and store, and a scheduler a connection for each daemon.
void allow_many_files() {
  if (rlimit files{}; ::getrlimit(RLIMIT_NOFILE, &files) == 0) {
    files.rlim_cur = files.rlim_max;
    ::setrlimit(RLIMIT_NOFILE, &files);
  }
}

zmq::context_t make_context() {
  // One of ZeroMQ's threads moves a few GB/s, and each connection stays with one.
  constexpr int kCoresPerIoThread = 4;
  constexpr int kMostIoThreads = 4;
  allow_many_files();
  zmq::context_t made;
  made.set(zmq::ctxopt::io_threads,
           std::clamp(tbb::info::default_concurrency() / kCoresPerIoThread, 1, kMostIoThreads));
  made.set(zmq::ctxopt::max_sockets, made.get(zmq::ctxopt::socket_limit));
  return made;
}

}  // namespace

zmq::context_t& context() {
  static zmq::context_t one = make_context();
  return one;
}

}  // namespace fles::farm
