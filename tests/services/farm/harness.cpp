#include "tests/services/farm/harness.hpp"

#include <curl/curl.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include <csignal>
#include <fstream>
#include <memory>
#include <stdexcept>
#include <thread>

#include "services/runtime/ticker.hpp"

namespace fles::farm::test {
namespace {

constexpr long kPatienceSeconds = 120;

Child::Command command_of(const Arguments& arguments, const std::string& faults, const Descriptor& output) {
  return {.program = "/usr/bin/env",
          .arguments = Arguments{"env", "FLES_DRILL=" + faults, FLES_PROGRAM} + arguments,
          .output = output.number(),
          .last_signal = SIGKILL};
}

struct ProcessState {
  pid_t pid = 0;
  char state = 'X';
  pid_t parent = 0;
};

ProcessState state_of(const std::filesystem::path& folder) {
  ProcessState process;
  std::string name;
  std::ifstream(folder / "stat") >> process.pid >> name >> process.state >> process.parent;
  return process;
}

}  // namespace

void wait_until(const std::function<bool()>& condition) {
  for (const Stopwatch watch; !condition(); std::this_thread::sleep_for(std::chrono::milliseconds(5))) {
    if (watch.seconds() > kPatienceSeconds) throw std::runtime_error("what the test waits for does not happen");
  }
}

Process::Process(const Arguments& arguments, const std::string& faults)
    : child_(command_of(arguments, faults, output_)) {}

int Process::wait() {
  wait_until([this] { return child_.has_ended(); });
  return child_.exit_code() ? *child_.exit_code() : -*child_.fatal_signal();
}

void Process::wait_for_output(const std::string& text) const {
  wait_until([&] {
    const bool running = is_running(child_.pid());
    if (output().find(text) != std::string::npos) return true;
    if (!running) throw std::runtime_error("fles has ended without saying " + text + ": " + errors());
    return false;
  });
}

void Process::signal(int signal) const { ::kill(child_.pid(), signal); }

std::string Process::metrics_url() const {
  wait_for_output("/metrics\n");
  const std::string text = output();
  const std::size_t begin = text.find("http://");
  return text.substr(begin, text.find('\n', begin) - begin);
}

std::map<pid_t, std::string> Process::children() const {
  std::map<pid_t, std::string> children;
  for (const auto& entry : std::filesystem::directory_iterator("/proc")) {
    const ProcessState process = state_of(entry.path());
    if (process.parent != child_.pid()) continue;
    std::ifstream words(entry.path() / "cmdline");
    for (int word = 0; word < 2; ++word) std::getline(words, children[process.pid], '\0');
  }
  return children;
}

pid_t Process::child(const std::string& name) const {
  pid_t found = 0;
  wait_until([&] {
    for (const auto& [pid, subcommand] : children()) {
      if (subcommand == name) found = pid;
    }
    return found != 0;
  });
  return found;
}

bool is_frozen(pid_t pid) { return state_of("/proc/" + std::to_string(pid)).state == 'T'; }

bool is_running(pid_t pid) {
  const char state = state_of("/proc/" + std::to_string(pid)).state;
  return state != 'X' && state != 'Z';
}

// Sockets that allow the reuse of their address may share a port, as long as only one of them listens.
ReservedPort::ReservedPort() : socket_(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), "socket") {
  const int yes = 1;
  sockaddr_in address{AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {}};
  socklen_t size = sizeof address;
  checked(::setsockopt(socket_.number(), SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes), "setsockopt");
  checked(::bind(socket_.number(), reinterpret_cast<sockaddr*>(&address), size), "bind");
  checked(::getsockname(socket_.number(), reinterpret_cast<sockaddr*>(&address), &size), "getsockname");
  number_ = ntohs(address.sin_port);
}

std::string http_get(const std::string& url) {
  const curl_write_callback append = [](char* data, std::size_t /*one*/, std::size_t size, void* body) {
    static_cast<std::string*>(body)->append(data, size);
    return size;
  };
  std::string body;
  const std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> curl(curl_easy_init(), curl_easy_cleanup);
  curl_easy_setopt(curl.get(), CURLOPT_URL, url.c_str());
  curl_easy_setopt(curl.get(), CURLOPT_NOPROXY, "*");
  curl_easy_setopt(curl.get(), CURLOPT_TIMEOUT, kPatienceSeconds);
  curl_easy_setopt(curl.get(), CURLOPT_WRITEFUNCTION, append);
  curl_easy_setopt(curl.get(), CURLOPT_WRITEDATA, &body);
  if (const CURLcode code = curl_easy_perform(curl.get()); code != CURLE_OK) {
    throw std::runtime_error(url + ": " + curl_easy_strerror(code));
  }
  return body;
}

}  // namespace fles::farm::test
